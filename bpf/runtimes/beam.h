/*
 * BEAM runs C on the thread's stack. It leaves the Erlang stack pointer in the process, or for its
 * quickest calls only in the frame pointer, which the C code may have pushed since.
 */
#pragma once

#include "bpf/runtimes/thread.h"

enum {
    BEAM_SCHEDULER_REGISTERS = 0, /* they are on the thread's stack, just above C's frames */
    BEAM_SPILLED_WORDS = 32,
    BEAM_STALE_REACH = 64 << 10,
};

/* The lower of two stack pointers, if `candidate` could be one at all. */
SUBPROGRAM __u64 lower_within(__u64 candidate, __u64 floor, __u64 lowest)
{
    return candidate % sizeof(__u64) == 0 && candidate > floor && candidate < lowest ? candidate
                                                                                     : lowest;
}

INLINED void capture_beam(thread_handle thread, const struct beam_settings *beam)
{
    __u64 scheduler = read_field(thread, thread_local_base(thread), beam->scheduler);
    __u64 process = read_field(thread, scheduler, beam->current_process);
    __u64 heap_top = read_field(thread, process, beam->stack_pointer - sizeof(__u64));
    __u64 lowest = read_field(thread, process, beam->stack_pointer);
    __u64 end = read_field(thread, process, beam->stack_end), sp = thread_sp(thread);
    struct beam_section section = {process, lowest};

    if (!scheduler)
        return;
    if (sp >= heap_top && sp < end)
        add_current_stack(thread, end);
    add_section(thread, SECTION_BEAM, &section, sizeof(section));
    if ((sp >= heap_top && sp < end) || lowest >= end)
        return;

    __u64 c_top = read_field(thread, scheduler, BEAM_SCHEDULER_REGISTERS);
    __u64 floor = lowest - heap_top > BEAM_STALE_REACH ? lowest - BEAM_STALE_REACH : heap_top;

    lowest = lower_within(thread_register(thread, REGISTER_FP), floor, lowest);
    for (__s64 i = 1; i <= BEAM_SPILLED_WORDS; i++)
        lowest = lower_within(read_field(thread, c_top, -i * (__s64)sizeof(__u64)), floor, lowest);
    add_region(thread, lowest, end - lowest);
}

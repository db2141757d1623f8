/*
 * BEAM runs C on the thread's stack. It leaves the Erlang stack pointer in the process, or for its
 * quickest calls only in a register, which the C code may have pushed since.
 */
#pragma once

#include "bpf/runtimes/thread.h"

enum {
    BEAM_SCHEDULER_REGISTERS = 0, /* they are on the thread's stack, just above C's frames */
    BEAM_STALE_REACH = 64 << 10,
    BEAM_SEARCHED_WORDS = 256, /* for funs */
    BEAM_WORDS_AT_ONCE = 8,
    BEAM_BUCKET_LENGTH = 4,
};

/* The lower of two stack pointers, if `candidate` could be one at all. */
SUBPROGRAM __u64 lower_within(__u64 candidate, __u64 floor, __u64 lowest)
{
    return candidate % sizeof(__u64) == 0 && candidate > floor && candidate < lowest ? candidate
                                                                                     : lowest;
}

SUBPROGRAM int add_if_fun(thread_handle thread, __u64 slot, __u64 term)
{
    __u64 words[2];

    if ((term & BEAM_POINTER_MASK) != BEAM_BOXED_TAG ||
        !read_bytes(thread, term - BEAM_BOXED_TAG, words, sizeof(words)) ||
        (words[0] & BEAM_SUBTAG_MASK) != BEAM_FUN_TAG)
        return 0;
    return extend_section(thread, &(struct beam_fun){slot, words[1]}, sizeof(struct beam_fun));
}

/* The heap lies below the stack, so the last piece is read from there on. */
SUBPROGRAM int add_some_funs(thread_handle thread, __u64 from, __u64 end)
{
    __u64 words[BEAM_WORDS_AT_ONCE];
    __u64 start = from + sizeof(words) > end ? end - sizeof(words) : from;

    if (!read_bytes(thread, start, words, sizeof(words)))
        return 0;
    for (int i = 0; i < BEAM_WORDS_AT_ONCE; i++) {
        __u64 slot = start + i * sizeof(__u64);

        add_if_fun(thread, slot, slot >= from ? words[i] : 0);
    }
    return 0;
}

/* A fun that ends in a call leaves no frame, but its caller often still holds it. */
SUBPROGRAM int add_funs(thread_handle thread, __u64 sp, __u64 end)
{
    if (!open_section(thread, SECTION_BEAM_FUNS))
        return 0;
    for (int i = 0; i < BEAM_SEARCHED_WORDS / BEAM_WORDS_AT_ONCE && sp < end; i++) {
        add_some_funs(thread, sp, end);
        sp += BEAM_WORDS_AT_ONCE * sizeof(__u64);
    }
    return 0;
}

/* The value under an atom in a process's dictionary, or 0. */
SUBPROGRAM __u64 look_up(thread_handle thread, __u64 dictionary, __u64 key)
{
    __u32 mask = read_field(thread, dictionary, BEAM_DICTIONARY_MASK);
    __u64 index = key >> BEAM_ATOM_SHIFT & mask;

    if (index >= (__u32)read_field(thread, dictionary, BEAM_DICTIONARY_SPLIT))
        index &= mask >> 1;

    __u64 rest = read_field(thread, dictionary, BEAM_DICTIONARY_SLOTS + index * sizeof(__u64));
    for (int i = 0; i < BEAM_BUCKET_LENGTH; i++) {
        bool is_list = (rest & BEAM_POINTER_MASK) == BEAM_LIST_TAG;
        __u64 pair = is_list ? read_field(thread, rest, -BEAM_LIST_TAG) : rest;

        if ((pair & BEAM_POINTER_MASK) != BEAM_BOXED_TAG)
            return 0;
        if (read_field(thread, pair, sizeof(__u64) - BEAM_BOXED_TAG) == key)
            return read_field(thread, pair, 2 * sizeof(__u64) - BEAM_BOXED_TAG);
        rest = is_list ? read_field(thread, rest, sizeof(__u64) - BEAM_LIST_TAG) : 0;
    }
    return 0;
}

/* What OTP's own behaviours start all begins in proc_lib, which notes the real initial call. */
INLINED void identify_process(thread_handle thread, const struct beam_settings *beam,
                              struct beam_section *section)
{
    __u64 process = section->process;

    section->name =
        read_field(thread, read_field(thread, process, beam->registration), BEAM_REGISTERED_NAME);
    if (section->name)
        return;

    __u64 noted =
        look_up(thread, read_field(thread, process, beam->dictionary), beam->initial_call_key);
    bool is_noted = (noted & BEAM_POINTER_MASK) == BEAM_BOXED_TAG;
    read_bytes(thread,
               is_noted ? noted + sizeof(__u64) - BEAM_BOXED_TAG : process + beam->initial_call,
               &section->initial_call, sizeof(section->initial_call));
    section->initial_call.arity >>= is_noted ? BEAM_SMALL_SHIFT : 0;
}

INLINED void capture_beam(thread_handle thread, const struct beam_settings *beam)
{
    __u64 scheduler = read_field(thread, thread_local_base(thread), beam->scheduler);
    __u64 process = read_field(thread, scheduler, beam->current_process);
    __u64 heap_top = read_field(thread, process, beam->stack_pointer - sizeof(__u64));
    __u64 lowest = read_field(thread, process, beam->stack_pointer);
    __u64 end = read_field(thread, process, beam->stack_end), sp = thread_sp(thread);
    struct beam_section section = {process, .stack_pointer = lowest};

    if (!scheduler)
        return;
    if (process && beam->initial_call)
        identify_process(thread, beam, &section);
    if (sp >= heap_top && sp < end) {
        add_current_stack(thread, end);
        add_funs(thread, sp, end);
    }
    add_section(thread, SECTION_BEAM, &section, sizeof(section));
    if ((sp >= heap_top && sp < end) || lowest >= end)
        return;

    __u64 c_top = read_field(thread, scheduler, BEAM_SCHEDULER_REGISTERS);
    __u64 floor = lowest - heap_top > BEAM_STALE_REACH ? lowest - BEAM_STALE_REACH : heap_top;

    lowest = lower_within(thread_register(thread, BEAM_REGISTER_KEPT_STACK),
                          c_top - sp <= BEAM_SCHEDULER_STACK_REACH ? heap_top : floor, lowest);
    for (__s64 i = 1; i <= BEAM_SPILLED_WORDS; i++)
        lowest = lower_within(read_field(thread, c_top, -i * (__s64)sizeof(__u64)), floor, lowest);
    add_region(thread, lowest, end - lowest);
    add_funs(thread, lowest, end);
}

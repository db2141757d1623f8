/*
 * A thread of Go's (an m) has a stack of its own (that of g0) and runs a goroutine (a g). Wherever
 * it is, its callers may be on both stacks.
 */
#pragma once

#include "bpf/runtimes/thread.h"

/* From runtime2.go */
enum {
    GO_STACK_LOW = 0,
    GO_STACK_HIGH = 8,
    GO_THREAD = 48,
    GO_SAVED_SP = 56,
    GO_SAVED_PC = 64,
    GO_SAVED_LINK = 88,
    GO_SAVED_FP = 96,

    GO_THREAD_SYSTEM = 0,
    GO_THREAD_CURRENT = 184,
    GO_BEFORE_1_25 = 8, /* the link, the fp and the current goroutine were so much further on */
};

enum {
    GO_MAX_VDSO_FRAMES = 6
};

/* The vDSO is called with nothing saved in the goroutine, but frame pointers lead back to it. */
INLINED __u64 go_lowest_in_use(thread_handle thread, const struct go_section *go, __u64 system_top)
{
    __u64 fp = thread_register(thread, REGISTER_FP), sp = thread_sp(thread);
    __u64 lowest = go->saved_sp > go->stack_low ? go->saved_sp : go->stack_high;

    for (int i = 0; i < GO_MAX_VDSO_FRAMES && fp >= sp - RED_ZONE_SIZE && fp < system_top; i++)
        fp = read_field(thread, fp, 0);
    return fp >= go->stack_low && fp < lowest ? fp : lowest;
}

/* Returns the goroutine that this m runs, or 0, and describes it. */
INLINED __u64 go_describe(thread_handle thread, __u64 m, struct go_section *go)
{
    __s64 shift = 0;
    __u64 g = read_field(thread, m, GO_THREAD_CURRENT);

    if (read_field(thread, g, GO_THREAD) != m) {
        shift = GO_BEFORE_1_25;
        g = read_field(thread, m, GO_THREAD_CURRENT + shift);
        if (read_field(thread, g, GO_THREAD) != m)
            return 0;
    }
    go->stack_low = read_field(thread, g, GO_STACK_LOW);
    go->stack_high = read_field(thread, g, GO_STACK_HIGH);
    go->saved_sp = read_field(thread, g, GO_SAVED_SP);
    go->saved_pc = read_field(thread, g, GO_SAVED_PC);
    go->saved_fp = read_field(thread, g, GO_SAVED_FP + shift);
    go->saved_link = read_field(thread, g, GO_SAVED_LINK + shift);
    return g;
}

INLINED void capture_go(thread_handle thread, const struct go_settings *settings)
{
    __u64 base = thread_local_base(thread), sp = thread_sp(thread);
    __u64 g = settings->goroutine && base ? read_field(thread, base, settings->goroutine)
                                          : thread_register(thread, GO_REGISTER_GOROUTINE);
    __u64 m = read_field(thread, g, GO_THREAD), system = read_field(thread, m, GO_THREAD_SYSTEM);

    if (!m || read_field(thread, system, GO_THREAD) != m)
        return;

    __u64 system_top = read_field(thread, system, GO_STACK_HIGH);
    struct go_section go = {.system_sp = read_field(thread, system, GO_SAVED_SP)};
    bool has_goroutine = go_describe(thread, m, &go);
    bool is_on_goroutine = sp >= go.stack_low && sp < go.stack_high;

    /* With no C library, thread-local storage is in the m or absent, and says nothing of the stack.
     */
    if (is_on_goroutine)
        add_current_stack(thread, go.stack_high);
    else if ((!base || base - m < GO_THREAD_CURRENT) && sp < system_top &&
             sp >= read_field(thread, system, GO_STACK_LOW))
        add_current_stack(thread, system_top);
    if (!has_goroutine)
        return;
    add_section(thread, SECTION_GO, &go, sizeof(go));
    if (!is_on_goroutine) {
        __u64 lowest = go_lowest_in_use(thread, &go, system_top);

        if (lowest < go.stack_high)
            add_region(thread, lowest, go.stack_high - lowest);
        return;
    }

    /* In a callback from C, the thread's stack starts with where it started before. */
    __u64 outer_sp = read_field(thread, go.system_sp, GO_CALLBACK_OUTER_SP);
    if (outer_sp > go.system_sp && outer_sp <= system_top)
        add_region(thread, go.system_sp, system_top - go.system_sp);
}

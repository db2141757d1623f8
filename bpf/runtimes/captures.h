/*
 * Runs the captures that a thread's process needs. In BPF each is a function that is verified by
 * itself. A tail call would not do: it cannot cross from one type of program to another, so every
 * capture would be loaded again for each kind of event.
 */
#pragma once

#include "bpf/runtimes/beam.h"
#include "bpf/runtimes/ghc.h"
#include "bpf/runtimes/go.h"
#include "bpf/runtimes/python.h"
#include "bpf/runtimes/v8.h"

#define DEFINE_RUN(name)                                                                           \
    SUBPROGRAM int run_##name(thread_handle thread)                                                \
    {                                                                                              \
        const struct runtime_settings *settings = thread_settings(thread);                         \
                                                                                                   \
        if (settings)                                                                              \
            capture_##name(thread, &settings->name);                                               \
        return 0;                                                                                  \
    }
EACH_CAPTURING_RUNTIME(DEFINE_RUN)

#define RUN_IF_ACTIVE(name)                                                                        \
    if (settings->active >> CAPTURE_##name & 1)                                                    \
        run_##name(thread);

INLINED void run_captures(thread_handle thread)
{
    const struct runtime_settings *settings = thread_settings(thread);

    if (settings) {
        EACH_CAPTURING_RUNTIME(RUN_IF_ACTIVE)
    }
}

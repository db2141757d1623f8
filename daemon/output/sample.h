/* A sample on its way from the draining thread into the trace. */
#pragma once

#include "daemon/core/task.h"
#include "daemon/output/command_lines.h"
#include "daemon/output/symbolizer.h"

enum {
    TASK_LABEL_SIZE = 128
};

struct recorded_sample {
    uint64_t time, weight;
    enum trace_state state;
    pid_t pid, tid;
    char process_name[TASK_NAME_SIZE], thread_name[TASK_NAME_SIZE];
    char task[TASK_LABEL_SIZE]; /* a runtime's; or "" */
};

struct wait_reason {
    enum trace_reason reason;
    uint64_t futex;        /* its address, or 0 */
    struct frame variable; /* the same in the terms of the object that may name it; or no code */
};

/* As `struct trace_wait`. */
struct recorded_wait {
    struct wait_reason why;
    bool goes_on;
    uint64_t length, count;
    struct recorded_sample waker; /* its weight is its scale; its pid is 0 if there is none */
};

/* The sample's weight is the amount. */
struct recorded_amount {
    uint32_t metric; /* 0 for a sample of time */
    uint64_t size;
    uint64_t holding; /* of a level: its number. With no stack, it changes to the amount, or ends */
};

/* All borrowed. */
struct sample_parts {
    const struct recorded_sample *sample;
    frames stack;
    const struct recorded_wait *wait; /* or NULL */
    frames waker_stack;
    struct recorded_amount amount;
};

/* These are for the recorder's thread. */
uint32_t define_thread(struct symbolizer *symbolizer, struct command_lines *commands,
                       const struct recorded_sample *sample);
void write_sample(struct symbolizer *symbolizer, struct command_lines *commands,
                  const struct sample_parts *parts);

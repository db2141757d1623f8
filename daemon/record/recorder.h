/*
 * The recorder takes stacks of addresses from the draining thread, and names and writes them on a
 * thread of its own, so that slow debug information or a slow disk never stalls the ring. Things
 * reach the trace in the order in which they were added. Times are CLOCK_MONOTONIC.
 */
#pragma once

#include "daemon/process/process.h"
#include "daemon/record/scribe.h"
#include "lib/base/error.h"

struct recorder;
struct output;

/* Starts the thread. Borrows `output` and the header's strings. */
struct recorder *recorder_start(struct output *output, const struct trace_header *header,
                                uint64_t now);

/* Writes what is left, finishes the trace and frees the recorder. */
bool recorder_finish(struct recorder *recorder, uint64_t now, struct error *error);

/* --- For the draining thread --- */

struct recorded_sample {
    uint64_t time, weight;
    enum trace_state state;
    pid_t pid, tid;
    char process_name[TASK_NAME_SIZE], thread_name[TASK_NAME_SIZE];
};

/* Copies the stack and retains its code. False if the recorder is too far behind to take it. */
bool recorder_add_sample(struct recorder *recorder, const struct recorded_sample *sample,
                         const frames *stack);

/* Hands over what was added, which is all that happened up to `now`. False once writing has failed.
 */
bool recorder_advance(struct recorder *recorder, uint64_t now);

/* --- For any thread --- */

/* Something to write that is not a sample. Embedded in its implementation. */
struct entry {
    /* Both run on the recorder's thread. */
    void (*write)(struct entry *entry, struct scribe *scribe);
    void (*destroy)(struct entry *entry);

    bool standing; /* written again at the start of each later file */
};

/* Takes over the entry. */
void recorder_post(struct recorder *recorder, struct entry *entry);

void recorder_add_loss(struct recorder *recorder, const struct trace_loss *loss);

/* Copies it. Each later file starts with the latest figures under each name. */
void recorder_add_table(struct recorder *recorder, const struct trace_table *table);

/* Prints a warning and keeps it in the trace for the reports; each distinct text once. */
void recorder_warn(struct recorder *recorder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct recorder_progress {
    uint64_t samples, lost, bytes;
    struct intern_statistics stacks, locations;
};

struct recorder_progress recorder_progress(struct recorder *recorder);

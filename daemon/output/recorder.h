/*
 * The recorder takes stacks of addresses from the draining thread, and names and writes them on a
 * thread of its own, so that slow debug information or a slow disk never stalls the ring. Entries
 * reach the trace in the order in which they were posted. Times are CLOCK_MONOTONIC.
 */
#pragma once

#include "daemon/core/warnings.h"
#include "daemon/helper/helper.h"
#include "daemon/output/sample.h"
#include "lib/base/error.h"

struct recorder;
struct output;

/* Borrows `output`. What is added waits in memory until the start. */
struct recorder *recorder_create(struct output *output);
void recorder_destroy(struct recorder *recorder);

/* Before the start: threads are written with the command lines in the result, which it owns. */
struct command_lines *recorder_keep_command_lines(struct recorder *recorder);

/* Creates the first file, whose time 0 is `began`, and the thread. Borrows the header's strings. */
bool recorder_start(struct recorder *recorder, const struct trace_header *header, uint64_t began,
                    struct error *error);

/* After a successful start: writes what is left, and finishes the trace. */
bool recorder_finish(struct recorder *recorder, uint64_t now, struct error *error);

/* --- For the draining thread --- */

/* Lets a sample of code that has no names yet wait so long for them, within its file. */
void recorder_await_names(struct recorder *recorder, uint64_t patience);

/* Copies the stack and retains its code. If the recorder is too far behind, counts it as lost. */
void recorder_add_sample(struct recorder *recorder, const struct recorded_sample *sample,
                         const frames *stack);

/* Likewise for a waiting sample. `waker_stack` is empty if there is no waker. */
void recorder_add_wait(struct recorder *recorder, const struct recorded_sample *sample,
                       const frames *stack, const struct recorded_wait *wait,
                       const frames *waker_stack);

/* Likewise for another metric. What changes a holding is never lost. */
void recorder_add_amount(struct recorder *recorder, const struct recorded_sample *sample,
                         struct recorded_amount amount, const frames *stack);

/* Hands over what was added, which is everything up to `now`. False once writing has failed. */
bool recorder_advance(struct recorder *recorder, uint64_t now);

/* Waits until all that was handed over has been named. */
void recorder_catch_up(struct recorder *recorder);

/* As `recorder_advance`, and what is added next goes into a new file. */
void recorder_rotate(struct recorder *recorder, uint64_t now);

/* --- For any thread --- */

/* Something to write that is not a sample. Embedded in its implementation. */
struct entry {
    /* Both run on the recorder's thread. */
    void (*write)(struct entry *entry, struct symbolizer *symbolizer);
    void (*destroy)(struct entry *entry);

    bool standing;    /* written again at the start of each later file */
    const char *name; /* if not NULL, it takes the place of the standing entry of that name */
};

/* Takes over the entry. */
void recorder_post(struct recorder *recorder, struct entry *entry);

/* Adds to the count that the next batch reports. */
void recorder_add_loss(struct recorder *recorder, enum trace_loss_cause cause, uint64_t count);

/* Likewise of another metric's samples. */
void recorder_lose_amounts(struct recorder *recorder, uint32_t metric, enum trace_loss_cause cause,
                           uint64_t count);

/* Copies it. Each later file starts with the latest figures under each name. */
void recorder_add_table(struct recorder *recorder, const struct trace_table *table);

/* What is added to these goes into the trace. */
struct warnings *recorder_warnings(struct recorder *recorder);

#define recorder_warn(recorder, ...) warnings_add(recorder_warnings(recorder), __VA_ARGS__)

/* They are the recorder's because it holds objects longest. */
const struct helpers *recorder_helpers(struct recorder *recorder);

struct recorder_progress {
    uint64_t samples, lost, bytes;
    struct intern_statistics stacks, locations;
};

struct recorder_progress recorder_progress(struct recorder *recorder);

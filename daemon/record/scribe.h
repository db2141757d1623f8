/* The recorder's thread's pen: turns frames into the ids of the file being written. */
#pragma once

#include "daemon/symbols/code.h"
#include "lib/trace/writer.h"

struct scribe;

/* --- For entries --- */

/* Ids from the writer and the scribe hold until the next `scribe_pause`, or the entry's end. */
struct trace_writer *scribe_writer(struct scribe *scribe);

/* The real function at a frame, which is the one that samples there are charged to. */
uint32_t scribe_function(struct scribe *scribe, struct frame frame);

/* The function through which a caller's frame got to `callee`: its own, but for a tail call. */
uint32_t scribe_caller(struct scribe *scribe, struct frame caller, uint32_t callee);

/* CLOCK_MONOTONIC as the file counts time; 0 for a moment before the file began. */
uint64_t scribe_time(const struct scribe *scribe, uint64_t monotonic);

/* An entry that writes many records calls this between them, to keep frames within their limit. */
void scribe_pause(struct scribe *scribe);

/* --- For the recorder. After a failure the scribe goes on taking records, and drops them. --- */

struct output;

struct scribe *scribe_create(struct output *output);
void scribe_destroy(struct scribe *scribe);

void scribe_begin_file(struct scribe *scribe, const struct trace_header *header, uint64_t now);
void scribe_end_file(struct scribe *scribe, uint64_t now);

/* The node of a stack, innermost frame first. */
uint32_t scribe_stack(struct scribe *scribe, const struct frame *stack, size_t depth);

/* All up to `now` has been written; makes a frame of it if one is due. */
void scribe_advance(struct scribe *scribe, uint64_t now);

/* The first failure, or NULL. */
const struct error *scribe_failure(const struct scribe *scribe);

/* Of all files so far. */
struct scribe_totals {
    uint64_t bytes;
    struct intern_statistics stacks, locations;
};

struct scribe_totals scribe_totals(const struct scribe *scribe);

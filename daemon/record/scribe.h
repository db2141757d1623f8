/* The recorder's thread's pen: turns frames into the ids of the file being written. */
#pragma once

#include "daemon/symbols/code.h"
#include "lib/trace/writer.h"

struct scribe;

/* Ids from the writer and the scribe hold until the next `scribe_pause`, or the entry's end. */
struct trace_writer *scribe_writer(struct scribe *scribe);

/* The real function at a frame, which is the one that samples there are charged to. */
uint32_t scribe_function(struct scribe *scribe, struct frame frame);

/* CLOCK_MONOTONIC as the file counts time; 0 for a moment before the file began. */
uint64_t scribe_time(const struct scribe *scribe, uint64_t monotonic);

/* An entry that writes many records calls this between them, to keep frames within their limit. */
void scribe_pause(struct scribe *scribe);

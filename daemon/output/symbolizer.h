/* The recorder's thread's pen: turns frames into the ids of the file being written. */
#pragma once

#include "daemon/core/frame.h"
#include "lib/trace/writer.h"

struct symbolizer;

/* --- For entries --- */

/* Ids from the writer and the symbolizer hold until the next `symbolizer_pause`, or the entry's
 * end. */
struct trace_writer *symbolizer_writer(struct symbolizer *symbolizer);

/* Says that a frame will soon be needed. Frames that were announced are named together. */
void symbolizer_expect(struct symbolizer *symbolizer, struct frame frame);

/* The real function at a frame, which is the one that samples there are charged to. */
uint32_t symbolizer_function(struct symbolizer *symbolizer, struct frame frame);

/* The function through which a caller's frame got to `callee`: its own, but for a tail call. */
uint32_t symbolizer_caller(struct symbolizer *symbolizer, struct frame caller, uint32_t callee);

/* CLOCK_MONOTONIC as the file counts time; 0 for a moment before the file began. */
uint64_t symbolizer_time(const struct symbolizer *symbolizer, uint64_t monotonic);

/* Likewise, but negative for such a moment. */
int64_t symbolizer_offset(const struct symbolizer *symbolizer, uint64_t monotonic);

/* An entry that writes many records calls this between them, to keep frames within their limit. */
void symbolizer_pause(struct symbolizer *symbolizer);

/* --- For the recorder. After a failure the symbolizer goes on taking records, and drops them. ---
 */

struct output;

/* Told when a file begins and after each reset. It must not pause. */
struct restart_listener {
    void (*restarted)(struct restart_listener *listener, uint64_t now);
};

struct symbolizer *symbolizer_create(struct output *output, struct restart_listener *listener);
void symbolizer_flush_if_full(struct symbolizer *symbolizer);
void symbolizer_destroy(struct symbolizer *symbolizer);

void symbolizer_begin_file(struct symbolizer *symbolizer, const struct trace_header *header,
                           uint64_t now);
void symbolizer_end_file(struct symbolizer *symbolizer, uint64_t now);

/* The node of a stack, innermost frame first. */
uint32_t symbolizer_stack(struct symbolizer *symbolizer, const struct frame *stack, size_t depth);

/* All that was expected has been needed. */
void symbolizer_rest(struct symbolizer *symbolizer);

/* All up to `now` has been written; makes a frame of it if one is due. */
void symbolizer_advance(struct symbolizer *symbolizer, uint64_t now);

/* The first failure, or NULL. */
const struct error *symbolizer_failure(const struct symbolizer *symbolizer);

/* Of all files so far. */
struct symbolizer_totals {
    uint64_t bytes;
    struct intern_statistics stacks, locations;
};

struct symbolizer_totals symbolizer_totals(const struct symbolizer *symbolizer);

/*
 * Writes a trace. Records gather in memory, and each flush writes them as one checksummed frame.
 * Definitions are interned: equal values get the same id, until the next reset. One thread at a
 * time.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/trace/records.h"

struct trace_writer;

/* `fd` stays the caller's; `name` is for messages. Nothing is written until the first flush. */
struct trace_writer *trace_writer_create(int fd, const char *name,
                                         const struct trace_header *header);
void trace_writer_destroy(struct trace_writer *writer);

uint32_t trace_define_function(struct trace_writer *writer, const struct trace_function *function);
uint32_t trace_define_location(struct trace_writer *writer, const struct trace_location *location);
uint32_t trace_define_node(struct trace_writer *writer, struct trace_node node);
uint32_t trace_define_thread(struct trace_writer *writer, const struct trace_thread *thread);

void trace_write_sample(struct trace_writer *writer, const struct trace_sample *sample);
void trace_write_amount(struct trace_writer *writer, const struct trace_amount *amount);
void trace_write_loss(struct trace_writer *writer, const struct trace_loss *loss);
void trace_write_calls(struct trace_writer *writer, const struct trace_calls *calls);
void trace_write_coverage(struct trace_writer *writer, const struct trace_coverage *coverage);
void trace_write_table(struct trace_writer *writer, const struct trace_table *table);
void trace_write_note(struct trace_writer *writer, const struct trace_note *note);

/* The caller must flush, or reset, soon after these turn true, to stay within the limits. */
bool trace_writer_wants_flush(const struct trace_writer *writer);
bool trace_writer_wants_reset(const struct trace_writer *writer);

/* Writes a frame, which says that the recording is complete up to `time`. */
bool trace_writer_flush(struct trace_writer *writer, uint64_t time, struct error *error);

/* Flushes, then forgets every id. A reader can resume here after damage. */
bool trace_writer_reset(struct trace_writer *writer, uint64_t time, struct error *error);

/* Flushes, and marks the trace as finished. */
bool trace_writer_finish(struct trace_writer *writer, uint64_t time, struct error *error);

uint64_t trace_writer_size(const struct trace_writer *writer);
struct intern_statistics trace_writer_node_statistics(const struct trace_writer *writer);

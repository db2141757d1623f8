/*
 * Reads a trace as a stream of events, in memory that does not grow with the number of samples.
 * The bytes are untrusted: every id that the reader hands out is defined, and chains of parents
 * and of inlined locations are finite and within the limits in format.h.
 */
#pragma once

#include <stdio.h>

#include "lib/base/error.h"
#include "lib/trace/records.h"

struct trace_reader;

/* Reads as read(2) does: it waits for some bytes, and returns 0 only at the end. */
struct trace_source {
    ssize_t (*read)(void *context, void *to, size_t size);
    void *context;
};

struct trace_source trace_source_of_file(FILE *file);

enum trace_event_kind {
    TRACE_EVENT_SAMPLE,
    TRACE_EVENT_AMOUNT,
    TRACE_EVENT_RESET, /* all ids are void from here on, and will be used again */
    TRACE_EVENT_LOSS,
    TRACE_EVENT_CALLS,
    TRACE_EVENT_COVERAGE,
    TRACE_EVENT_TABLE,
    TRACE_EVENT_NOTE,
    TRACE_EVENT_DAMAGE,
    TRACE_EVENT_PROGRESS, /* a frame ends; on a pipe, the next event may be a second away */
    TRACE_EVENT_END,      /* always the last */
};

/* Part of the file was unreadable, and reading goes on after it. Implies a reset. */
struct trace_damage {
    uint64_t offset, size; /* bytes of the file */
    uint64_t since, until; /* the time that they covered */
    uint64_t samples;      /* how many they held; if `to_end`, at least so many */
    bool to_end;           /* nothing after it could be read */
};

struct trace_progress {
    uint64_t time; /* the recording has been read up to here */
};

struct trace_end {
    uint64_t time;      /* how long the recording is, as far as it could be read */
    bool finished;      /* false: the writer was killed or is still running, or the file was cut */
    uint64_t cut_bytes; /* of an incomplete last frame */
};

/* Strings in an event last until the next one is read. */
struct trace_event {
    enum trace_event_kind kind;
    union {
        struct trace_sample sample;
        struct trace_amount amount;
        struct trace_loss loss;
        struct trace_calls calls;
        struct trace_coverage coverage;
        struct trace_table table;
        struct trace_note note;
        struct trace_damage damage;
        struct trace_progress progress;
        struct trace_end end;
    };
};

/* Whether a stream whose first byte this is (as from getc) could be a trace. */
bool trace_may_start_with(int byte);

/*
 * Reads the header from `file`, which stays the caller's and may be a pipe. Fails on a file that is
 * empty, not a trace, damaged at its start or from a later version; `name` is for the message.
 */
struct trace_reader *trace_reader_open(FILE *file, const char *name, struct error *error);

/* Likewise. It asks for bytes only between frames, and when it has no whole frame left. */
struct trace_reader *trace_reader_open_source(struct trace_source source, const char *name,
                                              struct error *error);
void trace_reader_close(struct trace_reader *reader);

/* Lasts until the reader is closed. A later writer's metrics may have other units and kinds. */
const struct trace_header *trace_reader_header(const struct trace_reader *reader);

/* Fails only on a read error, or on a file past the format's limits. */
bool trace_reader_next(struct trace_reader *reader, struct trace_event *event, struct error *error);

/* Whether all of the writer's last frame has been read, so that the file will not grow. */
bool trace_reader_is_finished(const struct trace_reader *reader);

/* Definitions. Ids are dense; strings last until the next event is read. */
struct trace_function trace_reader_function(const struct trace_reader *reader, uint32_t id);
struct trace_location trace_reader_location(const struct trace_reader *reader, uint32_t id);
struct trace_node trace_reader_node(const struct trace_reader *reader, uint32_t id);
struct trace_thread trace_reader_thread(const struct trace_reader *reader, uint32_t id);

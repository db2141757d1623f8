/* The stored form of a trace, which docs/trace-format.md describes. Private to this folder. */
#pragma once

#include "lib/trace/records.h"

#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC "KIRITRACE"

enum {
    TRACE_VERSION = 1,
    TRACE_TIME_UNIT = 100000, /* nanoseconds */

    /* What a reader accepts. The writer stays well below. */
    TRACE_MAX_FRAME_SIZE = 16 << 20,
    TRACE_MAX_INFLATION = 256, /* content bytes a file byte, beyond one largest frame */
    TRACE_MAX_DEFINITIONS = 4 << 20,
    TRACE_MAX_STRING_BYTES = 128 << 20,
    TRACE_MAX_STRING_SIZE = 64 << 10,
    TRACE_MAX_STACK_DEPTH = 2 << 20,
    TRACE_MAX_INLINE_DEPTH = 1024,
    TRACE_MAX_TABLE_STEPS = 16,
};

/* Never renumbered. A frame holds them in this order, so that definitions precede their uses. */
enum record_kind {
    RECORD_HEADER = 1,
    RECORD_FRAME = 2,
    RECORD_STRINGS = 3,
    RECORD_FUNCTIONS = 4,
    RECORD_LOCATIONS = 5,
    RECORD_NODES = 6,
    RECORD_THREADS = 7,
    RECORD_NOTES = 8,
    RECORD_COVERAGE = 9,
    RECORD_SAMPLES = 10,
    RECORD_LOSSES = 11,
    RECORD_CALLS = 12,
    RECORD_TABLES = 13,
    RECORD_METRIC = 14, /* only in the header's frame */
    RECORD_AMOUNTS = 15,
    RECORD_METRIC_LOSSES = 16,
    RECORD_KIND_LIMIT,
};

enum frame_flag {
    FRAME_RESETS = 1 << 0,
    FRAME_IS_LAST = 1 << 1,
};

/* The first record of each frame after the header's. */
struct frame_record {
    uint64_t sequence;
    uint64_t flags;
    uint64_t since, until;
    uint64_t samples_before, samples;
};

/* Rows, field by field as they are stored. Fields may only be added at the end. */

struct function_row {
    uint64_t kind, name, module, object, file, line, variant, shared_with, package;
};

struct location_row {
    uint64_t function, inlined_into, file, line, build_id, address;
};

struct node_row {
    uint64_t parent, location;
};

struct thread_row {
    uint64_t pid, tid, process_name, name, command_line, task;
};

struct note_row {
    uint64_t text;
};

struct coverage_row {
    uint64_t function, counted, inlined, reason;
};

struct sample_row {
    uint64_t time, thread, node, weight, state;
    uint64_t reason, goes_on, lock, length, count, waker_scale, waker_thread, waker_node;
};

struct amount_row {
    uint64_t time, metric, thread, node, amount, size, age, released;
};

/* RECORD_LOSSES, which is time's, lacks the last column. */
struct loss_row {
    uint64_t time, cause, count, metric;
};

struct calls_row {
    uint64_t since, time, pid, function, caller, count;
};

enum table_flag {
    TABLE_INTERNAL = 1 << 0,
    TABLE_HASHED = 1 << 1,
    TABLE_STEP_BY_ADDRESS = 1 << 2,
    TABLE_STEP_IS_LAST = 1 << 3,
    TABLE_STEP_IS_DOUBTFUL = 1 << 4,
    TABLE_RESULT_IS_DOUBTFUL = 1 << 5,
};

/* One step of a table. */
struct table_row {
    uint64_t time, name, flags, capacity, unplaced, step_name;
    uint64_t lookups, insertions, allocations, duplicate_compares, new_compares;
    uint64_t resizes, resize_old_entries, resize_new_entries;
    uint64_t kind, result_kind;
    struct trace_memo memo; /* in the last step */
};

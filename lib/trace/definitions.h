/* What a trace has defined since its last reset, checked as it is read. Private to this folder. */
#pragma once

#include "lib/trace/columns.h"
#include "lib/trace/records.h"

struct stored_function {
    uint32_t kind, name, module, object, file, line, variant, shared_with, package;
};

struct stored_location {
    uint32_t function, inlined_into, file, line, depth;
    uint32_t build_id;
    uint64_t address;
};

struct stored_node {
    uint32_t parent, location, depth;
};

struct stored_thread {
    uint32_t pid, tid, process_name, name, command_line, task;
};

/* Id N is at index N - 1. */
struct definitions {
    byte_vector text;
    VECTOR(uint32_t) strings; /* offsets in `text` */
    VECTOR(struct stored_function) functions;
    VECTOR(struct stored_location) locations;
    VECTOR(struct stored_node) nodes;
    VECTOR(struct stored_thread) threads;
};

void definitions_deinit(struct definitions *definitions);

static inline bool is_definition(uint64_t kind)
{
    return kind >= RECORD_STRINGS && kind <= RECORD_THREADS;
}

/* Takes in a record. Returns NULL, or what is wrong with it. */
const char *definitions_add(struct definitions *definitions, enum record_kind kind,
                            struct cursor payload);

/* `id` must be defined, or 0 for "". */
const char *definitions_string(const struct definitions *definitions, uint64_t id);

#define is_defined(vector, id) ((uint64_t)(id)-1 < (vector)->count)
#define is_defined_or_none(vector, id) ((id) <= (vector)->count)

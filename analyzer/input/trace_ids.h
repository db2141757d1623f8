/* What one trace's ids stand for in a tally. Each is worked out when it is first used. */
#pragma once

#include "analyzer/model/tally/tally.h"
#include "lib/trace/reader.h"

struct known_node {
    uint32_t frame;
    uint32_t thread, stack; /* of its latest sample, as the next is likely of that thread too */
};

struct known_thread {
    uint32_t id;
    bool selected;
};

struct trace_ids {
    struct tally *tally;
    struct trace_reader *reader;

    VECTOR(uint32_t) functions;
    VECTOR(struct known_location) locations;
    VECTOR(struct known_node) nodes;
    VECTOR(struct known_thread) threads;
    VECTOR(struct pending_node) pending_nodes;
    VECTOR(uint32_t) pending_locations;
};

void trace_ids_deinit(struct trace_ids *ids);

/* After a reset, which voids the trace's ids. */
void trace_ids_forget(struct trace_ids *ids);

uint32_t trace_ids_function(struct trace_ids *ids, uint32_t id);
struct known_thread trace_ids_thread(struct trace_ids *ids, uint32_t id);

/* The frame at the trace's node, which may be 0. Fails past a limit of the tally. */
bool trace_ids_frame(struct trace_ids *ids, uint32_t node_id, uint32_t *frame, struct error *error);

/* The stack of the tally's `thread` at the trace's node. Fails past a limit of the tally. */
bool trace_ids_stack(struct trace_ids *ids, uint32_t thread, uint32_t node_id, uint32_t *stack,
                     struct error *error);

/* Notes a use of one of the tally's functions in this trace. */
void trace_ids_use(struct trace_ids *ids, uint32_t function, enum function_use use);

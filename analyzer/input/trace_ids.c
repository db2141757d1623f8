#include "analyzer/input/trace_ids.h"

#include "analyzer/model/fold/patterns.h"

enum {
    NODES_BETWEEN_CHECKS = 64
};

struct known_location {
    struct frame frame; /* with no parent */
    uint32_t inlined_into;
};

struct pending_node {
    uint32_t id, location;
};

/* An item that is new is 0, which is not worked out yet. */
#define known(vector, id)                                                                          \
    ({                                                                                             \
        if ((id) >= (vector)->count)                                                               \
            vector_resize(vector, (size_t)(id) + 1);                                               \
        &(vector)->items[id];                                                                      \
    })

void trace_ids_deinit(struct trace_ids *ids)
{
    vector_deinit(&ids->functions);
    vector_deinit(&ids->locations);
    vector_deinit(&ids->nodes);
    vector_deinit(&ids->threads);
    vector_deinit(&ids->pending_nodes);
    vector_deinit(&ids->pending_locations);
}

void trace_ids_forget(struct trace_ids *ids)
{
    ids->functions.count = ids->locations.count = ids->nodes.count = ids->threads.count = 0;
}

void trace_ids_use(struct trace_ids *ids, uint32_t function, enum function_use use)
{
    *known(&ids->tally->unsettled.uses, function) |= use;
}

uint32_t trace_ids_function(struct trace_ids *ids, uint32_t id)
{
    uint32_t *function = known(&ids->functions, id);

    if (id && !*function) {
        struct trace_function defined = trace_reader_function(ids->reader, id);

        *function = tally_function(ids->tally, &defined);
    }
    return *function;
}

static const struct known_location *location_of(struct trace_ids *ids, uint32_t id)
{
    struct known_location *location = known(&ids->locations, id);
    struct tally *tally = ids->tally;

    if (location->frame.function)
        return location;

    struct trace_location place = trace_reader_location(ids->reader, id);
    struct frame frame = {0, trace_ids_function(ids, place.function),
                          .inlined = place.inlined_into != 0};

    if (tally->selection->by_line) {
        frame.file = tally_string(tally, place.file);
        frame.line = place.line;
    }
    if (frame.inlined)
        tally->functions.items[frame.function].coverage.inlined = true;
    else
        trace_ids_use(ids, frame.function, USE_SAMPLED);
    *location = (struct known_location){frame, place.inlined_into};
    return location;
}

static uint32_t inlined_into(const struct trace_ids *ids, uint32_t id)
{
    return id < ids->locations.count && ids->locations.items[id].frame.function
               ? ids->locations.items[id].inlined_into
               : trace_reader_location(ids->reader, id).inlined_into;
}

/* Adds the frames of one node: a real function, then what was inlined into it. */
static uint32_t add_frames(struct trace_ids *ids, uint32_t frame, uint32_t location)
{
    for (; location; location = inlined_into(ids, location))
        vector_push(&ids->pending_locations, location);
    while (ids->pending_locations.count) {
        struct frame next =
            location_of(ids, ids->pending_locations.items[--ids->pending_locations.count])->frame;

        next.parent = frame;
        frame = frame_intern(&ids->tally->frames, next);
        ids->tally->work_left -= WORK_OF_A_FRAME;
    }
    return frame;
}

static bool resolve_node(struct trace_ids *ids, uint32_t id, struct error *error)
{
    while (id && !known(&ids->nodes, id)->frame) {
        struct trace_node node = trace_reader_node(ids->reader, id);

        vector_push(&ids->pending_nodes, (struct pending_node){id, node.location});
        id = node.parent;
    }

    uint32_t frame = ids->nodes.items[id].frame;
    while (ids->pending_nodes.count) {
        struct pending_node node = ids->pending_nodes.items[--ids->pending_nodes.count];

        frame = ids->nodes.items[node.id].frame = add_frames(ids, frame, node.location);
        if (ids->pending_nodes.count % NODES_BETWEEN_CHECKS == 0 && !tally_check(ids->tally, error))
            return false;
    }
    return true;
}

struct known_thread trace_ids_thread(struct trace_ids *ids, uint32_t id)
{
    struct tally *tally = ids->tally;
    struct known_thread *thread = known(&ids->threads, id);

    if (!thread->id) {
        struct trace_thread defined = trace_reader_thread(ids->reader, id);

        thread->id = tally_thread(tally, trace_reader_header(ids->reader)->host, &defined);
        thread->selected =
            selects_thread(tally->selection, &tally->threads.items[thread->id].thread);
    }
    return *thread;
}

bool trace_ids_frame(struct trace_ids *ids, uint32_t node_id, uint32_t *frame, struct error *error)
{
    if (!known(&ids->nodes, node_id)->frame && !resolve_node(ids, node_id, error))
        return false;
    *frame = ids->nodes.items[node_id].frame;
    return true;
}

bool trace_ids_stack(struct trace_ids *ids, uint32_t thread, uint32_t node_id, uint32_t *stack,
                     struct error *error)
{
    struct tally *tally = ids->tally;
    struct known_node *node = known(&ids->nodes, node_id);

    if (!node->thread || (tally->by_thread && node->thread != thread)) {
        if (!node->frame && !resolve_node(ids, node_id, error))
            return false;
        node = &ids->nodes.items[node_id];
        node->thread = thread;
        node->stack = tally_stack(tally, thread, node->frame);
        if (!tally_check(tally, error))
            return false;
    }
    *stack = node->stack;
    return true;
}

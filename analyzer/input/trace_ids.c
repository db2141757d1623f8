#include "analyzer/input/trace_ids.h"

#include "analyzer/model/fold/patterns.h"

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
    vector_deinit(&ids->nodes);
    vector_deinit(&ids->threads);
    vector_deinit(&ids->pending_nodes);
    vector_deinit(&ids->pending_locations);
}

void trace_ids_forget(struct trace_ids *ids)
{
    ids->functions.count = ids->nodes.count = ids->threads.count = 0;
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

/* Adds the frames of one node: a real function, then what was inlined into it. */
static uint32_t add_frames(struct trace_ids *ids, uint32_t frame, uint32_t location)
{
    struct tally *tally = ids->tally;

    while (location) {
        struct trace_location place = trace_reader_location(ids->reader, location);

        vector_push(&ids->pending_locations, place);
        location = place.inlined_into;
    }
    while (ids->pending_locations.count) {
        struct trace_location place = ids->pending_locations.items[--ids->pending_locations.count];
        struct frame next = {frame, trace_ids_function(ids, place.function),
                             .inlined = place.inlined_into != 0};

        if (tally->selection->by_line) {
            next.file = tally_string(tally, place.file);
            next.line = place.line;
        }
        if (next.inlined)
            tally->functions.items[next.function].coverage.inlined = true;
        else
            trace_ids_use(ids, next.function, USE_SAMPLED);
        frame = frame_intern(&tally->frames, next);
        tally->work_left -= WORK_OF_A_FRAME;
    }
    return frame;
}

static bool resolve_node(struct trace_ids *ids, uint32_t id, struct error *error)
{
    for (; id && !known(&ids->nodes, id)->frame; id = trace_reader_node(ids->reader, id).parent)
        vector_push(&ids->pending_nodes, id);

    uint32_t frame = ids->nodes.items[id].frame;
    while (ids->pending_nodes.count) {
        id = ids->pending_nodes.items[--ids->pending_nodes.count];
        frame = add_frames(ids, frame, trace_reader_node(ids->reader, id).location);
        ids->nodes.items[id].frame = frame;
        if (!tally_check(ids->tally, error))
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

#include "analyzer/model/fold/trails.h"

enum {
    MAX_STEPS = 1024 /* through a recursion, of which a trail has one frame */
};

void trails_init(struct trails *trails, struct draft *draft, const uint8_t *ownership,
                 const uint32_t *shown_as)
{
    const struct frame_tree *frames = &draft->tally->frames;
    const struct selection *selection = draft->selection;

    *trails =
        (struct trails){draft, shown_as, allocate(frame_count(frames), sizeof(uint32_t)), false};
    for (uint32_t id = 1; id < frame_count(frames); id++) {
        struct frame frame = frame_at(frames, id);
        bool owns =
            selection->cost_centres.count
                ? !frame.inlined || selection->inline_frames
                : ownership[id] && draft->functions.items[frame.function].origin == ORIGIN_MINE;

        trails->owners[id] = owns && shown_as[frame.function] ? id : trails->owners[frame.parent];
        trails->has_owners |= trails->owners[id] != 0;
    }
}

void trails_deinit(struct trails *trails)
{
    free(trails->owners);
}

static uint32_t keep_function(const struct trails *trails, uint32_t frame)
{
    struct draft *draft = trails->draft;
    uint32_t function = frame_at(&draft->tally->frames, frame).function;

    if (trails->shown_as[function])
        function = trails->shown_as[function];
    else if (function && draft->selection->cost_centres.count)
        function = draft->tally->other;
    if (!draft->frameless.count || draft->frameless.items[draft->frameless.count - 1] != function)
        vector_push(&draft->frameless, function);
    return function;
}

uint32_t trails_function(const struct trails *trails, uint32_t frame)
{
    return keep_function(trails, trails->owners[frame] ?: frame);
}

struct trail trails_follow(const struct trails *trails, uint32_t frame)
{
    bool has_owner = trails->owners[frame];
    struct trail trail = {0};

    frame = trails->owners[frame] ?: frame;
    for (int steps = 0; frame && trail.count < TRAIL_LENGTH && steps < MAX_STEPS; steps++) {
        uint32_t function = keep_function(trails, frame);

        if (!trail.count || trail.functions[trail.count - 1] != function)
            trail.functions[trail.count++] = function;
        frame = frame_at(&trails->draft->tally->frames, frame).parent;
        frame = has_owner ? trails->owners[frame] : frame;
    }
    trail.goes_on = frame != 0;
    return trail;
}

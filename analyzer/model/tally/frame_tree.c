#include "analyzer/model/tally/frame_tree.h"

void frame_tree_deinit(struct frame_tree *frames)
{
    vector_deinit(&frames->all);
    frame_tree_finish(frames);
}

void frame_tree_finish(struct frame_tree *frames)
{
    intern_deinit(&frames->later_children);
    vector_deinit(&frames->later_ids);
}

static bool is_at(const struct frame_tree *frames, uint32_t id, const struct frame *frame)
{
    return memcmp(&frames->all.items[id].frame, frame, sizeof(*frame)) == 0;
}

static uint32_t add(struct frame_tree *frames, struct frame frame)
{
    vector_push(&frames->all, (struct linked_frame){.frame = frame});
    return frames->all.count - 1;
}

uint32_t frame_intern(struct frame_tree *frames, struct frame frame)
{
    if (!frames->all.count)
        return add(frames, frame);

    uint32_t first = frames->all.items[frame.parent].first_child;
    if (is_at(frames, first, &frame))
        return first;
    if (is_at(frames, 0, &frame))
        return 0;
    if (!first) {
        frames->all.items[frame.parent].first_child = frames->all.count;
        return add(frames, frame);
    }

    bool is_new;
    uint32_t index = intern(&frames->later_children, &frame, sizeof(frame), &is_new);
    if (is_new)
        vector_push(&frames->later_ids, add(frames, frame));
    return frames->later_ids.items[index];
}

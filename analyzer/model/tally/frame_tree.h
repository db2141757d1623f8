/*
 * Gives each distinct frame under each parent an id; a parent's is less than its children's. Most
 * frames have one child, which is found without hashing. A zeroed tree is empty, and its first
 * frame is the root.
 */
#pragma once

#include "lib/base/intern.h"

struct frame {
    uint32_t parent, function;
    uint32_t line; /* like `file`, a string, it is 0 unless the selection is by line */
    uint32_t file : 31;
    uint32_t inlined : 1;
};

struct linked_frame {
    struct frame frame;
    uint32_t first_child;
};

struct frame_tree {
    VECTOR(struct linked_frame) all;
    struct intern_table later_children;
    VECTOR(uint32_t) later_ids;
};

void frame_tree_deinit(struct frame_tree *frames);

/* Frees what only adding needs. */
void frame_tree_finish(struct frame_tree *frames);

uint32_t frame_intern(struct frame_tree *frames, struct frame frame);

static inline struct frame frame_at(const struct frame_tree *frames, uint32_t id)
{
    return frames->all.items[id].frame;
}

static inline uint32_t frame_count(const struct frame_tree *frames)
{
    return frames->all.count;
}

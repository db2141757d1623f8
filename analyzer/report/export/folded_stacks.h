/* Stacks as lines of folded text. Functions that are spelled alike are one frame here. */
#pragma once

#include "analyzer/model/profile.h"

struct folded_frame {
    uint32_t node;
    size_t end;
};

struct folded_stacks {
    const struct profile *profile;
    struct intern_table names; /* with ';' escaped */
    uint32_t *name_of;         /* by function */
    uint32_t *first_alike;     /* by node: the first node whose stack is spelled the same */

    /* The latest line, and its frames. */
    VECTOR(char) line;
    VECTOR(struct folded_frame) frames;
    VECTOR(uint32_t) pending;
};

void folded_stacks_init(struct folded_stacks *stacks, const struct profile *profile);
void folded_stacks_deinit(struct folded_stacks *stacks);

/* "main;parse;next", valid until the next call. Fastest for nodes in order. */
const char *folded_stacks_line(struct folded_stacks *stacks, uint32_t node);

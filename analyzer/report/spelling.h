/* Stacks as lines of folded text. Functions that are spelled alike are one frame here. */
#pragma once

#include "analyzer/model/profile.h"

struct spelled_frame {
    uint32_t node;
    size_t end;
};

struct spelling {
    const struct profile *profile;
    struct intern_table names; /* with ';' escaped */
    uint32_t *name_of;         /* by function */
    uint32_t *first_alike;     /* by node: the first node whose stack is spelled the same */

    /* The latest line, and its frames. */
    VECTOR(char) line;
    VECTOR(struct spelled_frame) frames;
    VECTOR(uint32_t) pending;
};

void spelling_init(struct spelling *spelling, const struct profile *profile);
void spelling_deinit(struct spelling *spelling);

/* "main;parse;next", valid until the next call. Fastest for nodes in order. */
const char *spell_stack(struct spelling *spelling, uint32_t node);

/* Finds the functions of an object that --alloc hooks. */
#pragma once

#include "objects/patch_plan/selection.h"

struct allocator_function {
    uint64_t start, callee;
    enum hook_kind hook;
    uint8_t argument_count;
    const char *name;
};

/* One for each address. */
typedef VECTOR(struct allocator_function) allocator_list;

/* Also fills in the plan's `allocator_code`, and warns of a heap that cannot be followed. */
void allocators_find(struct selection *selection, const struct program_text *text,
                     allocator_list *found);

/* NULL if none starts there. */
const struct allocator_function *allocators_at(const allocator_list *list, uint64_t start);

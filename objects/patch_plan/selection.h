/* Which of an object's functions the patterns of --calls ask for. */
#pragma once

#include "lib/base/intern.h"
#include "objects/patch_plan/bodies.h"
#include "objects/symbols.h"
#include "objects/tables/patch_plan.h"

/* What is known of the bodies that make up one function. */
struct family {
    bool has_whole, is_split, is_inlined;
};

struct selection {
    struct patch_plan *plan;
    const word_list *globs;
    struct symbols *symbols;
    bool takes_all; /* native functions */
    struct intern_table identities;
    VECTOR(struct family) families;
    VECTOR(char *) strings; /* that the plan borrows */
};

/* Whether the function is asked for. Notes the globs that match. */
bool selection_takes(const struct selection *selection, const struct trace_function *function);

/* Adds each body that is asked for to the plan's functions, and notes the globs that match. */
void selection_add_bodies(struct selection *selection, const body_list *bodies);

/* Notes which of them are inlined somewhere, and adds those that have no body to the plan. */
void selection_add_inlined(struct selection *selection);

/* Valid until the next call. */
const struct family *selection_family_at(struct selection *selection, uint64_t address);

/* Takes over a string, until the end. */
const char *selection_keep(struct selection *selection, char *text);

void selection_deinit(struct selection *selection);

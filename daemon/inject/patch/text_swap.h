/*
 * Changes code under running threads. Writing to it could show them half of an instruction, so a
 * copy is changed instead, and mremap puts that in the original's place at one stroke.
 *
 * The copy is another private mapping of the file, so only pages that differ from it take memory,
 * and undoing every edit gives them all back. It grows from the arena's seed, as mremap can clone a
 * mapping only by taking its changed pages away.
 */
#pragma once

#include "daemon/inject/patch/counters.h"
#include "daemon/inject/patch/undo_log.h"

/* Keeps a library from being unloaded just as its copy takes its place. Zeroed, it does nothing. */
struct loader_guard {
    struct counters *gates;   /* of the loader's patch */
    enum gate_bypass at_rest; /* how they are to be left */
    uint64_t state;           /* the address of the plan's `loader_state` */
};

bool loader_is_busy(const struct loader_guard *guard, const struct process_memory *memory);

struct text_swap {
    struct arena *arena;
    struct borrower *borrower;
    struct loader_guard guard;

    /* If not NULL: called with a thread held, just before and just after edits take effect. */
    bool (*admit)(struct text_swap *self, struct error *error);
    void (*conclude)(struct text_swap *self);
};

/*
 * The region's first page or, if a probe has changed that, another that is still the file's; or 0.
 * A seed serves from its own place in the file on.
 */
uint64_t text_swap_find_seed(const struct process_memory *memory, const struct mapped_file *region);
bool text_swap_plant_seed(const struct text_swap *swap, const struct mapped_file *region,
                          uint64_t page, struct error *error);

/* Whether the edit lies in the arena's object, within what its seed serves. */
bool text_swap_reaches(const struct text_swap *swap, const struct code_edit *edit);

/* Makes edits that it reaches: all those of one mapping at once. */
bool text_swap_apply(struct text_swap *swap, const edit_list *edits, struct error *error);

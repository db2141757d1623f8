/*
 * An arena is all that is mapped into a process for one object:
 *
 *     stubs, undo log, trailer | seed | private page | hooks' memory | counters and tables | bell
 *
 * All after the seed lies apart if a jump reaches no room for the whole.
 * The seed is an unchanged page of the object; see text_swap.h. An arena describes itself,
 * so it can be removed from a forked child, or after those who made it have died. A forged one only
 * makes a process change or unmap its own memory.
 */
#pragma once

#include "arch/stubs.h"
#include "daemon/inject/borrow/borrower.h"

/* Also the trailer, as it is stored. */
struct arena {
    char magic[16];
    uint64_t code, code_size, private_page, counters_size;
    uint64_t hooks_size;  /* 0 if it has neither their memory nor a bell */
    struct range scratch; /* a copy of the object's code that is being changed */
    uint64_t edit_count;
    struct code_edit witness; /* one that is in place for as long as any is */
    int64_t pool_owner;       /* the pid, if it is a pool of stubs; see stub_pool.h */
};

typedef VECTOR(struct arena) arena_list;

static inline uint64_t arena_seed(const struct arena *arena)
{
    return arena->code + arena->code_size;
}

static inline uint64_t arena_private_page(const struct arena *arena)
{
    return arena->private_page;
}

static inline uint64_t arena_hooks(const struct arena *arena)
{
    return arena_private_page(arena) + page_size();
}

static inline uint64_t arena_counters(const struct arena *arena)
{
    return arena_hooks(arena) + arena->hooks_size;
}

static inline uint64_t arena_bell(const struct arena *arena)
{
    return arena_counters(arena) + arena->counters_size;
}

static inline struct range arena_first_part(const struct arena *arena)
{
    return (struct range){arena->code, arena_seed(arena) + page_size(), 0};
}

static inline struct range arena_second_part(const struct arena *arena)
{
    return (struct range){arena->private_page,
                          arena_bell(arena) + (arena->hooks_size ? page_size() : 0), 0};
}

/*
 * Sets `code` to a place within a jump's reach of all of `near`. Maps the stubs and the
 * private page there, and reserves the rest.
 */
bool arena_place(struct arena *arena, struct range near, struct borrower *borrower,
                 struct error *error);

/* Whether `arena_place` would find room, by the mappings as they were last seen. */
bool arena_fits(struct arena arena, struct range near, const struct process_memory *memory);

bool arena_unmap(const struct arena *arena, struct borrower *borrower, struct error *error);

/* Only the copy that was being changed when a guardian died, if there is one. */
bool arena_unmap_scratch(const struct arena *arena, struct borrower *borrower, struct error *error);

/* Whether a thread has called out of a hook, and is yet to return into the arena. */
bool arena_awaits_return(const struct arena *arena, const struct process_memory *memory);

/* Writes the trailer. */
bool arena_store(struct arena *arena, const struct process_memory *memory, struct error *error);

/* Ascending. */
void arenas_find(const struct process_memory *memory, arena_list *found);

/* Whether the region maps the file that the arena is for. */
bool arena_serves(const struct arena *arena, const struct process_memory *memory,
                  const struct mapped_file *region);

enum arena_link {
    ARENA_CONNECTED, /* some code jumps into it */
    ARENA_IDLE,      /* no longer, or not yet; a thread may still be in it */
    ARENA_ORPHANED,  /* its object has been unloaded */
};

enum arena_link arena_link(const struct arena *arena, const struct process_memory *memory);

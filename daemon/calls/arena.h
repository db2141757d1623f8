/* An arena is the stubs and counters for up to MAX_STUBS functions of one loaded object. */
#pragma once

#include "daemon/calls/counters.h"
#include "daemon/calls/footprint.h"
#include "daemon/calls/stubs.h"

struct arena {
    struct object *object;
    uint64_t bias;
    VECTOR(const struct candidate *) candidates; /* one for each stub */
    const char **refusals;                       /* for each: why it is not patched, or NULL */
    bool has_gate;

    struct layout layout;
    struct stubs stubs;
    struct counters counters;
    struct footprint footprint;

    uint64_t installed, retired; /* when; 0 if not yet */
    uint64_t taken;              /* when its counts were last reported */
};

typedef VECTOR(struct arena *) arena_list;

/* What a process's state allows. */
struct conditions {
    bool callers;
    bool shadow_stack;
    uint64_t counter_budget; /* see `layout_plan` */
};

/* Retains the object. The caller adds the candidates, which must outlast the arena. */
struct arena *arena_create(struct object *object, uint64_t bias);
void arena_destroy(struct arena *arena);

/* Maps and fills its memory. No code leads there yet. */
bool arena_build(struct arena *arena, struct injector *injector, struct image *image,
                 const struct conditions *conditions, struct error *error);

/* Writes the jumps, and moves threads that stand among the displaced instructions. */
bool arena_connect(struct arena *arena, struct halt *halt, const struct image *image,
                   const struct resumptions *resumptions, const struct conditions *conditions,
                   struct error *error);

/* False if its object has been unloaded, even if it was then loaded again. */
bool arena_is_connected(const struct arena *arena, const struct image *image);

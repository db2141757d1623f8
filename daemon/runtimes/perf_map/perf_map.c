/* Any JIT that lists its functions in /tmp/perf-PID.map, and the frames of any generated code. */
#include "arch/runtimes.h"
#include "daemon/runtimes/perf_map/unlisted.h"
#include "daemon/runtimes/runtime.h"
#include "lib/base/clock.h"

enum {
    MAX_ANCESTORS = 8,
    MAX_UNLISTED_OBJECTS = 16,
};

/* The kernel gives a process's start to a clock tick. */
#define BIRTH_PRECISION (10 * MILLISECOND)

/* A forked child has the code that an ancestor had listed by some time. */
struct inheritance {
    struct listing *listing;
    uint64_t until;
};

struct perf_map {
    struct runtime runtime;
    struct listing *own;
    VECTOR(struct inheritance) ancestors; /* the nearest first */
    bool knows_ancestors;
    VECTOR(struct unlisted_code *) unlisted; /* one for each object of generated code */
};

static struct perf_map *perf_map_of(struct runtime *runtime)
{
    return CONTAINER_OF(runtime, struct perf_map, runtime);
}

static struct runtime *attach(struct process *process, const struct mapping *mapping,
                              struct object_data *file)
{
    struct perf_map *map = allocate(1, sizeof(*map));

    (void)process, (void)mapping, (void)file;
    return &map->runtime;
}

static void destroy(struct runtime *runtime)
{
    struct perf_map *map = perf_map_of(runtime);

    if (map->own->references > 1)
        listing_close(map->own);
    listing_release(map->own);
    vector_each (unlisted, &map->unlisted)
        code_release(&(*unlisted)->code);
    vector_deinit(&map->unlisted);
    vector_each (ancestor, &map->ancestors)
        listing_release(ancestor->listing);
    vector_deinit(&map->ancestors);
    free(map);
}

static void refresh(struct runtime *runtime, uint64_t now)
{
    struct perf_map *map = perf_map_of(runtime);

    if (!map->own)
        map->own = listing_create(runtime->process->pid, runtime->warnings);
    if (map->own->fd < 0)
        listing_set_root(map->own, runtime->process->root_fd);
    listing_read(map->own, now);
}

static void add_ancestor(struct perf_map *map, struct inheritance ancestor)
{
    if (map->ancestors.count == MAX_ANCESTORS || !ancestor.listing->code.count)
        return;
    listing_retain(ancestor.listing);
    vector_push(&map->ancestors, ancestor);
}

static void inherit(struct runtime *runtime, struct runtime *parent_runtime, uint64_t time)
{
    struct perf_map *map = perf_map_of(runtime), *parent = perf_map_of(parent_runtime);

    if (time > parent->own->read_at)
        refresh(parent_runtime, monotonic_now());
    add_ancestor(map, (struct inheritance){parent->own, parent->own->written_at});
    vector_each (ancestor, &parent->ancestors)
        add_ancestor(map, *ancestor);
    map->knows_ancestors = true;
}

/* For a fork that was not seen. Only a map that has not changed since says what was inherited. */
static void seek_parent(struct perf_map *map)
{
    const struct process *process = map->runtime.process;
    pid_t parent = forked_from(process->pid);

    map->knows_ancestors = true;
    if (!parent)
        return;

    struct listing *listing = listing_create(parent, map->runtime.warnings);
    listing_set_root(listing, process->root_fd);
    listing_close(listing);
    if (listing->written_at + wall_time_of(0) <= map->own->born + BIRTH_PRECISION)
        add_ancestor(map, (struct inheritance){listing, listing->written_at});
    listing_release(listing);
}

static void begin_walk(struct runtime *runtime, struct walk *walk)
{
    struct perf_map *map = perf_map_of(runtime);

    /* A child asks about the time of its fork. */
    if (map->own->references == 1 + map->unlisted.count && !listing_is_awaited(map->own))
        jit_map_advance(&map->own->code, walk->capture->time);
}

/* NULL if no map lists it. `is_python` is of the one that does. */
static struct code *listed_code(struct perf_map *map, const struct walk *walk, bool *is_python)
{
    uint64_t address = walk_address(walk), time = walk->capture->time;

    if (time > map->own->read_at)
        refresh(&map->runtime, monotonic_now());

    const struct placement *placed = jit_map_find(&map->own->code, address, time);
    *is_python = map->own->is_python;
    if (placed)
        return placed->code;
    if (!map->knows_ancestors)
        seek_parent(map);
    vector_each (ancestor, &map->ancestors) {
        placed = jit_map_find(&ancestor->listing->code, address, ancestor->until);
        *is_python = ancestor->listing->is_python;
        if (placed && placed->latest <= ancestor->until)
            return placed->code;
    }
    return NULL;
}

static struct frame unlisted_frame(struct perf_map *map, const struct walk *walk)
{
    struct object *object = walk->mapping->object;

    if (walk->process->needs_no_perf_map || !listing_is_awaited(map->own))
        return walk_object_frame(walk);
    vector_each (unlisted, &map->unlisted) {
        if ((*unlisted)->object == object)
            return (struct frame){&(*unlisted)->code, {walk_address(walk)}};
    }
    if (map->unlisted.count == MAX_UNLISTED_OBJECTS)
        return walk_object_frame(walk);

    struct unlisted_code *added = unlisted_code_create(map->own, object);
    vector_push(&map->unlisted, added);
    return (struct frame){&added->code, {walk_address(walk)}};
}

/* Whether the frame pointer is at a saved one and a return address, further up the stack. */
static bool has_linked_frame(const struct walk *walk)
{
    uint64_t fp = walk->registers.value[REGISTER_FP], link[2];

    return register_is_known(&walk->registers, REGISTER_FP) && fp % WORD_SIZE == 0 &&
           fp >= walk->registers.value[REGISTER_SP] &&
           capture_read(walk->capture, fp, link, sizeof(link)) &&
           address_space_find(&walk->process->space, link[1]);
}

/*
 * An interpreter such as HotSpot's pushes a return address and jumps, so no call comes before that
 * address. It is believed if it is in generated code, and a chain of frames goes on from there.
 */
static bool return_to_interpreter(struct walk *walk, struct rule rule)
{
    struct walk caller = *walk;

    rule.inferred = false;
    if (rule.kind != RULE_SIMPLE || !walk_follow(&caller, &rule) ||
        !is_generated_code(caller.mapping) || !has_linked_frame(&caller))
        return false;
    *walk = caller;
    return true;
}

static enum step leave_frame(struct walk *walk, bool is_python)
{
    struct rule rule = walk_rule(walk);

    /* CPython's trampolines are all alike, which helps once the process has ended. */
    if (is_python && !walk->exact && rule.kind == RULE_NONE) {
        rule = fixed_frame_rule(2 * WORD_SIZE, false);
        rule.inferred = true;
        return walk_follow(walk, &rule) ? STEP_MOVED : STEP_STUCK;
    }
    if (return_to_interpreter(walk, rule))
        return STEP_MOVED;

    enum step result = walk_native_frame(walk);
    walk->stack->count--;
    if (result == STEP_STUCK && has_linked_frame(walk) &&
        return_to_interpreter(walk, frame_pointer_rule))
        return STEP_MOVED;
    return result;
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    if (!is_generated_code(walk->mapping))
        return STEP_DECLINED;

    bool is_python;
    struct code *code = listed_code(perf_map_of(runtime), walk, &is_python);

    vector_push(walk->stack,
                code ? (struct frame){.code = code} : unlisted_frame(perf_map_of(runtime), walk));
    return leave_frame(walk, code && is_python);
}

const struct runtime_operations perf_map_runtime = {
    .attach = attach,
    .inherit = inherit,
    .refresh = refresh,
    .begin_walk = begin_walk,
    .step = step,
    .destroy = destroy,
};

/* Also runs in the target, with no library and no data. */
#include "arch/table_memory.h"

enum {
    BUCKET_SIZE = 4, /* a cache line */
    FIRST_LARGE_LEVEL = 3,
    LAST_LEVEL_PROBES = 256,
    STACK_ALIGNMENT_BITS = 4,
    THREAD_STACK_BITS = 20, /* threads' stacks are that far apart */
};

_Static_assert(sizeof(struct table_memory) <= TABLE_HEAD_SIZE, "the pending calls follow it");

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELAXED)
#define ADD(word, value) __atomic_fetch_add(&(word), value, __ATOMIC_RELAXED)

/* Of the threads that race to fill a word, one succeeds. The others get what it wrote. */
static uint64_t fill(uint64_t *word, uint64_t value)
{
    return __sync_val_compare_and_swap(word, 0, value);
}

static struct table_entry *entries_of(struct table_view view)
{
    return (void *)((char *)view.memory + level_offset(0, view.levels));
}

static uint64_t first_probe(uint64_t key, unsigned depth)
{
    return (key >> (3 + 5 * depth)) * BUCKET_SIZE;
}

/* The large levels that are in use would otherwise be waited for one after another. */
static void prefetch(struct table_view view, uint64_t key)
{
    uint64_t used = LOAD(view.memory->entries) + LOAD(view.memory->counts.fresh_results);

    for (unsigned depth = FIRST_LARGE_LEVEL; depth < view.levels && level_size(depth - 1) < used;
         depth++)
        __builtin_prefetch((char *)view.memory + level_offset(depth, view.levels) +
                           (first_probe(key, depth) & (level_size(depth) - 1)) *
                               sizeof(struct table_entry));
}

/* Adds it only if `added` is given. Nothing is ever removed, so a gap ends the search. */
static struct table_entry *find(struct table_view view, uint64_t hash, bool *added)
{
    struct table_entry *level = entries_of(view);
    uint64_t key = hash | KEY_FLAGS;

    for (unsigned depth = 0; depth < view.levels; level += level_size(depth++)) {
        uint64_t first = first_probe(key, depth);
        unsigned probes = depth + 1 == view.levels ? LAST_LEVEL_PROBES : BUCKET_SIZE;

        for (unsigned i = 0; i < probes; i++) {
            struct table_entry *entry = &level[(first + i) & (level_size(depth) - 1)];
            uint64_t held = LOAD(entry->key);

            if (!held && !added)
                return 0;
            if (!held)
                *added = !(held = fill(&entry->key, key));
            if (!held || held == key)
                return entry;
        }
    }
    return 0;
}

/* Returns the last step's entry, or NULL if there is no room. */
static struct table_entry *add_steps(struct table_view view, const uint64_t *hashes,
                                     unsigned step_count, bool *added)
{
    struct table_memory *memory = view.memory;
    struct table_entry *entry = 0;

    if (LOAD(memory->entries) + step_count > table_capacity(view.levels))
        return 0;
    for (unsigned step = 0; step < step_count; step++) {
        *added = false;
        if (!(entry = find(view, hashes[step], added)))
            break;
        if (*added) {
            ADD(memory->counts.fresh[step], 1);
            ADD(memory->entries, 1);
        }
    }
    return entry;
}

static uint64_t thread_hash(uint64_t place)
{
    return (place >> THREAD_STACK_BITS) * 0x9e3779b97f4a7c15;
}

/* The calls of one recursion get neighbouring slots. */
static struct pending_call *pending_at(struct table_view view, uint64_t place)
{
    struct pending_call *all = (void *)((char *)view.memory + TABLE_HEAD_SIZE);

    return &all[((place >> STACK_ALIGNMENT_BITS) + (thread_hash(place) >> 32)) &
                (pending_size(view.levels) - 1)];
}

/* The time of the thread's finished calls. */
static uint64_t *lane_time(struct table_view view, uint64_t place)
{
    return &view.memory->lane_times[thread_hash(place) >> (64 - TIME_LANE_BITS)];
}

/* Returns what its pending call keeps. */
static uint64_t look_up(struct table_view view, const uint64_t *hashes, unsigned step_count)
{
    uint64_t hash = hashes[step_count - 1];
    bool added = false;

    prefetch(view, hash);

    uint64_t index = ADD(view.memory->counts.lookups, 1);
    struct table_entry *entry = find(view, hash, 0) ?: add_steps(view, hashes, step_count, &added);
    uint64_t is_old = entry && !added;

    if (!entry)
        ADD(view.memory->counts.unplaced, 1);
    STORE(table_log(view)[index & (log_size(view.levels) - 1)],
          (hash & ~(uint64_t)KEY_FLAGS) | is_old | log_lap(index, view.levels));
    return (entry ? (char *)entry - (char *)view.memory : 0) | KEY_LAP | is_old;
}

void table_enter(struct table_view view, struct table_call call, const uint64_t *hashes,
                 unsigned step_count)
{
    uint64_t key = step_count ? look_up(view, hashes, step_count) : 0;
    struct pending_call *pending = pending_at(view, call.place);

    if (!step_count)
        ADD(view.memory->counts.unread, 1);
    if (!call.place)
        return;
    STORE(pending->key, key);
    STORE(pending->check, key ^ call.place);
    STORE(pending->lane_time, LOAD(*lane_time(view, call.place)));
    STORE(pending->began, *call.clock);
}

/* The clock is coarse, so most short calls take none, and a few take a whole tick. */
static void add_time(struct table_view view, uint64_t place, const struct pending_call *pending,
                     uint64_t now)
{
    struct table_counts *counts = &view.memory->counts;
    uint64_t *lane = lane_time(view, place);
    uint64_t counted = pending->began + LOAD(*lane) - pending->lane_time;

    if (now <= counted)
        return;
    ADD(*lane, now - counted);
    ADD(*(pending->key & KEY_IS_OLD ? &counts->old_time : &counts->new_time), now - counted);
}

/* NULL for a call whose key had no room. */
static struct table_entry *entry_of(struct table_view view, const struct pending_call *pending)
{
    uint64_t offset = pending->key & -sizeof(struct table_entry);

    return offset && offset < table_memory_size(view.levels)
               ? (void *)((char *)view.memory + offset)
               : 0;
}

static bool add_result(struct table_view view, struct table_entry *entry, uint64_t result)
{
    struct table_counts *counts = &view.memory->counts;
    bool added = false;

    if (entry && LOAD(entry->result) == (result | 1))
        return true;
    prefetch(view, result);
    if (!find(view, result, LOAD(counts->fresh_results) < table_capacity(view.levels) ? &added : 0))
        return false;
    if (added)
        ADD(counts->fresh_results, 1);

    uint64_t earlier = entry ? fill(&entry->result, result | 1) : 0;
    if (!earlier)
        ADD(counts->first_results, 1);
    else if (earlier != (result | 1))
        ADD(counts->conflicts, 1);
    return true;
}

void table_leave(struct table_view view, struct table_call call, enum result_state state,
                 uint64_t result)
{
    uint64_t now = *call.clock;
    struct pending_call *slot = pending_at(view, call.place);
    struct pending_call pending = {LOAD(slot->key), LOAD(slot->check), LOAD(slot->began),
                                   LOAD(slot->lane_time)};

    if (!call.place || !pending.key || pending.check != (pending.key ^ call.place))
        return;
    STORE(slot->key, 0);
    ADD(view.memory->counts.exits, 1);
    add_time(view, call.place, &pending, now);
    if (state == RESULT_UNREAD ||
        (state == RESULT_READ && !add_result(view, entry_of(view, &pending), result)))
        ADD(view.memory->counts.lost_results, 1);
}

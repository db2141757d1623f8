/*
 * One table of one process, in memory that it shares with the guardian. Either may look a call up,
 * with no lock. It holds hashes and counts, and no pointer or size, as neither trusts the other.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/table_recipe.h"

enum {
    MAX_TABLE_LEVELS = 7,
    TIME_LANE_BITS = 8,
};

/* Each only grows. */
struct table_counts {
    uint64_t lookups, exits;
    uint64_t unplaced, unread;
    uint64_t fresh[MAX_TABLE_STEPS];
    uint64_t lost_results; /* not read, or with no room */
    uint64_t fresh_results;
    uint64_t first_results; /* which had no earlier one of their key to be compared with */
    uint64_t conflicts;
    uint64_t old_time, new_time; /* in the calls, less that in their recursive ones */
};

/* A call that has not returned. `check` shows a slot that two threads wrote at once. */
struct pending_call {
    uint64_t key; /* the offset of its entry, and flags */
    uint64_t check;
    uint64_t began, lane_time;
};

struct table_entry {
    uint64_t key, result;
};

/*
 * The pending calls, the log and the levels of entries follow. Each level is four times the last,
 * and a key goes into the first that has room, so pages are touched as the table fills.
 */
struct table_memory {
    uint64_t token; /* tells the guardian whose a message from BPF is */
    uint64_t clock; /* which the guardian keeps going */
    uint64_t padding[6];
    struct table_counts counts;
    uint64_t entries;
    uint64_t lane_times[1 << TIME_LANE_BITS];
};

/* The low bits of a key. The log holds the latest keys, from which bounded caches are replayed. */
enum {
    KEY_IS_OLD = 1,
    KEY_LAP = 6, /* in the log: never 0, and different from that of the word's last writing */
    KEY_FLAGS = KEY_IS_OLD | KEY_LAP,
};

struct table_view {
    struct table_memory *memory;
    unsigned levels;
};

static inline uint64_t level_size(unsigned level)
{
    return UINT64_C(512) << 2 * level;
}

/* Of keys, all steps together; and as many results. */
static inline uint64_t table_capacity(unsigned levels)
{
    return level_size(levels - 1) / 2;
}

static inline uint64_t pending_size(unsigned levels)
{
    return table_capacity(levels) < 1 << 14 ? table_capacity(levels) : 1 << 14;
}

static inline uint64_t log_size(unsigned levels)
{
    return table_capacity(levels) < 1 << 18 ? table_capacity(levels) : 1 << 18;
}

static inline uint64_t log_lap(uint64_t index, unsigned levels)
{
    return (index >> __builtin_ctzll(log_size(levels)) & 1) ? 4 : 2;
}

enum {
    TABLE_HEAD_SIZE = 4096
};

static inline uint64_t log_offset(unsigned levels)
{
    return TABLE_HEAD_SIZE + pending_size(levels) * sizeof(struct pending_call);
}

static inline uint64_t level_offset(unsigned level, unsigned levels)
{
    return log_offset(levels) + log_size(levels) * sizeof(uint64_t) +
           (level_size(level) - level_size(0)) / 3 * sizeof(struct table_entry);
}

static inline uint64_t table_memory_size(unsigned levels)
{
    return level_offset(levels, levels);
}

static inline uint64_t *table_log(struct table_view view)
{
    return (uint64_t *)((char *)view.memory + log_offset(view.levels));
}

/* A call is known by its `place` on the stack, which is 0 if its exit is not to be looked for. */
struct table_call {
    uint64_t place;
    const volatile uint64_t *clock;
};

/* With no steps, the arguments could not be read. */
void table_enter(struct table_view view, struct table_call call, const uint64_t *hashes,
                 unsigned step_count);

enum result_state {
    RESULT_NOT_WANTED,
    RESULT_READ,
    RESULT_UNREAD,
};

void table_leave(struct table_view view, struct table_call call, enum result_state state,
                 uint64_t result);

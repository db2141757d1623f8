#include "daemon/inject/tables/replay.h"

#include <sys/param.h>

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)

void replay_deinit(struct replay *replay)
{
    for (int i = 0; i < TRACE_CACHE_COUNT; i++)
        lru_deinit(&replay->caches[i]);
}

uint64_t replay_backlog(const struct replay *replay, struct table_view view)
{
    uint64_t end = LOAD(view.memory->counts.lookups);

    return end - MIN(end, replay->next);
}

/* Less those that are not written yet, or written over. It is copied first, as that is quick. */
static size_t copy_log(struct table_view view, uint64_t start, uint64_t end, uint64_t *keys)
{
    size_t count = 0;

    for (uint64_t index = start; index < end; index++) {
        keys[count] = LOAD(table_log(view)[index & (log_size(view.levels) - 1)]);
        count += (keys[count] & KEY_LAP) == log_lap(index, view.levels);
    }
    return count;
}

void replay_catch_up(struct replay *replay, struct table_view view, unsigned step_count)
{
    uint64_t backlog = replay_backlog(replay, view), end = replay->next + backlog;
    uint64_t kept = MIN(backlog, log_size(view.levels));
    uint64_t distinct = LOAD(view.memory->counts.fresh[step_count - 1]);
    AUTO_FREE uint64_t *keys = allocate(kept + 1, sizeof(*keys));
    size_t count = copy_log(view, end - kept, end, keys);

    if (!count)
        return;
    for (int i = 0; i < TRACE_CACHE_COUNT; i++) {
        struct lru *cache = &replay->caches[i];
        uint64_t hits = 0;

        /* One that has room for every key also has those that the replay has missed. */
        cache->size = trace_cache_size(i);
        for (const uint64_t *key = keys; key < keys + count; key++)
            hits += lru_use(cache, *key | KEY_FLAGS) ||
                    (distinct <= cache->size && (*key & KEY_IS_OLD));
        replay->figures.hits[i] += (unsigned __int128)hits * backlog / count;
    }
    replay->figures.replayed += count;
    replay->figures.covered += backlog;
    replay->next = end;
}

#include "daemon/unwind/rule_cache.h"

#include "daemon/unwind/live_code.h"
#include "lib/base/units.h"

/* Nothing else removes the rules of objects that are gone. */
#define CACHE_LIFETIME (60 * SECOND)

/* A JIT reuses its memory, and nothing tells when. */
#define GENERATED_RULE_LIFETIME SECOND

struct place {
    uint64_t pc;
    uint64_t source : 62; /* an object's serial, or a pid */
    uint64_t is_generated : 1;
    uint64_t exact : 1;
};

struct cached_rule {
    struct rule rule;
    uint64_t expires; /* of generated code only */
};

void rule_cache_deinit(struct rule_cache *cache)
{
    memo_deinit(&cache->rules);
}

void rule_cache_trim(struct rule_cache *cache, uint64_t now)
{
    if (now < cache->emptied_at + CACHE_LIFETIME)
        return;
    memo_clear(&cache->rules);
    cache->emptied_at = now;
}

/* For code with no file. The process may be gone by now: then what was last known holds. */
static struct rule find_generated(struct rule_cache *cache, const struct process *process,
                                  uint64_t pc, bool exact, uint64_t now)
{
    bool is_new;
    struct place place = {pc, process->pid, true, exact};
    struct cached_rule *cached = memo_at(&cache->rules, &place, &is_new);

    if (is_new || now >= cached->expires) {
        struct live_code live = live_code_of(process_memory(process));
        struct rule rule = machine_code_rule(&live.code, pc, exact);

        if (live.was_read)
            cached->rule = rule;
        else if (is_new)
            cached->rule.returnable = true;
        cached->expires = now + GENERATED_RULE_LIFETIME;
    }
    return cached->rule;
}

struct rule rule_cache_find(struct rule_cache *cache, const struct process *process,
                            const struct mapping *mapping, uint64_t pc, bool exact, uint64_t now)
{
    struct machine_code *code = object_machine_code(mapping->object);

    if (!code)
        return find_generated(cache, process, pc, exact, now);

    uint64_t *serial = &mapping->object->rule_serial;
    if (!*serial)
        *serial = ++cache->last_serial;

    bool is_new;
    struct place place = {pc - mapping->bias, *serial, false, exact};
    struct cached_rule *cached = memo_at(&cache->rules, &place, &is_new);

    if (is_new)
        cached->rule = machine_code_rule(code, place.pc, exact);
    return cached->rule;
}

/* Remembers each address's rule, for all objects and processes, in bounded memory. */
#pragma once

#include "daemon/process/process.h"
#include "daemon/unwind/rule.h"
#include "lib/base/memo.h"

/* Zeroed, it is empty. */
struct rule_cache {
    MEMO(struct cached_rule) rules;
    uint64_t last_serial;
    uint64_t emptied_at;
};

void rule_cache_deinit(struct rule_cache *cache);

/* Forgets old rules now and then. */
void rule_cache_trim(struct rule_cache *cache, uint64_t now);

/* The rule for a frame at `pc`, in `mapping` of `process`. See `machine_code_rule`. */
struct rule rule_cache_find(struct rule_cache *cache, const struct process *process,
                            const struct mapping *mapping, uint64_t pc, bool exact, uint64_t now);

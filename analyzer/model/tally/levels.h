/*
 * What each recording holds of a level, by thread and stack. A trace states its level anew in each
 * file and after each reset, so only what a recording said since it last restarted counts.
 */
#pragma once

#include "analyzer/model/weight.h"
#include "lib/base/intern.h"

struct holder {
    uint32_t recording, thread, stack;
};

struct holding {
    struct holder holder;
    uint64_t restarts; /* of its recording, when it last changed */
    struct weight taken, released;
};

struct levels {
    struct intern_table recording_ids, holding_ids;
    VECTOR(uint64_t) restarts; /* by recording */
    VECTOR(struct holding) holdings;
};

void levels_deinit(struct levels *levels);

/* Forgets what a recording held. Returns its number, for a holder. */
uint32_t levels_restart(struct levels *levels, uint64_t recording_id);

void levels_add(struct levels *levels, struct holder holder, const struct weight *weight,
                bool released);

/* What is held now. */
struct weight holding_weight(const struct levels *levels, const struct holding *holding);

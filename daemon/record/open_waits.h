/* Waits that have begun and not ended. Their time is recorded as it passes, and at their end. */
#pragma once

#include "daemon/record/recorder.h"
#include "lib/base/id_map.h"

struct open_waits {
    struct recorder *recorder;
    struct id_map by_tid;
};

void open_waits_deinit(struct open_waits *waits);

/* The sample's weight is how many short waits this one stands for. Copies the stack. */
void open_waits_begin(struct open_waits *waits, const struct recorded_sample *sample,
                      const frames *stack);
void open_waits_end(struct open_waits *waits, pid_t tid, uint64_t time);

/* For a thread seen running although its wait's end was lost: charges nothing more. */
void open_waits_abandon(struct open_waits *waits, pid_t tid);

/* Records every open wait up to `time`. */
void open_waits_charge(struct open_waits *waits, uint64_t time);

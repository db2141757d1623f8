/*
 * Turns the beginnings and ends of waits into samples; bpf/waits.h explains the method. A wait's
 * time is recorded as it passes, so that one which never ends is there too.
 */
#pragma once

#include "daemon/output/recorder.h"
#include "lib/base/id_map.h"

struct waits {
    struct recorder *recorder;
    struct id_map open;   /* by tid */
    struct id_map latest; /* by place, within a thread and within a process */
};

void waits_deinit(struct waits *waits);

/* Copies the stack. */
void waits_begin(struct waits *waits, const struct recorded_sample *sample, uint32_t place,
                 const frames *stack);

/* `others` is the time of the short waits that this one stands for. */
void waits_end(struct waits *waits, pid_t tid, uint64_t time, uint64_t others);

/* Charges the sample's weight to the latest stack at that place. */
void waits_add_tail(struct waits *waits, const struct recorded_sample *sample, uint32_t place);

/* For a thread seen running although its wait's end was lost: charges nothing more. */
void waits_abandon(struct waits *waits, pid_t tid);

/* Records every open wait up to `time`, and forgets places that have gone quiet. */
void waits_settle(struct waits *waits, uint64_t time);

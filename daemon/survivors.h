/* Followed processes that outlive the given ones, as a server does when it daemonises. */
#pragma once

#include "daemon/process/tracker.h"

/* Zeroed at first. */
struct survivors {
    uint64_t first_asked, last_seen;
    bool announced;
};

/* Once the target has ended: whether a run with --duration has anything left to record. */
bool survivors_remain(struct survivors *survivors, const struct tracker *tracker, uint64_t now);

/* Says which there are, and how to attach to them. False if there is none. */
bool survivors_print(const struct tracker *tracker);

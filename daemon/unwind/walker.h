/* Turns a capture into frames, through native code and any runtime's. The draining thread's. */
#pragma once

#include "daemon/core/capture.h"
#include "daemon/process/process.h"

struct walker;

enum walk_end {
    WALK_WHOLE,     /* reached a true outermost frame */
    WALK_TRUNCATED, /* could go no further */
    WALK_CUT,       /* ran off a region that --max-stack had cut */
    WALK_OVERRAN,   /* ran off the window of a stack whose top is not known */
};

struct walker *walker_create(void);
void walker_destroy(struct walker *walker);

/*
 * Appends at least one frame, innermost first, and leaves the [truncated] root to the caller. The
 * frames' code stays alive until the next call that concerns this process.
 */
enum walk_end walker_walk(struct walker *walker, struct process *process,
                          const struct capture *capture, frames *stack);

/* Of all rule caches so far, closed ones too. */
struct intern_statistics walker_rule_statistics(const struct walker *walker);

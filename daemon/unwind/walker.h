/* Turns a capture into frames, through native code and any runtime's. The draining thread's. */
#pragma once

#include "daemon/process/process.h"
#include "daemon/unwind/capture.h"

struct walker;
struct recorder;

enum walk_end {
    WALK_WHOLE,     /* reached a true outermost frame */
    WALK_TRUNCATED, /* could go no further */
    WALK_CUT,       /* ran off a region that --max-stack had cut */
};

/* Warnings go to `recorder_warn`. */
struct walker *walker_create(struct recorder *recorder);
void walker_destroy(struct walker *walker);

/*
 * Appends at least one frame, innermost first, and leaves the [truncated] root to the caller. The
 * frames' code stays alive until the next call that concerns this process.
 */
enum walk_end walker_walk(struct walker *walker, struct process *process,
                          const struct capture *capture, frames *stack);

/* For each mapping, once it is in `process->space`; also for those that a child inherits. */
void walker_notice_mapping(struct walker *walker, struct process *process,
                           const struct mapping *mapping);

/* At attach, and about ten times a second for each live process that has `runtimes`. */
void walker_refresh(struct walker *walker, struct process *process, uint64_t now);

/* At exec and after exit: frees `process->runtimes`. */
void walker_forget(struct walker *walker, struct process *process);

/* Of all rule caches so far, closed ones too. */
struct intern_statistics walker_rule_statistics(const struct walker *walker);

/* Takes a source's events: keeps processes up to date, unwinds samples and hands them on. */
#pragma once

#include "daemon/backlog.h"
#include "daemon/events/allocations.h"
#include "daemon/events/waits.h"
#include "daemon/instruments/instruments.h"
#include "daemon/process/tracker.h"
#include "daemon/source/source.h"
#include "daemon/unwind/walker.h"

struct collector {
    struct event_sink sink;
    struct process_observer observer;
    struct source *source;
    struct recorder *recorder;
    struct instruments *instruments;
    struct command_lines *command_lines; /* NULL unless its user sets it */

    struct backlog backlog;
    struct chore chore; /* fills the backlog while a helper is waited for */
    uint64_t chore_due;
    struct tracker tracker;
    struct walker *walker;
    struct code *kernel;
    struct waits waits;
    struct allocations allocations;
    uint64_t now; /* the time of the latest event */
    uint64_t code_moved_at;
    frames stack;
};

/* Borrows its arguments. */
void collector_init(struct collector *collector, struct source *source, struct recorder *recorder,
                    struct instruments *instruments);
void collector_deinit(struct collector *collector);

/* Handles what the source has, and returns the time up to which that is complete. */
uint64_t collector_drain(struct collector *collector);

/* Lets runtimes look at their processes. */
void collector_refresh(struct collector *collector, uint64_t now);

/* Records open waits up to `now`, and frees what has ended. */
void collector_settle(struct collector *collector, uint64_t now);

/*
 * Events wait here, as copies, between the source and their handling. So the source's rings can
 * be emptied again in the middle of an event, while that waits for a helper's tables.
 */
#pragma once

#include "daemon/core/event.h"
#include "lib/base/bytes.h"

struct backlog {
    struct event_sink sink; /* adds an event */
    byte_vector filling;
};

void backlog_init(struct backlog *backlog);
void backlog_deinit(struct backlog *backlog);

/* If so, leave further events in the rings, where the kernel counts any that are lost. */
bool backlog_is_full(const struct backlog *backlog);

/* Passes on the events so far, in order. Those that are added meanwhile stay for the next time. */
void backlog_release(struct backlog *backlog, struct event_sink *sink);

/*
 * Keeps the followed processes, their threads and their mappings up to date with a source's events.
 * A process that the events do not explain is read from /proc, and is then known from that moment.
 */
#pragma once

#include "daemon/process/object_store.h"
#include "lib/base/id_map.h"

/* Told of each change to a process's image. */
struct process_observer {
    void (*notice_mapping)(struct process_observer *self, struct process *process,
                           const struct mapping *mapping, bool inherited);
    void (*forget)(struct process_observer *self, struct process *process);
};

struct thread {
    pid_t pid, tid;
    char name[TASK_NAME_SIZE];
    uint64_t ended; /* or 0 */
};

struct tracker {
    struct id_map processes, threads;
    struct object_store objects;
    struct process_observer *observer;
    uint64_t blind_until;
    uint64_t census_due;
};

/* The `known_since` of a launched command until its exec. */
#define AWAITING_EXEC UINT64_MAX

void tracker_init(struct tracker *tracker, struct process_observer *observer,
                  const struct helpers *helpers);
void tracker_deinit(struct tracker *tracker);

/* Reads a process afresh. False, with the cause in errno, if its mappings could not be read. */
bool tracker_adopt(struct tracker *tracker, pid_t pid);

/* Enters the daemon's own child, which has yet to exec. */
void tracker_expect(struct tracker *tracker, pid_t pid);

/* Both look in /proc for one that is new to them, and never return NULL. */
struct process *tracker_process(struct tracker *tracker, pid_t pid);
struct thread *tracker_thread(struct tracker *tracker, struct process *process, pid_t tid);

/* Ignores events that are not about processes. */
void tracker_apply(struct tracker *tracker, const struct event *event);

/* Frees what ended a while before `now`. */
void tracker_tidy(struct tracker *tracker, uint64_t now);

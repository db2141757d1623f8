/*
 * Makes system calls in a process whose threads are all halted, by borrowing one of them. The
 * thread runs a few instructions that lie in the unused end of some code page, and that restore its
 * registers by themselves if the daemon dies.
 */
#pragma once

#include "daemon/calls/halt.h"
#include "daemon/calls/image.h"

enum {
    CAVE_SIZE = 128,
    SYSTEM_CALL_ARGUMENTS = 6,
};

struct injector {
    struct halt *halt;
    const struct image *image;
    struct halted_thread *thread;
    uint64_t cave;
    uint64_t name; /* of a string in the target that names the daemon's memory */
    bool diverted; /* the thread is in the cave */
    uint8_t original[CAVE_SIZE];
};

struct system_call {
    const char *name;
    long number;
    uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
};

#define SYSTEM_CALL(name, ...) (&(struct system_call){#name, SYS_##name, {__VA_ARGS__}})

/* Whether `pc`, which is in the mapping, is where a borrowed thread would run. */
bool injector_runs_at(const struct mapping *mapping, uint64_t pc);

bool injector_open(struct injector *injector, struct halt *halt, const struct image *image,
                   struct error *error);

/* `result` may be NULL. The thread may take signals first, which moves it into their handlers. */
bool inject(struct injector *injector, const struct system_call *call, uint64_t *result,
            struct error *error);

/* Gives the thread back, so that its registers in the halt are its own again. */
bool injector_pause(struct injector *injector, struct error *error);

/* Also after `injector_open` has failed. */
void injector_close(struct injector *injector);

/*
 * What is known of one build of the emulator. From OTP 29 on, a stripped one has no symbols at all,
 * so what a symbol would have said is then sought in its variables, or seen in its stacks.
 */
#pragma once

#include "daemon/runtimes/file_tables.h"

enum beam_native_role {
    NATIVE_PLAIN,
    NATIVE_COLLECTOR,
    NATIVE_SCHEDULER,
    NATIVE_DIRTY_LOOP,
};

/* Addresses are in the file's terms. */
struct beam_emulator {
    struct object_data data;
    bool has_symbols;
    uint64_t thread_local_size;

    /* Where each variable is: exactly, or somewhere among many. */
    struct range descriptor, schedulers, run_queues, sleeping_process, atoms, bifs;

    range_list special_functions; /* each owned by its role */
    range_list functions;         /* all of them */
    bool has_collector;
};

bool beam_emulator_recognise(struct object *object);
struct object_data *beam_emulator_open(struct object *object);

enum beam_native_role beam_emulator_role_at(const struct beam_emulator *emulator, uint64_t address);

/* Tells of an address two calls below where JIT code asked for a collection. */
void beam_emulator_suspect_collector(struct beam_emulator *emulator, uint64_t address);

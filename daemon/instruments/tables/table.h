/*
 * One --table: a function, and the processes in which it is probed. The first object that has the
 * function settles which one is meant; another object counts only if it has it in the same module.
 */
#pragma once

#include "daemon/instruments/instrument.h"
#include "daemon/instruments/tables/table_statistics.h"
#include "daemon/instruments/tables/trie.h"

struct table {
    struct table_request request;
    const struct instrument_options *options;
    struct recorder *recorder;
    struct trie *trie;
    char *name; /* "calls.c:cost/2"; NULL until the function is found */

    struct intern_table searched;  /* files */
    VECTOR(uint32_t) site_numbers; /* for each of them: 1 + its index in `sites`, or 0 */
    VECTOR(struct probe_site) sites;
    VECTOR(struct probe) probes;
    uint32_t last_serial;
};

/* Deinitialise it even after a failure. */
bool table_init(struct table *table, const char *text, const struct instrument_options *options,
                struct recorder *recorder, struct error *error);
void table_deinit(struct table *table);

/* Before any probe. */
bool table_load(struct table *table, struct error *error);

enum probe_timing {
    PROBE_BEFORE_EXEC,
    PROBE_AT_START,
    PROBE_LATE, /* the code may have run already, which the trace will say */
};

/* An object that a process has mapped, or may map. */
struct candidate {
    pid_t pid;
    struct object *object;
    bool is_program;
    enum probe_timing timing;
    const struct address_space *space; /* NULL if it is not known yet */
};

/* Probes the function in the process, if the object has it. */
bool table_probe(struct table *table, struct candidate candidate, struct error *error);

/* A probe ends with the thread that it was set through, so it is set again through another. */
void table_notice_thread_exit(struct table *table, pid_t pid, pid_t tid);

void table_notice_process_end(struct table *table, pid_t pid);
void table_remove_probes(struct table *table);

/* Does nothing until the function is found. */
bool table_record(const struct table *table, struct table_statistics *statistics, uint64_t now,
                  struct error *error);

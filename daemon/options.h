/* The command line of kiri-sampled. */
#pragma once

#include "daemon/process/process.h"

#define DEFAULT_TRACE "kiri.trace"

enum target_kind {
    TARGET_PIDS,
    TARGET_COMMAND,
    TARGET_CGROUP,
    TARGET_ALL,
};

typedef VECTOR(const char *) word_list;

struct options {
    enum target_kind target;
    pid_list pids;
    char **command;
    const char *cgroup;

    const char *output;
    uint64_t frequency;
    uint64_t duration; /* nanoseconds; 0: until the target ends */
    uint64_t max_stack;
    bool wall;

    bool calls, callers;  /* --callers implies --calls */
    word_list call_globs; /* empty: the main executable's functions */
    word_list tables;     /* each --table's argument */

    uint64_t rotate; /* nanoseconds; 0: one file */
    uint64_t keep;   /* bytes; 0: no limit */
    const char *on_rotate;
};

/* Ends the program after --help, --version or misuse. */
void options_parse(struct options *options, int argc, char **argv);
void options_deinit(struct options *options);

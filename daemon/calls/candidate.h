/* A body of code that was asked for, and what can be done with it. */
#pragma once

#include "daemon/calls/site.h"
#include "lib/base/vector.h"

/* A place where a thread waits for the daemon, so that new code is patched before it runs. */
enum gate {
    GATE_NONE,
    GATE_LOADER, /* the dynamic loader's list of objects changes */
    GATE_EXEC,
    GATE_COUNT,
};

struct candidate {
    uint64_t start, end; /* in the file's terms */
    const char *refusal; /* NULL if `site` may be patched */
    bool counted;        /* otherwise it is only a gate */
    bool inlined;
    enum gate gate;
    struct site site;
};

/* Ascending. */
typedef VECTOR(struct candidate) candidate_list;

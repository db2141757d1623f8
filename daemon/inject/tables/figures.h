/* What a table has gained in one process, as the guardian tells the daemon. */
#pragma once

#include "arch/table_memory.h"
#include "lib/base/vector.h"
#include "lib/trace/records.h"

/* Nothing but 64-bit counts. */
struct table_figures {
    struct table_counts counts;
    struct trace_caches caches;
};

enum {
    TABLE_FIGURE_COUNT = sizeof(struct table_figures) / sizeof(uint64_t)
};

union figure_words {
    struct table_figures named;
    uint64_t words[TABLE_FIGURE_COUNT];
};

struct table_gain {
    uint64_t table; /* which --table */
    uint64_t capacity;
    union figure_words figures;
};

typedef VECTOR(struct table_gain) table_gain_list;

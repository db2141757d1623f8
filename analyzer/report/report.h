/* A report writes a profile in one format. A new one is a file, and a row in report.c. */
#pragma once

#include <stdio.h>

#include "analyzer/model/views/gate.h"
#include "lib/base/error.h"

enum report_trait {
    /* What its profile must hold. */
    REPORT_LINES = 1 << 0,          /* nodes with a file, a line and `inlined` */
    REPORT_THREADS = 1 << 1,        /* stacks by thread */
    REPORT_TIMELINE = 1 << 2,       /* threads, and a timeline of at most 400 buckets */
    REPORT_SECONDS = 1 << 3,        /* threads, and a timeline in whole seconds */
    REPORT_REAL_FUNCTIONS = 1 << 4, /* no inline frames, unless --inline is given */
    REPORT_CALLS = 1 << 5,          /* call counts, or it is refused */
    REPORT_CHARGES = 1 << 14,       /* what each function of mine is responsible for */
    REPORT_SHORT_NAMES = 1 << 15,   /* names for people, unless --full-names is given */
    REPORT_WAITS = 1 << 16,
    REPORT_STALLS = 1 << 17,
    REPORT_MEMORY = 1 << 18,  /* beside time, the profiles of --alloc */
    REPORT_METRICS = 1 << 19, /* beside its own, those of all other metrics */

    /* What it does by itself. */
    REPORT_COMPARES = 1 << 6, /* takes --base */
    REPORT_LIMITS = 1 << 7,   /* applies --limit; else stacks past the limit become [other] */
    REPORT_WARNS = 1 << 8,    /* prints the warnings for a person; else they go to standard error */
    REPORT_BINARY = 1 << 9,   /* is refused on a terminal */
};

typedef VECTOR(struct profile) profile_list;

struct report_request {
    const struct profile *profile;       /* may have no samples */
    const struct comparison *comparison; /* NULL without --base */
    const struct gate *gate;             /* NULL without --fail-over */
    profile_list companions;             /* of other metrics, where the inputs can be read again */
    enum sort_key sort;
    size_t limit;   /* most rows: 0 for the report's own default, SIZE_MAX for all */
    unsigned width; /* columns of the terminal; 0 if the output is not one */
    bool colour;
    string_list source_roots; /* borrowed */
};

/* How many of `available` rows to show. */
size_t rows_to_show(const struct report_request *request, size_t available, size_t by_default);

/* The report's own profile or a companion; NULL if it has none of that metric. */
const struct profile *profile_of_metric(const struct report_request *request, const char *name);

struct report {
    const char *name;
    const char *purpose; /* for --help, in at most 60 characters */
    unsigned traits;

    /* The caller checks `out` for write errors, and discards the output after a failure. */
    bool (*write)(const struct report_request *request, FILE *out, struct error *error);
};

extern const struct report top_report, eprof_report, fprof_report, cprof_report, tree_report,
    callers_report, lines_report, source_report, tables_report, waits_report, stalls_report,
    folded_report, json_report, rows_report, flamegraph_report, html_report, pprof_report,
    speedscope_report, callgrind_report;

/* In any letter case; NULL if there is none. */
const struct report *report_find(const char *name);

/* The reports in the order of --help, then NULL. */
const struct report *report_at(size_t index);

/* What the instrument knows, and how the guardian's news keeps that up to date. */
#pragma once

#include "daemon/instruments/calls/entries.h"
#include "daemon/instruments/calls/process_view.h"
#include "daemon/instruments/tables/tables.h"

struct calls {
    struct instrument instrument;
    const struct instrument_options *options;
    struct recorder *recorder;
    int bell;
    bool has_hooked;
    struct tables tables;

    struct guardian_link guardian;
    uint64_t informed; /* all news up to this time has been read */
    struct order answered;
    struct error failure;
    bool has_failed, has_detached;
    struct detached_news farewell;

    struct counted_files files;
    struct id_map views; /* by pid, for each process that is to be counted */
    pid_list named;
    VECTOR(const struct counted_file *) programs; /* of the named processes */
    struct order last_look;
    word_list matched_globs;
    struct coverage_totals totals;
};

static inline struct calls *calls_of(struct instrument *instrument)
{
    return CONTAINER_OF(instrument, struct calls, instrument);
}

/* Makes one if there is none. */
struct process_view *view_of(struct calls *calls, pid_t pid);

void read_news(struct calls *calls);

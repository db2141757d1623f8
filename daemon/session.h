/* One recording: its stages, and the loop that keeps them moving. */
#pragma once

#include "daemon/collector.h"
#include "daemon/instruments/tables/table_statistics.h"
#include "daemon/options.h"
#include "daemon/signals.h"
#include "daemon/survivors.h"
#include "daemon/target/target.h"

struct session {
    const struct options *options;
    struct target *target;
    struct output *output;
    int signal_fd;

    struct recorder *recorder;
    int bell; /* -1 without --alloc */
    VECTOR(struct trace_metric) metrics;
    struct instruments instruments;
    struct source *source;
    struct collector collector; /* set up with the source */
    struct table_statistics statistics;
    struct survivors survivors;

    uint64_t began, ended;
    struct received_signal stopped_by;
    bool timed_out; /* it lasted to the end of --duration */
};

/* Borrows its arguments. */
void session_init(struct session *session, const struct options *options, struct target *target,
                  struct output *output, int signal_fd);
void session_deinit(struct session *session);

/* Records until the duration, a signal or the target's end. Whatever fails, targets are let go. */
bool session_record(struct session *session, struct error *error);

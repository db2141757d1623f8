/* All of a run's instruments, as one. */
#pragma once

#include "daemon/instruments/instrument.h"

struct instruments {
    VECTOR(struct instrument *) list;
};

bool instruments_init(struct instruments *all, const struct instrument_options *options,
                      struct instrument_context context, struct error *error);
void instruments_deinit(struct instruments *all);

/* Each stops at the first failure, but for `detach`. */
bool instruments_attach(struct instruments *all, struct process *process, bool held,
                        struct error *error);
bool instruments_collect(struct instruments *all, uint64_t now, struct error *error);
bool instruments_detach(struct instruments *all, uint64_t now, struct error *error);

/* Calls an operation that cannot fail, on those that have it. */
#define instruments_notify(all, operation, ...)                                                    \
    vector_each (each_, &(all)->list)                                                              \
        if ((*each_)->operations->operation)                                                       \
    (*each_)->operations->operation(*each_, ##__VA_ARGS__)

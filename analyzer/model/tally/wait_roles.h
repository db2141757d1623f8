/* Reads a wait's meaning from its reason and the functions on its stack; see wait_roles.txt. */
#pragma once

#include "analyzer/model/delays.h"

struct tally;

struct wait_roles {
    VECTOR(struct wait_pattern) patterns;
    VECTOR(uint8_t) by_function; /* 0 until it is asked for */
};

void wait_roles_deinit(struct wait_roles *roles);

struct wait_meaning {
    enum trace_reason reason; /* a marker tells it even in a trace that has none */
    enum wait_kind kind;
    bool under_lock_call;
    uint32_t caller; /* the innermost frame that is not part of how the thread waits */
};

struct wait_meaning wait_meaning_of(struct tally *tally, uint32_t frame, enum trace_reason reason);

/* The innermost frame of a waker's stack that is not part of how a lock is released. */
uint32_t wait_releaser_of(struct tally *tally, uint32_t frame);

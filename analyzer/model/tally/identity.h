/*
 * Which functions are one function. A name does not say: two files may each have a `work`, and so
 * may two lines of one. But a function's line and folder also change from build to build. So
 * functions that differ only in those form a family, whose members are different functions if some
 * recording has two of them, and else one function as several builds had it.
 */
#pragma once

#include "analyzer/model/profile.h"
#include "lib/base/bytes.h"
#include "lib/base/memo.h"

struct tally;

struct family {
    uint32_t first, latest; /* functions */
    uint32_t run;           /* that `latest` was seen in */
    bool are_distinct;
};

struct identities {
    MEMO(uint32_t) by_spelling; /* by a hash of it */
    byte_vector spelling;
    struct intern_table function_ids, family_ids;
    VECTOR(struct family) families;
    VECTOR(uint32_t) family_of; /* by function */
};

void identities_deinit(struct identities *identities);

/* The id of a function of the tally's last input. */
uint32_t tally_function(struct tally *tally, const struct trace_function *function);

/* The function that stands for all builds of this one. */
uint32_t identity_of(const struct identities *identities, uint32_t function);

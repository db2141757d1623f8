/* What a walk of the Haskell stack needs to know of an object that GHC made. */
#pragma once

#include "lib/base/bytes.h"
#include "lib/trace/records.h"

enum haskell_code_kind {
    HASKELL_FOREIGN, /* C or assembly, which has no row */
    HASKELL_COLLECTOR,
    HASKELL_SYSTEM, /* the run-time system's code that runs on the Haskell stack */
    HASKELL_FUNCTION,
    HASKELL_THUNK,
};

struct haskell_row {
    uint64_t start, end;
    enum haskell_code_kind kind;
    uint32_t function; /* 0 for the run-time system */
};

enum {
    MAX_REFERRERS = MAX_CANDIDATES + 1
};

/* A function of the user's that mentions another, itself or through code that is not the user's. */
struct referrer {
    uint32_t function;
    uint64_t address;
};

struct haskell_function_row {
    const char *label; /* "" unless it is the user's, and all that refer to it are known */
    uint8_t referrer_count;
    struct referrer referrers[MAX_REFERRERS];
};

struct haskell_table {
    uint64_t main_capability;
    uint64_t enter_frame;            /* the return address that a thunk is pushed with, to resume */
    VECTOR(struct haskell_row) rows; /* ascending */
    VECTOR(struct haskell_function_row) functions; /* the first is a blank */
    byte_vector bytes;                             /* hold the labels of one that was read */
};

void haskell_table_write(const struct haskell_table *table, byte_vector *bytes);

/* Takes over the bytes. If they are malformed, there are no rows. */
struct haskell_table haskell_table_read(byte_vector reply);
void haskell_table_deinit(struct haskell_table *table);

/* Zeroed if no row holds the address. */
struct haskell_row haskell_table_find(const struct haskell_table *table, uint64_t address);

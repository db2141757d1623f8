/*
 * Says which Haskell function an address belongs to. Only exported functions have symbols. GHC
 * emits a function's local closures just before it, and any function before those that use it.
 */
#pragma once

#include "daemon/runtimes/file_tables.h"

enum haskell_code_kind {
    CODE_FOREIGN, /* C or assembly */
    CODE_COLLECTOR,
    CODE_SYSTEM, /* the run-time system's code that runs on the Haskell stack */
    CODE_NAMED,
    CODE_UNEXPORTED,
};

struct haskell_function {
    enum haskell_code_kind kind;
    struct code *code; /* names it, for CODE_NAMED and CODE_UNEXPORTED */
    uint64_t start;    /* of the closure's code that holds the address, or 0 */
};

struct haskell_functions;

/* Must not outlive the object. */
struct haskell_functions *haskell_functions_open(struct object *object);
void haskell_functions_close(struct haskell_functions *functions);

/* Slow. The code lasts as long as `functions`. */
struct haskell_function haskell_functions_at(struct haskell_functions *functions, uint64_t address);

/* A symbol's address in the file's terms, or 0. */
uint64_t haskell_functions_symbol(const struct haskell_functions *functions, const char *name);

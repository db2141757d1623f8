/* One name for an address of an object, from whichever table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vector.h"

enum symbol_kind {
    SYMBOL_FUNCTION,
    SYMBOL_IFUNC, /* the resolver, which returns the function that is really called */
    SYMBOL_PLT,   /* a stub; `name` is what it jumps to */
    SYMBOL_LABEL, /* in code, but not typed as a function: assembly, GHC's info tables */
    SYMBOL_DATA,  /* outside code; for a thread-local, `address` is its offset */
};

struct symbol {
    uint64_t address; /* as in the file */
    uint64_t size;    /* 0 if not stated */
    const char *name; /* the linker's, less any @VERSION */
    enum symbol_kind kind : 8;
    uint8_t binding; /* STB_LOCAL, STB_GLOBAL or STB_WEAK */
    bool verbatim;   /* Go's: a dot does not start a suffix */

    /* For a local symbol, its translation unit: a number from 1, and the source file's name. */
    uint32_t unit;
    const char *source;

    /* Only among a table's code. */
    const char *variant; /* what tells it from its namesakes, or NULL */
    uint64_t end;        /* for one of no size, a bound that its instructions set, or 0 */
};

typedef VECTOR(struct symbol) symbol_list;

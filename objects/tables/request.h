/*
 * What can be asked of kiri-helper about a file. This folder has the answers as plain tables, each
 * with a writer for the helper and a reader that trusts nothing. It parses no object file, so the
 * daemon may use it.
 */
#pragma once

#include "objects/tables/object_file.h"

/* Each has a row in objects/helper/requests.c. */
enum request_kind {
    REQUEST_SUMMARY,    /* gives summary.h */
    REQUEST_CFI,        /* takes a byte of `enum cfi_source`; gives cfi_table.h */
    REQUEST_SYMBOLS,    /* gives symbol_rows.h */
    REQUEST_NAMES,      /* takes addresses as varints; gives names.h */
    REQUEST_DEMANGLE,   /* needs no file: takes a string and gives one */
    REQUEST_VARIABLE,   /* takes an address; gives the start, size and name of what holds it */
    REQUEST_PATCH_PLAN, /* takes and gives patch_plan.h */
    REQUEST_IMPORTS,    /* gives the names that it needs from other objects, as strings */
    REQUEST_HASKELL,    /* gives haskell.h */
    REQUEST_KIND_COUNT,
};

/* The file's path and the request's arguments follow. */
struct request_header {
    uint32_t kind, effort;
    uint64_t key; /* unless it is 0, the helper keeps what it has read under this number */
    off_t size;
    struct timespec modified;
};

/* Generated code of a process whose map has yet to be written. A frame has the address itself. */
#pragma once

#include "daemon/process/object.h"
#include "daemon/runtimes/perf_map/listing.h"

struct unlisted_code {
    struct code code;
    struct listing *listing;
    struct object *object; /* names what never gets listed */
};

/* Retains both. Release it through its `code`. */
struct unlisted_code *unlisted_code_create(struct listing *listing, struct object *object);

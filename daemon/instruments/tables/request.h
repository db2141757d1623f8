/* One --table argument: [PLACE:]FUNCTION/N, or with types such as i32,ptr in place of N. */
#pragma once

#include "bpf/tables.h"
#include "lib/base/error.h"
#include "objects/tables/probe.h"

struct table_request {
    const char *text; /* as typed; borrowed */
    char *place;      /* a module, an object's name, a path (with a slash), or NULL */
    char *function;
    unsigned step_count;
    struct argument_type types[MAX_TABLE_STEPS]; /* those that the user gave */
};

/* Deinitialise it even after a failure. */
bool table_request_parse(struct table_request *request, const char *text, struct error *error);
void table_request_deinit(struct table_request *request);

bool table_request_has_path(const struct table_request *request);

/* One --table argument: [PLACE:]FUNCTION/N, or with types such as i32,str=f64 in place of N. */
#pragma once

#include "lib/base/error.h"
#include "objects/tables/object_file.h"
#include "objects/tables/signature.h"

struct given_type {
    enum value_kind kind; /* VALUE_NONE leaves it to the debug information */
    unsigned size;
};

struct table_request {
    const char *text; /* as typed; borrowed */
    char *place;      /* a module, an object's name, a path (with a slash), or NULL */
    char *function;
    unsigned step_count;
    struct given_type types[MAX_TABLE_STEPS], result;
};

/* Deinitialise it even after a failure. */
bool table_request_parse(struct table_request *request, const char *text, struct error *error);
void table_request_deinit(struct table_request *request);

bool table_request_has_path(const struct table_request *request);

/* False if the request, a valid one, names another file by its path. */
bool table_request_concerns(const char *text, const struct object_file *file);

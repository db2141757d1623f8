/* Finds a requested function in one object, and decides whether it can be probed. */
#pragma once

#include "daemon/process/object.h"
#include "daemon/tables/signature.h"

struct site {
    struct object *object; /* holds a reference */
    uint64_t address;      /* of the first instruction, in the file's terms */
    uint64_t offset;       /* of the same, within the file */
    char *name, *module;
    struct signature signature;
};

enum site_search {
    SITE_ABSENT,
    SITE_FOUND,
    SITE_REFUSED, /* the error says why */
};

/* A path in the request is for the caller to check. */
enum site_search site_find(struct site *site, struct object *object,
                           const struct table_request *request, struct error *error);
void site_deinit(struct site *site);

/* Whether a process that maps the object with `bias` has other code there than the file has. */
bool site_is_patched(const struct site *site, pid_t pid, uint64_t bias);

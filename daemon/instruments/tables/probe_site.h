/* A requested function in one object, which the helper has found fit to be probed. */
#pragma once

#include "daemon/instruments/tables/request.h"
#include "daemon/process/address_space.h"
#include "daemon/process/object.h"

struct probe_site {
    struct object *object; /* holds a reference */
    uint64_t address;      /* of the first instruction, in the file's terms */
    uint64_t offset;       /* of the same, within the file */
    char *name, *module;
    struct signature signature;
};

/* The error says why it was refused. A path in the request is for the caller to check. */
enum site_search probe_site_find(struct probe_site *site, struct object *object,
                                 const struct table_request *request, struct error *error);
void probe_site_deinit(struct probe_site *site);

/* Whether the process has other code there than the file has, in any mapping of the object. */
bool probe_site_is_patched(const struct probe_site *site, pid_t pid,
                           const struct address_space *space);

/* The daemon's copy of the guardian's files and plans. */
#pragma once

#include "daemon/inject/guardian/link.h"
#include "daemon/inject/patch/stub_list.h"
#include "daemon/instruments/instrument.h"
#include "lib/base/id_map.h"

struct relay_place {
    uint64_t address, site;
};

/* Ascending. */
typedef VECTOR(struct relay_place) relay_list;

struct counted_plan {
    struct counted_file *file;
    byte_vector bytes;
    struct patch_plan table;
    struct stub_list stubs;
    struct stubs model;
    relay_list relays;
    uint8_t *reported;     /* for each function, the outcomes that the trace has */
    bool is_reported;      /* so are the functions that the plan itself refuses */
    bool is_fully_counted; /* in some process */
};

struct counted_file {
    struct object *object;
    const struct counted_plan *plan; /* one that counts something, or NULL */
    bool is_planned;
    bool has_variants; /* of IFUNCs */
};

/* Zero all but the first two. Files and plans last until the end. */
struct counted_files {
    struct object_store *store;
    bool callers;

    struct id_map by_object;
    VECTOR(struct counted_file *) numbered;
    VECTOR(struct counted_plan *) plans;
};

void counted_files_deinit(struct counted_files *files);

/* Also one that the guardian has not told of yet. */
struct counted_file *counted_files_of(struct counted_files *files, struct object *object);

/* For NEWS_FILE and NEWS_PLAN. */
void counted_files_add(struct counted_files *files, const struct guardian_link *link,
                       struct cursor news);
const struct counted_plan *counted_files_add_plan(struct counted_files *files, struct cursor news);

static inline struct counted_plan *counted_files_plan(const struct counted_files *files,
                                                      uint32_t number)
{
    return files->plans.items[number - 1];
}

/* What the daemon knows of one counted process: when each object was patched, and where its stubs
 * are. */
#pragma once

#include "daemon/instruments/calls/counted_files.h"
#include "lib/base/intern.h"

struct patch_view {
    struct counted_plan *plan;
    uint64_t code; /* of its arena, or 0 */
    uint64_t bell, bias, since, until;
    bool is_inherited;
};

struct pool_view {
    uint64_t code;
    address_list entries; /* by stub */
};

/* Zeroed, but for `resolver` and `owner`, it knows nothing. */
struct process_view {
    struct stub_resolver resolver;
    struct instrument *owner;
    VECTOR(struct patch_view) patches;
    VECTOR(struct pool_view) pools;
    bool has_managed_heap, misses_releases;
    bool counts;                /* or has counted, something */
    struct intern_table strays; /* struct stray: frames that were sampled while not counted */
};

void process_view_deinit(struct process_view *view);

void process_view_add(struct process_view *view, struct counted_plan *plan,
                      const struct patch_news *news);
void process_view_retire(struct process_view *view, const struct patch_news *news);

/* For NEWS_STUBS. */
void process_view_add_stubs(struct process_view *view, uint64_t code, struct cursor entries);

/* Gives a child what its parent had at that time. An exec takes it away again. */
void process_view_inherit(struct process_view *view, const struct process_view *parent,
                          uint64_t time);
void process_view_disinherit(struct process_view *view);

/* As `stub_resolver.resolve`. */
const char *process_view_resolve(struct process_view *view, const struct capture *capture,
                                 struct registers *registers);

bool process_view_counts(const struct process_view *view, const struct counted_file *file,
                         uint64_t time);

void process_view_add_stray(struct process_view *view, const struct counted_file *file,
                            uint64_t address);

/*
 * Marks the functions of its strays in the trace, as far as their plans are known. Not while the
 * process has counted nothing at all: reports see that for themselves, and for that process alone.
 */
void process_view_post_strays(struct process_view *view, struct recorder *recorder);

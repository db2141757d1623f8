/* A patch is one loaded object's sites, with the arena that they lead to. */
#pragma once

#include "daemon/inject/patch/stub_list.h"
#include "daemon/inject/patch/text_swap.h"

/* Why a function that the plan allows is left alone in one process. */
enum site_trouble {
    SITE_FINE,
    SITE_NOT_IN_PLACE,
    SITE_CHANGED,
    SITE_UNPROVEN, /* a wide site, in which something may stand */
    SITE_NOT_PATCHED,
};

const char *site_trouble_text(enum site_trouble trouble);

struct patch {
    const struct stub_list *stubs;
    struct object *object;
    uint64_t bias;

    struct arena arena;
    struct counters *counters;
    VECTOR(uint8_t) troubles; /* for each stub; empty if there are none */
};

struct patch_setting {
    struct borrower *borrower;
    struct loader_guard guard;
    uint32_t gate_spins;
    int bell;          /* for hooks and tables */
    bool may_lock_all; /* some object of the process can call mlockall */

    /* Called once, just before the first site takes effect. */
    void (*announce)(const struct patch *patch, void *context);
    void *context;
};

/*
 * Fill in the first three fields, and zero the rest. The borrower's look at the memory is recent.
 * With no site to patch, it succeeds and announces nothing. A failure may leave the arena behind.
 */
bool patch_install(struct patch *patch, const struct patch_setting *setting, struct error *error);
void patch_deinit(struct patch *patch);

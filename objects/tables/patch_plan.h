/* Which functions of an object to count, and where to patch each. Addresses are as in the file. */
#pragma once

#include "arch/hooks.h"
#include "arch/sites.h"
#include "lib/base/bytes.h"
#include "lib/trace/records.h"
#include "objects/tables/signature.h"

/* How the object came into its process. */
enum object_role {
    ROLE_LIBRARY,
    ROLE_EXECUTABLE, /* the kernel started it */
    ROLE_LOADED,     /* the kernel started the dynamic loader, so this may be the program */
};

typedef VECTOR(const char *) word_list;

struct plan_request {
    enum object_role role;
    bool watches_loader, counts, samples_allocations;
    word_list globs;  /* empty: all functions of the program */
    word_list tables; /* each --table's argument, or "" if it names another file */
};

void plan_request_write(const struct plan_request *request, byte_vector *bytes);

/* Borrows the bytes. The caller frees the two lists. */
void plan_request_read(struct plan_request *request, struct cursor bytes);

/* False if the plan is sure to be empty. */
bool plan_request_concerns(const struct plan_request *request, const char *path);

struct planned_function {
    uint64_t start, end;
    uint64_t named_at;   /* its start, or that of the IFUNC that it was asked for as */
    const char *refusal; /* NULL if `site` may be patched */
    bool counted;        /* otherwise it is only a gate, a hook or tabled */
    bool is_tabled;
    bool inlined; /* some of its calls leave nothing to count */
    uint8_t gate; /* or 0 */
    enum hook_kind hook;
    uint64_t callee; /* what its hook calls */
    struct site site;
};

/* A --table whose function the object has. */
struct planned_table {
    unsigned index;      /* among the request's */
    const char *refusal; /* or NULL, and only then the rest holds */
    const char *name;    /* "calls.c:cost/2" */
    uint64_t start;
    struct signature signature;
};

struct planned_exit {
    uint64_t start; /* of its function */
    struct site site;
};

/* Zeroed, it is empty. It borrows its strings. */
struct patch_plan {
    bool is_program, is_loader;
    bool may_lock_all;          /* it mentions mlockall */
    const char *unsafe_runtime; /* why its process must be left alone, or NULL */
    uint64_t loader_state;      /* of an int that is not 0 while libraries come or go; or 0 */
    struct range module_list;   /* where an Erlang VM's is to be sought; empty in other objects */
    VECTOR(struct planned_function) functions;  /* ascending */
    VECTOR(struct trace_function) only_inlined; /* asked for, but with no body */
    range_list allocator_code; /* ascending: what calls mmap for it, beside the hooked functions */
    VECTOR(struct planned_table) tables;
    VECTOR(struct planned_exit) exits; /* of their functions */
    word_list matched_globs, warnings;
};

void patch_plan_write(const struct patch_plan *plan, byte_vector *bytes);

/* Borrows the bytes and the object's path. After a failure the plan is empty. */
bool patch_plan_read(struct patch_plan *plan, struct cursor bytes, const char *path);
void patch_plan_deinit(struct patch_plan *plan);

/* The function that holds `address`, or NULL. */
const struct planned_function *patch_plan_find(const struct patch_plan *plan, uint64_t address);

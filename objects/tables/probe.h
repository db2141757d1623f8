/* Where --table can probe a function of one object, and how its arguments are passed. */
#pragma once

#include "lib/base/bytes.h"
#include "machine/registers.h"

struct argument_type {
    unsigned width; /* bytes; 0 if not known */
    bool is_pointer;
};

/* Strings of these two are borrowed. */
struct probe_query {
    const char *place; /* a module or the object's name; "" for any */
    const char *function;
    unsigned step_count;
    struct argument_type types[ARGUMENT_COUNT]; /* those that the user gave */
};

struct signature {
    bool described;          /* if not, DWARF was silent and the rest is assumed */
    bool inlined;            /* other copies of the function are part of their callers */
    unsigned first_register; /* 1 if the address of the result is passed first */
    struct parameter {
        char name[64];
        struct argument_type type;
    } parameters[ARGUMENT_COUNT];
};

enum site_search {
    SITE_ABSENT,
    SITE_FOUND,
    SITE_REFUSED,
};

struct probe_answer {
    enum site_search result;
    const char *reason; /* for a refusal: "argument 2 (scale) is floating-point" */
    uint64_t address;
    const char *name, *module;
    struct signature signature;
};

void probe_query_write(const struct probe_query *query, byte_vector *bytes);
struct probe_query probe_query_read(struct cursor bytes);

void probe_answer_write(const struct probe_answer *answer, byte_vector *bytes);

/* SITE_ABSENT unless it is a sound answer to this query. */
struct probe_answer probe_answer_read(struct cursor bytes, const struct probe_query *query);

/* Names an object's addresses through a helper, many with one request. One thread at a time. */
#pragma once

#include "daemon/helper/helper.h"
#include "objects/tables/names.h"

struct variable {
    uint64_t start, size;
    char *name; /* NULL where no symbol is */
};

/* Starts zeroed, but for these two, which it borrows. */
struct object_names {
    struct helper *helper;
    const struct object_file *file;

    struct helper_subject subject;
    struct intern_table expected;  /* addresses, in the order in which they will be needed */
    uint32_t first_answered;       /* of those, by the latest reply */
    VECTOR(struct cursor) answers; /* from there on */
    byte_vector reply;
    struct address_names latest;
    VECTOR(struct variable) variables; /* those that were asked about */
};

void object_names_deinit(struct object_names *names);

/* Says that `address` will soon be looked up. */
void object_names_expect(struct object_names *names, uint64_t address);

/* At least one frame. It lasts until the next call. */
const struct address_names *object_names_find(struct object_names *names, uint64_t address);

/* The variable that holds `address`, until the next call; NULL if it has no name. */
const struct variable *object_names_variable(struct object_names *names, uint64_t address);

/* Frees what was expected and found. */
void object_names_rest(struct object_names *names);

/* What a type's value consists of: which of its bits count, and what they point to. */
#pragma once

#include "arch/arguments.h"
#include "objects/tables/table_request.h"
#include "objects/tabling/dies.h"

enum {
    MAX_TEXTS = 8,
    NO_LENGTH = -1,
};

/* A string or a slice, by the offsets of its pointer and its length. */
struct text {
    enum piece_kind kind;
    int pointer, length;
    uint32_t unit;
};

struct shape {
    enum value_kind kind;
    struct value_layout layout;
    uint8_t bits[MAX_STRUCT_SIZE];
    struct text texts[MAX_TEXTS];
    unsigned text_count;

    bool has_address;     /* among `bits` */
    bool has_copy_code;   /* a destructor or a copy constructor, so it travels by its address */
    const char *obstacle; /* "is a union", if it cannot be compared */
    unsigned scalar_count, second_scalar; /* and that one's offset */
};

void shape_of_type(struct shape *shape, Dwarf_Die *type);

/* False unless the pointer is to one thing, which can be compared by value. */
bool shape_of_pointee(struct shape *shape, Dwarf_Die *pointer);

void shape_of_given(struct shape *shape, struct given_type given);

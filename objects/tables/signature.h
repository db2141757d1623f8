/* How --table compares a function's arguments and its result. Plain data. */
#pragma once

#include <stdbool.h>

#include "arch/table_recipe.h"

enum value_kind {
    VALUE_NONE,
    VALUE_INTEGER,
    VALUE_ENUM,
    VALUE_FLOAT,
    VALUE_C_STRING,
    VALUE_STRING,
    VALUE_SLICE,
    VALUE_BYTES,
    VALUE_STRUCT,
    VALUE_POINTED_STRUCT,
    VALUE_ASKED_ADDRESS,

    /* These may be equal where the values differ, and differ where they are equal. */
    VALUE_ADDRESS,
    VALUE_STRUCT_WITH_ADDRESS,
    VALUE_UNKNOWN,
    VALUE_KINDS,
};

/* "C string" */
const char *value_kind_name(enum value_kind kind);

static inline bool value_is_doubtful(enum value_kind kind)
{
    return kind >= VALUE_ADDRESS;
}

struct signature {
    __u8 inlined;                    /* other copies of the function are part of their callers */
    __u8 integer_count, float_count; /* of the registers that the key is in */
    __u8 result_kind;
    struct parameter {
        char name[63];
        __u8 kind;
    } parameters[MAX_TABLE_STEPS];
    struct recipe key, result; /* the second has no steps if the result is not compared */
};

/* Whether one from an untrusted source can be shown, and followed by a stub. */
bool signature_is_valid(const struct signature *signature);

bool recipe_follows_pointers(const struct recipe *recipe);
bool signature_follows_pointers(const struct signature *signature);

/* Where the C calling convention puts a function's arguments and its result. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/table_recipe.h"

/* What each byte is part of. */
enum byte_class {
    BYTE_PADDING,
    BYTE_FLOAT,
    BYTE_INTEGER,
};

struct value_layout {
    uint32_t size, alignment;
    uint32_t smallest; /* of its members */
    bool is_packed;    /* some member is not aligned */
    uint8_t split;     /* if it is not 0: as Rust's pairs, it travels as two scalars, cut there */
    uint8_t classes[MAX_STRUCT_SIZE];
};

/* In one piece of the stack, or else in a register for each side of `split`. */
struct value_place {
    struct operand words[2];
    uint32_t split;
    int first_register; /* as DWARF numbers it, or -1 */
};

/* Zeroed, it stands before the first argument. */
struct argument_cursor {
    unsigned integers, floats;
    uint32_t stack;
};

struct value_place arch_place_argument(struct argument_cursor *cursor,
                                       const struct value_layout *layout);

/* Whether the caller makes a copy, and passes its address. */
bool arch_passes_by_address(const struct value_layout *layout);

bool arch_returns_in_memory(const struct value_layout *layout);
struct value_place arch_place_result(const struct value_layout *layout);

/* For a result in memory: where its address is at the exit, if anywhere. It may use up an argument.
 */
struct value_place arch_place_result_address(struct argument_cursor *cursor);

/* Whether an argument can arrive in the register that DWARF numbers so. */
bool arch_is_argument_register(unsigned number);

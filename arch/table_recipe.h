/*
 * A recipe says how to gather a function's arguments, or its result, into a hash for each step.
 * A stub follows one that needs only registers and the stack. A pointer may be wild, so for the
 * others the stub rings a bell, and BPF follows the recipe.
 */
#pragma once

#include <linux/types.h>

#include "machine/registers.h"

enum {
    MAX_TABLES = 8,
    MAX_TABLE_STEPS = 12,
    MAX_PIECES = 64,
    MAX_STRUCT_SIZE = 256,
    MAX_VALUE_SIZE = 4096, /* of a string or a slice */
    MAX_STACK_OFFSET = 4096,
};

enum area {
    AREA_NONE,
    AREA_REGISTERS, /* a `struct table_frame` */
    AREA_STACK,     /* from the stack pointer at the function's entry */
};

/* Up to eight bytes. */
struct operand {
    __u16 offset;
    __u16 field; /* its offset from that pointer, if it is behind one */
    __u8 area, size;
    __u8 is_behind;
    __u8 padding;
};

enum piece_kind {
    PIECE_BITS,   /* of `value`, those of `number` */
    PIECE_STRING, /* what `value` points to, up to a 0 */
    PIECE_SPAN,   /* likewise `number` bytes, times `length` if there is one */
    PIECE_KINDS,
};

struct piece {
    struct operand value, length;
    __u64 number;
    __u32 kind;
    __u32 ends_step;
};

/* In a stub, only `piece_count` pieces follow. */
struct recipe {
    __u32 piece_count, step_count;
    struct piece pieces[MAX_PIECES];
};

/* On the stack while a stub looks a call up. */
struct table_frame {
    __u64 registers[REGISTER_COUNT];
    __u64 floats[FLOAT_FRAME_WORDS];
    struct lookup {
        __u64 entry_sp; /* the same at the exit, and so it pairs the two */
        __u64 recipe, is_exit;
        __u64 table; /* which --table */
    } lookup;
    __u64 memory, levels, private_page;
    __u64 bell; /* 0 unless BPF is to follow the recipes */
};

#define KEY_SEED 0x6b65790000000001ULL
#define RESULT_SEED 0x726573756c740001ULL
#define NULL_VALUE 0x6e756c6c9e3779b9ULL

/* No two values give the same from one `hash`. */
static inline __attribute__((always_inline)) __u64 hash_more(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
    return (hash ^ hash >> 29) + 0x94d049bb133111eb;
}

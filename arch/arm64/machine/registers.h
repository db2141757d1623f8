/* The general registers, in DWARF's numbering, as BPF sends them and the unwinder reads them. */
#pragma once

/* Those between have no use of their own here. */
enum register_number {
    REGISTER_X0,
    REGISTER_X8 = 8,
    REGISTER_X15 = 15,
    REGISTER_X16,
    REGISTER_X17,
    REGISTER_FP = 29,
    REGISTER_LR,
    REGISTER_SP,
    REGISTER_PC,
    REGISTER_COUNT,

    REGISTER_RESULT = REGISTER_X0,
};

enum {
    ARGUMENT_COUNT = 8,
    FLOAT_ARGUMENT_COUNT = 8,
    FLOAT_FRAME_WORDS = 12, /* as doubles, and again side by side as floats */
    PRESERVED_COUNT = 11,
    RED_ZONE_SIZE = 0,
};

#define ADDRESS_MASK (~0ULL >> 8)

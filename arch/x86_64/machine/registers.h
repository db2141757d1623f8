/* The general registers, in DWARF's numbering, as BPF sends them and the unwinder reads them. */
#pragma once

enum register_number {
    REGISTER_RAX,
    REGISTER_RDX,
    REGISTER_RCX,
    REGISTER_RBX,
    REGISTER_RSI,
    REGISTER_RDI,
    REGISTER_RBP,
    REGISTER_RSP,
    REGISTER_R8,
    REGISTER_R9,
    REGISTER_R10,
    REGISTER_R11,
    REGISTER_R12,
    REGISTER_R13,
    REGISTER_R14,
    REGISTER_R15,
    REGISTER_RIP,
    REGISTER_COUNT,

    REGISTER_PC = REGISTER_RIP,
    REGISTER_SP = REGISTER_RSP,
    REGISTER_FP = REGISTER_RBP,
    REGISTER_RESULT = REGISTER_RAX,
};

enum {
    ARGUMENT_COUNT = 6,
    PRESERVED_COUNT = 6,
    RED_ZONE_SIZE = 128,
};

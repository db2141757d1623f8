/* The System V calling convention and the instruction set, as far as tables need them. */
#pragma once

#include "arch/x86_64/registers.h"
#include "bpf/tables.h"

enum {
    REGISTER_SIZE = 8,
    LARGEST_RESULT_IN_REGISTERS = 16,
    BREAKPOINT = 0xcc,
    LANDING_SIZE = 4, /* of endbr64: a patch that follows it is out of a probe's way */
};

static const enum register_number argument_registers[MAX_TABLE_STEPS] = {
    REGISTER_RDI, REGISTER_RSI, REGISTER_RDX, REGISTER_RCX, REGISTER_R8, REGISTER_R9,
};

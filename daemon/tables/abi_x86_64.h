/* The System V calling convention, as far as tables need it. */
#pragma once

#include "bpf/registers_x86_64.h"
#include "bpf/tables.h"

enum {
    REGISTER_SIZE = 8,
    LARGEST_RESULT_IN_REGISTERS = 16,
};

static const enum register_number argument_registers[MAX_TABLE_STEPS] = {
    REGISTER_RDI, REGISTER_RSI, REGISTER_RDX, REGISTER_RCX, REGISTER_R8, REGISTER_R9,
};

/* See arch/instruction.h. */
#pragma once

enum {
    INSTRUCTION_ALIGNMENT = 4
};

#define INSTRUCTION_PARTS uint32_t word;

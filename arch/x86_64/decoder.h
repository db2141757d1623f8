/* Decodes the instructions of some machine code, which it reads a window at a time. */
#pragma once

#include <Zydis/Zydis.h>

#include "daemon/unwind/machine_code.h"

struct decoder {
    struct machine_code *code;
    ZydisDecoder zydis;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[1024];
};

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* to `target`, or on */
    FLOW_JUMP,   /* to `target`, which is 0 if computed */
    FLOW_RETURN,
    FLOW_TRAP,
};

struct instruction {
    uint64_t address, next, target;
    enum flow flow;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

void decoder_init(struct decoder *decoder, struct machine_code *code);

bool decoder_decode(struct decoder *decoder, uint64_t address, struct instruction *instruction);

/* Whether the bytes at `address` are as in `pattern`: "e8 ?? ?? ?? ?? 90". */
bool decoder_matches(struct decoder *decoder, uint64_t address, const char *pattern);

/* The number of the general register that holds `name`, or REGISTER_COUNT. */
unsigned register_holding(ZydisRegister name);

#include "arch/x86_64/patch/frames.h"

#include "arch/arch.h"

void emit_stack_access(struct emitter *emitter, uint8_t opcode, unsigned number, uint64_t offset)
{
    const uint8_t encodings[] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    uint8_t code = encodings[number];

    emit(emitter, (uint8_t[]){0x48 | code >> 3 << 2, opcode, 0x84 | (code & 7) << 3, 0x24}, 4);
    emit_number(emitter, offset, sizeof(int32_t));
}

void emit_address(struct emitter *emitter, unsigned number, uint64_t address)
{
    emit(emitter, number == REGISTER_RAX ? "\x48\x8d\x05" : "\x48\x8d\x0d", 3); /* lea, or to rcx */
    emit_distance(emitter, address);
}

void emit_field(struct emitter *emitter, uint64_t offset, uint64_t address)
{
    emit_address(emitter, REGISTER_RAX, address);
    emit_stack_access(emitter, OPCODE_STORE, REGISTER_RAX, offset);
}

void emit_copy(struct emitter *emitter, uint8_t opcode, uint64_t from, uint64_t to)
{
    emit_stack_access(emitter, opcode, REGISTER_RAX, from);
    emit_stack_access(emitter, OPCODE_STORE, REGISTER_RAX, to);
}

void emit_constant(struct emitter *emitter, uint64_t offset, uint32_t number)
{
    EMIT(emitter, "\x48\xc7\x84\x24"); /* movq $number, offset(%rsp) */
    emit_number(emitter, offset, sizeof(int32_t));
    emit_number(emitter, number, sizeof(number));
}

uint64_t saved_place(const struct emitter *emitter, unsigned number)
{
    return emitter->depth - RED_ZONE_SIZE - (number == REGISTER_RCX ? 1 : 2) * WORD_SIZE;
}

static uint64_t slot_of(unsigned number)
{
    return number * sizeof(uint64_t);
}

void emit_register_saves(struct emitter *emitter)
{
    for (unsigned number = 0; number < REGISTER_RIP; number++) {
        if (number == REGISTER_RAX || number == REGISTER_RCX)
            emit_copy(emitter, OPCODE_LOAD, saved_place(emitter, number), slot_of(number));
        else if (number == REGISTER_RSP)
            emit_copy(emitter, OPCODE_ADDRESS, emitter->depth, slot_of(number));
        else
            emit_stack_access(emitter, OPCODE_STORE, number, slot_of(number));
    }
}

void emit_scratch_restores(struct emitter *emitter)
{
    static const uint8_t scratch[] = {REGISTER_RDX, REGISTER_RSI, REGISTER_RDI, REGISTER_R8,
                                      REGISTER_R9,  REGISTER_R10, REGISTER_R11};

    for (size_t i = 0; i < COUNT_OF(scratch); i++)
        emit_stack_access(emitter, OPCODE_LOAD, scratch[i], slot_of(scratch[i]));
}

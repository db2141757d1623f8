/* Writes the pieces that stubs are made of. */
#pragma once

#include "arch/emitter.h"

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    PREFIX_ADDRESS_SIZE = 0x67, /* means nothing to a direct call */
};

#define EMIT(emitter, literal) emit(emitter, literal, sizeof(literal) - 1)

/* A 32-bit distance that ends an instruction. */
void emit_distance(struct emitter *emitter, uint64_t target);
void emit_jump(struct emitter *emitter, uint64_t target);

/* lea -pushed(%rsp), %rsp, which leaves the flags alone. */
void emit_stack_step(struct emitter *emitter, int pushed);

/* Frees rax, rcx and the flags. */
void emit_saves(struct emitter *emitter, bool flags_dead);
void emit_restores(struct emitter *emitter, bool flags_dead);

void emit_routine_call(struct emitter *emitter, int32_t number);

enum key_source {
    KEY_FROM_STACK,
    KEY_FROM_SCHEDULER, /* BEAM's pointer into the thread's own stack */
};

/* Into rcx. */
void emit_key(struct emitter *emitter, enum key_source source);

/* Where the rare path leaves the quick one, and where it comes back. */
struct side_path {
    size_t branch, rejoin;
    uint64_t depth;
};

/* For a thread that owns the cell in its key's own lane. */
struct side_path emit_quick_count(struct emitter *emitter, uint32_t number);
void emit_side_start(struct emitter *emitter, struct side_path side);
void emit_side_end(struct emitter *emitter, struct side_path side);

/* Makes the edit a transfer of `size` bytes that ends in an opcode and its distance. */
void write_transfer(struct code_edit *edit, uint8_t size, uint8_t opcode, uint64_t target);

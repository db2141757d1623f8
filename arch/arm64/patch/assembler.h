/* Writes the instructions that stubs are made of. None changes the flags. */
#pragma once

#include "arch/arm64/decoder.h"
#include "arch/emitter.h"

/* These are free between `emit_saves` and `emit_restores`, with the link register. */
enum {
    X15 = REGISTER_X15,
    X16 = REGISTER_X16,
    X17 = REGISTER_X17,
};

/* Operations on two registers, and the branches that test one. */
#define OPERATION_ADD 0x8b000000U
#define OPERATION_SUBTRACT 0xcb000000U
#define OPERATION_OR 0xaa000000U
#define OPERATION_XOR 0xca000000U
#define OPERATION_MULTIPLY 0x9b007c00U
#define OPERATION_MULTIPLY_32 0x1b007c00U
#define IF_ZERO 0xb4000000U
#define IF_NOT_ZERO 0xb5000000U
#define ALWAYS 0x5400000eU

void emit_word(struct emitter *emitter, uint32_t word);
void emit_operation(struct emitter *emitter, uint32_t operation, unsigned to, unsigned first,
                    unsigned second);

/* Of less than 4096 either way. 31 is the stack pointer. */
void emit_add(struct emitter *emitter, unsigned to, unsigned from, int64_t constant);
void emit_shift_right(struct emitter *emitter, unsigned to, unsigned from, unsigned bits);

/* Each has one length, whatever its number. */
void emit_constant(struct emitter *emitter, unsigned to, uint32_t number);
void emit_address(struct emitter *emitter, unsigned to, uint64_t address);

void emit_load(struct emitter *emitter, unsigned to, unsigned base, uint64_t offset);
void emit_store(struct emitter *emitter, unsigned from, unsigned base, uint64_t offset);

uint32_t jump_word(uint64_t from, uint64_t target);
void emit_jump(struct emitter *emitter, uint64_t target);
void emit_call(struct emitter *emitter, uint64_t target);

/* `condition` is a short branch with no distance. Returns what `land` is to be given. */
size_t emit_branch(struct emitter *emitter, uint32_t condition);
void land(struct emitter *emitter, size_t branch);

/* An edit of one instruction. */
struct code_edit jump_edit(uint64_t address, uint32_t original, uint64_t target);

/* Open and close a stub's frame, which machine/patch.h describes. */
void emit_saves(struct emitter *emitter);
void emit_restores(struct emitter *emitter);

/* Fills in the frame that a stub hands to a body in C. Registers are numbered as in DWARF. */
#pragma once

#include "arch/x86_64/patch/emitter.h"

enum {
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_ADDRESS = 0x8d,
    OPCODE_COMPARE = 0x39,
};

/* Offsets are from the stack pointer. */
void emit_stack_access(struct emitter *emitter, uint8_t opcode, unsigned number, uint64_t offset);

/* Into rax or rcx. */
void emit_address(struct emitter *emitter, unsigned number, uint64_t address);

/* The first two use rax. */
void emit_field(struct emitter *emitter, uint64_t offset, uint64_t address);
void emit_copy(struct emitter *emitter, uint8_t opcode, uint64_t from, uint64_t to);
void emit_constant(struct emitter *emitter, uint64_t offset, uint32_t number);

/* Where emit_saves has put rcx or rax. */
uint64_t saved_place(const struct emitter *emitter, unsigned number);

/* A frame starts with the registers as they were at the site. */
void emit_register_saves(struct emitter *emitter);

/* Those that a body may change, but for rax and rcx. */
void emit_scratch_restores(struct emitter *emitter);

/* Writes the pieces that stubs are made of. */
#pragma once

#include "arch/stubs.h"

enum {
    STUB_ALIGNMENT = 16,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    PREFIX_ADDRESS_SIZE = 0x67, /* means nothing to a direct call */
};

/* Labels of routine.S. */
extern const uint8_t routine_start[], routine_spin[], routine_passed[], routine_parameters[];

uint64_t routine_offset(const uint8_t *label);
uint64_t routine_size(void);

struct emitter {
    struct stubs *stubs;
    const struct counter_layout *layout;
    struct stub_places places;
    uint64_t origin;          /* the offset in the arena of the first byte that is emitted */
    uint64_t original, depth; /* of the current moment */
    bool is_lookup;
};

#define EMIT(emitter, literal) emit(emitter, literal, sizeof(literal) - 1)

uint64_t here(const struct emitter *emitter);
void emit(struct emitter *emitter, const void *bytes, size_t size);
void emit_number(struct emitter *emitter, uint64_t number, size_t size);

/* A 32-bit distance that ends an instruction. */
void emit_distance(struct emitter *emitter, uint64_t target);
void emit_jump(struct emitter *emitter, uint64_t target);

/* Records that the instruction just emitted has changed the depth. */
void mark(struct emitter *emitter, int pushed);

/* lea -pushed(%rsp), %rsp, which leaves the flags alone. */
void emit_stack_step(struct emitter *emitter, int pushed);

/* Frees rax, rcx and the flags. */
void emit_saves(struct emitter *emitter, bool flags_dead);
void emit_restores(struct emitter *emitter, bool flags_dead);

/* The routine itself, which comes first in an arena. */
void emit_routine(struct emitter *emitter, uint32_t gate_spins);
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

#include "arch/x86_64/patch/emitter.h"

#include <assert.h>

#include "arch/arch.h"

void emit_distance(struct emitter *emitter, uint64_t target)
{
    emit_number(emitter, target - here(emitter) - sizeof(int32_t), sizeof(int32_t));
}

void emit_jump(struct emitter *emitter, uint64_t target)
{
    emit_number(emitter, OPCODE_JUMP, 1);
    emit_distance(emitter, target);
}

void emit_stack_step(struct emitter *emitter, int pushed)
{
    bool is_short = -pushed >= INT8_MIN && -pushed <= INT8_MAX;

    emit(emitter, is_short ? "\x48\x8d\x64\x24" : "\x48\x8d\xa4\x24", 4);
    emit_number(emitter, -pushed, is_short ? 1 : 4);
    mark(emitter, pushed);
}

void emit_saves(struct emitter *emitter, bool flags_dead)
{
    emit_stack_step(emitter, RED_ZONE_SIZE);
    EMIT(emitter, "\x51"); /* push %rcx */
    mark(emitter, WORD_SIZE);
    EMIT(emitter, "\x50"); /* push %rax */
    mark(emitter, WORD_SIZE);
    if (flags_dead)
        return;
    EMIT(emitter, "\x9f\x0f\x90\xc0\x50"); /* lahf; seto %al; push %rax */
    mark(emitter, WORD_SIZE);
}

void emit_restores(struct emitter *emitter, bool flags_dead)
{
    if (!flags_dead) {
        EMIT(emitter, "\x58"); /* pop %rax */
        mark(emitter, -WORD_SIZE);
        EMIT(emitter, "\x04\x7f\x9e"); /* add $127, %al; sahf */
    }
    EMIT(emitter, "\x58"); /* pop %rax */
    mark(emitter, -WORD_SIZE);
    EMIT(emitter, "\x59"); /* pop %rcx */
    mark(emitter, -WORD_SIZE);
    emit_stack_step(emitter, -RED_ZONE_SIZE);
}

void emit_routine_call(struct emitter *emitter, int32_t number)
{
    EMIT(emitter, "\x68"); /* push $number */
    emit_number(emitter, number, sizeof(number));
    mark(emitter, WORD_SIZE);
    emit_number(emitter, OPCODE_CALL, 1);
    emit_distance(emitter, emitter->places.code);
    EMIT(emitter, "\x58"); /* pop %rax */
    mark(emitter, -WORD_SIZE);
}

void emit_key(struct emitter *emitter, enum key_source source)
{
    /* mov %rsp or %rbx, %rcx */
    emit(emitter, source == KEY_FROM_STACK ? "\x48\x89\xe1" : "\x48\x89\xd9", 3);
    EMIT(emitter, "\x48\x0b\x0d"); /* or key_bits(%rip), %rcx */
    emit_distance(emitter, emitter->places.private_page + PRIVATE_KEY_BITS);
}

struct side_path emit_quick_count(struct emitter *emitter, uint32_t number)
{
    struct side_path side = {.depth = emitter->depth};

    EMIT(emitter, "\x69\xc1"); /* imul $KEY_HASH, %ecx, %eax */
    emit_number(emitter, KEY_HASH, sizeof(int32_t));
    EMIT(emitter, "\xc1\xe8"); /* shr $lane_shift, %eax */
    emit_number(emitter, 32 - emitter->layout->lane_bits, 1);
    EMIT(emitter, "\x69\xc0"); /* imul $lane_size, %eax, %eax */
    emit_number(emitter, emitter->layout->lane_size, sizeof(int32_t));
    EMIT(emitter, "\x48\x03\x05"); /* add table(%rip), %rax */
    emit_distance(emitter, emitter->places.code + routine_offset(routine_parameters) +
                               offsetof(struct routine_parameters, table));
    EMIT(emitter, "\x48\x39\x88"); /* cmp %rcx, owner(%rax) */
    emit_number(emitter, number * sizeof(struct cell), sizeof(int32_t));
    EMIT(emitter, "\x75\x00"); /* jne */
    side.branch = emitter->stubs->code.count;
    EMIT(emitter, "\x48\xff\x80"); /* incq count(%rax) */
    emit_number(emitter, number * sizeof(struct cell) + CELL_COUNT, sizeof(int32_t));
    side.rejoin = emitter->stubs->code.count;
    return side;
}

void emit_side_start(struct emitter *emitter, struct side_path side)
{
    struct stubs *stubs = emitter->stubs;

    assert(stubs->code.count - side.branch <= INT8_MAX);
    stubs->code.items[side.branch - 1] = stubs->code.count - side.branch;
    emitter->depth = side.depth;
    mark(emitter, 0);
}

void emit_side_end(struct emitter *emitter, struct side_path side)
{
    emit_number(emitter, OPCODE_SHORT_JUMP, 1);
    emit_number(emitter, side.rejoin - emitter->stubs->code.count - 1, 1);
}

void write_transfer(struct code_edit *edit, uint8_t size, uint8_t opcode, uint64_t target)
{
    uint32_t distance = target - edit->address - size;
    size_t width = opcode == OPCODE_SHORT_JUMP ? 1 : sizeof(distance);

    edit->size = size;
    edit->patched[0] = PREFIX_ADDRESS_SIZE;
    edit->patched[size - width - 1] = opcode;
    memcpy(edit->patched + size - width, &distance, width);
}

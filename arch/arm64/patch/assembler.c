#include "arch/arm64/patch/assembler.h"

#define JUMP 0x14000000U
#define CALL 0x94000000U

void emit_word(struct emitter *emitter, uint32_t word)
{
    emit_number(emitter, word, INSTRUCTION_SIZE);
}

void emit_operation(struct emitter *emitter, uint32_t operation, unsigned to, unsigned first,
                    unsigned second)
{
    emit_word(emitter, operation | second << 16 | first << 5 | to);
}

void emit_add(struct emitter *emitter, unsigned to, unsigned from, int64_t constant)
{
    emit_word(emitter,
              (constant < 0 ? 0xd1000000 : 0x91000000) | llabs(constant) << 10 | from << 5 | to);
}

void emit_shift_right(struct emitter *emitter, unsigned to, unsigned from, unsigned bits)
{
    emit_word(emitter, 0xd340fc00 | bits << 16 | from << 5 | to);
}

void emit_constant(struct emitter *emitter, unsigned to, uint32_t number)
{
    emit_word(emitter, 0x52800000 | (number & 0xffff) << 5 | to); /* movz */
    emit_word(emitter, 0x72a00000 | number >> 16 << 5 | to);      /* movk */
}

void emit_address(struct emitter *emitter, unsigned to, uint64_t address)
{
    uint32_t pages = (address >> 12) - (here(emitter) >> 12);

    emit_word(emitter, 0x90000000 | bits_of(pages, 0, 2) << 29 | bits_of(pages, 2, 19) << 5 | to);
    emit_add(emitter, to, to, bits_of(address, 0, 12));
}

void emit_load(struct emitter *emitter, unsigned to, unsigned base, uint64_t offset)
{
    emit_word(emitter, 0xf9400000 | offset / WORD_SIZE << 10 | base << 5 | to);
}

void emit_store(struct emitter *emitter, unsigned from, unsigned base, uint64_t offset)
{
    emit_word(emitter, 0xf9000000 | offset / WORD_SIZE << 10 | base << 5 | from);
}

uint32_t jump_word(uint64_t from, uint64_t target)
{
    return JUMP | bits_of(target - from, 2, 26);
}

void emit_jump(struct emitter *emitter, uint64_t target)
{
    emit_word(emitter, jump_word(here(emitter), target));
}

void emit_call(struct emitter *emitter, uint64_t target)
{
    emit_word(emitter, jump_word(here(emitter), target) | CALL);
}

size_t emit_branch(struct emitter *emitter, uint32_t condition)
{
    emit_word(emitter, condition);
    return emitter->stubs->code.count;
}

void land(struct emitter *emitter, size_t branch)
{
    uint8_t *place = emitter->stubs->code.items + branch - INSTRUCTION_SIZE;
    uint32_t word;

    memcpy(&word, place, sizeof(word));
    word |= ((emitter->stubs->code.count - branch) / INSTRUCTION_SIZE + 1) << 5;
    memcpy(place, &word, sizeof(word));
}

struct code_edit jump_edit(uint64_t address, uint32_t original, uint64_t target)
{
    struct code_edit edit = {address, address, .size = INSTRUCTION_SIZE};
    uint32_t jump = jump_word(address, target);

    memcpy(edit.original, &original, sizeof(original));
    memcpy(edit.patched, &jump, sizeof(jump));
    return edit;
}

static void emit_pair(struct emitter *emitter, uint32_t form, unsigned first, unsigned second,
                      int offset)
{
    emit_word(emitter,
              form | bits_of(offset, 3, 7) << 15 | second << 10 | REGISTER_SP << 5 | first);
}

void emit_saves(struct emitter *emitter)
{
    emit_pair(emitter, 0xa9800000, X16, X17, -STUB_FRAME_SIZE); /* stp, lowering sp first */
    mark(emitter, STUB_FRAME_SIZE);
    emit_pair(emitter, 0xa9000000, X15, REGISTER_LR, STUB_FRAME_X15);
    emitter->link_depth = STUB_FRAME_SIZE - STUB_FRAME_LINK;
    mark(emitter, 0);
}

void emit_restores(struct emitter *emitter)
{
    emit_pair(emitter, 0xa9400000, X15, REGISTER_LR, STUB_FRAME_X15);
    emitter->link_depth = 0;
    mark(emitter, 0);
    emit_pair(emitter, 0xa8c00000, X16, X17, STUB_FRAME_SIZE); /* ldp, raising sp after */
    mark(emitter, -STUB_FRAME_SIZE);
}

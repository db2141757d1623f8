#include "arch/x86_64/patch/hooks.h"

#include <stddef.h>

#include "arch/arch.h"
#include "arch/x86_64/patch/frames.h"

enum {
    RETURN_POINT = 11, /* in hook_entry.s */
    LANE_SHIFT = 6,
    CONDITION_NO_CARRY = 3,
    CONDITION_EQUAL = 4,
    CONDITION_NOT_EQUAL = 5,
};

_Static_assert(sizeof(struct hook_lane) == 1 << LANE_SHIFT, "the quick path shifts by that");

/* The kernel emulates a nop of one byte, where it would step through another instruction. */
const uint8_t bell_code[] = {0x90, 0xc3, 0x90, 0xc3};
const unsigned bell_code_size = sizeof(bell_code), table_bell_offset = 2;

uint64_t hooks_return_point(void)
{
    return hook_body_offset() + RETURN_POINT;
}

/* Returns the end of the instruction, for `land`. */
static size_t emit_branch(struct emitter *emitter, uint8_t condition)
{
    emit(emitter, (uint8_t[]){0x0f, 0x80 | condition, 0, 0, 0, 0}, 6);
    return emitter->stubs->code.count;
}

static void land(struct emitter *emitter, size_t branch)
{
    uint32_t distance = emitter->stubs->code.count - branch;

    memcpy(emitter->stubs->code.items + branch - sizeof(distance), &distance, sizeof(distance));
}

/* Leaves `bits` bits of the hash of rax, shifted down first. */
static void emit_hash(struct emitter *emitter, uint8_t shift, uint8_t bits)
{
    emit(emitter, (uint8_t[]){0x48, 0xc1, 0xe8, shift, 0x69, 0xc0}, 6); /* shr; imul */
    emit_number(emitter, HOOK_HASH, sizeof(int32_t));
    emit(emitter, (uint8_t[]){0xc1, 0xe8, 32 - bits}, 3); /* shr */
}

/* A countdown that has run out is never stored, as another thread could make that last. */
static size_t emit_countdown(struct emitter *emitter, enum hook_kind kind)
{
    emit_stack_access(emitter, OPCODE_ADDRESS, REGISTER_RAX, emitter->depth);
    emit_hash(emitter, HOOK_STACK_SHIFT, HOOK_LANE_BITS);
    emit(emitter, (uint8_t[]){0xc1, 0xe0, LANE_SHIFT}, 3); /* shl %eax */
    emit_address(emitter, REGISTER_RCX, hook_memory_of(emitter));
    EMIT(emitter, "\x48\x01\xc8\x48\x89\xf9"); /* add %rcx, %rax; mov %rdi, %rcx */
    if (kind == HOOK_CALLOC)
        EMIT(emitter, "\x48\x0f\xaf\xce");     /* imul %rsi, %rcx */
    EMIT(emitter, "\x48\xf7\xd1\x48\x03\x08"); /* not %rcx; add (%rax), %rcx */

    size_t branch = emit_branch(emitter, CONDITION_NO_CARRY);
    EMIT(emitter, "\x48\xff\xc1\x48\x89\x08"); /* inc %rcx; mov %rcx, (%rax) */
    return branch;
}

static size_t emit_filter(struct emitter *emitter)
{
    EMIT(emitter, "\x48\x89\xf8"); /* mov %rdi, %rax */
    emit_hash(emitter, HOOK_ADDRESS_SHIFT, HOOK_BUCKET_BITS);
    emit_address(emitter, REGISTER_RCX,
                 hook_memory_of(emitter) + offsetof(struct hook_memory, counts));
    EMIT(emitter, "\x80\x3c\x01\x00"); /* cmpb $0, (%rcx,%rax) */
    return emit_branch(emitter, CONDITION_NOT_EQUAL);
}

struct side_path emit_quick_hook(struct emitter *emitter, const struct stub_request *request)
{
    struct side_path side = {.depth = emitter->depth};
    size_t nested = 0;

    if (hook_makes_the_call(request->hook)) {
        emit_address(emitter, REGISTER_RAX, emitter->places.code + hooks_return_point());
        emit_stack_access(emitter, OPCODE_COMPARE, REGISTER_RAX,
                          emitter->depth + request->site->depth);
        nested = emit_branch(emitter, CONDITION_EQUAL);
    }
    if (request->hook <= HOOK_ALIGNED_NEW) {
        side.branch = emit_countdown(emitter, request->hook);
    } else if (request->hook == HOOK_FREE) {
        side.branch = emit_filter(emitter);
    } else {
        emit_jump(emitter, 0);
        side.branch = emitter->stubs->code.count;
    }
    if (nested)
        land(emitter, nested);
    side.rejoin = emitter->stubs->code.count;
    return side;
}

void emit_true_caller(struct emitter *emitter, const struct site *site)
{
    EMIT(emitter, "\x51"); /* push %rcx */
    mark(emitter, WORD_SIZE);
    emit_address(emitter, REGISTER_RCX, emitter->places.code + hooks_return_point());
    EMIT(emitter, "\x48\x39\xc8\x59"); /* cmp %rcx, %rax; pop %rcx */
    mark(emitter, -WORD_SIZE);

    size_t ordinary = emit_branch(emitter, CONDITION_NOT_EQUAL);
    emit_stack_access(emitter, OPCODE_LOAD, REGISTER_RAX, emitter->depth + site->depth + WORD_SIZE);
    land(emitter, ordinary);
}

#define FIELD(name) offsetof(struct hook_frame, name)

static void emit_frame(struct emitter *emitter, const struct stub_request *request)
{
    const struct stub_places *places = &emitter->places;

    emit_stack_step(emitter, sizeof(struct hook_frame));
    emit_register_saves(emitter);
    emit_field(emitter, FIELD(report.registers[REGISTER_RIP]),
               places->bias + request->site->address);
    emit_constant(emitter, FIELD(kind), request->hook);
    emit_field(emitter, FIELD(function), places->bias + request->callee);
    emit_copy(emitter, OPCODE_LOAD, emitter->depth + request->site->depth, FIELD(return_address));
    emit_field(emitter, FIELD(memory), hook_memory_of(emitter));
    emit_field(emitter, FIELD(period), places->counters + offsetof(struct gates, period));
    emit_field(emitter, FIELD(bell), places->counters + emitter->layout->size);
    EMIT(emitter, "\x48\xb8"); /* movabs $HOOK_MARK, %rax */
    emit_number(emitter, HOOK_MARK, sizeof(uint64_t));
    EMIT(emitter, "\x48\x31\xe0"); /* xor %rsp, %rax */
    emit_stack_access(emitter, OPCODE_STORE, REGISTER_RAX, FIELD(mark));
}

/* Undoes what the function did before its site, and returns from it. */
static void emit_return(struct emitter *emitter, const struct stub_request *request)
{
    const struct site *site = request->site;

    emit_copy(emitter, OPCODE_LOAD, FIELD(result), saved_place(emitter, REGISTER_RAX));
    emit_stack_step(emitter, -(int)sizeof(struct hook_frame));
    emit_restores(emitter, site->displaced.flags_dead);
    for (int i = 0; i < PRESERVED_COUNT; i++) {
        if (site->saved_at[i])
            emit_stack_access(emitter, OPCODE_LOAD, preserved_registers[i],
                              site->depth - site->saved_at[i]);
    }
    emit_stack_access(emitter, OPCODE_ADDRESS, REGISTER_RSP, site->depth);
    emitter->original = request->start;
    mark(emitter, 0);
    EMIT(emitter, "\xc3");
}

void emit_slow_hook(struct emitter *emitter, const struct stub_request *request,
                    struct side_path side)
{
    uint64_t rejoin = emitter->places.code + side.rejoin;

    land(emitter, side.branch);
    emitter->depth = side.depth;
    mark(emitter, 0);
    emit_frame(emitter, request);
    EMIT(emitter, "\x48\x89\xe7\xe8"); /* mov %rsp, %rdi; call */
    emit_distance(emitter, emitter->places.code + hook_body_offset());
    emit_constant(emitter, FIELD(mark), 0);
    emit_scratch_restores(emitter);
    EMIT(emitter, "\x84\xc0"); /* test %al, %al */

    size_t has_called = emit_branch(emitter, CONDITION_NOT_EQUAL);
    emit_stack_step(emitter, -(int)sizeof(struct hook_frame));
    emit_jump(emitter, rejoin);
    land(emitter, has_called);
    mark(emitter, sizeof(struct hook_frame));
    emit_return(emitter, request);
}

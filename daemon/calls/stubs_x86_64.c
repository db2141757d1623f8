#include "daemon/calls/stubs.h"

#include <asm/hwcap2.h>
#include <assert.h>
#include <sys/auxv.h>

#include "daemon/calls/decode_x86_64.h"
#include "lib/base/range.h"

enum {
    WORD = 8,
    STUB_ALIGNMENT = 32,
    MODRM_CALL_TO_JUMP = 0x30, /* turns /2 into /4 */
};

extern const uint8_t routines_start[], routine_count[], routine_count_edge[], routine_gate[],
    routines_parameters[];

/* As at the end of routines_x86_64.S. */
struct parameters {
    uint64_t slots, shared_slot, shortcuts, scratch_offset, slot_shift, slot_mask;
    uint64_t edges_offset, edge_shift, edge_mask;
    uint64_t gates;
};

struct emitter {
    struct stubs *stubs;
    const struct layout *layout;
    uint64_t original, depth; /* of the current moment */
};

#define EMIT(emitter, literal) emit(emitter, literal, sizeof(literal) - 1)

bool stubs_can_tell_threads_apart(void)
{
    return getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
}

static uint64_t routine_offset(const uint8_t *label)
{
    return (uintptr_t)label - (uintptr_t)routines_start;
}

static uint64_t here(const struct emitter *emitter)
{
    return emitter->stubs->places.code + emitter->stubs->code.count;
}

static void emit(struct emitter *emitter, const void *bytes, size_t size)
{
    vector_append(&emitter->stubs->code, bytes, size);
}

static void emit_number(struct emitter *emitter, uint64_t number, size_t size)
{
    emit(emitter, &number, size);
}

/* A 32-bit distance that ends an instruction. */
static void emit_distance(struct emitter *emitter, uint64_t target)
{
    emit_number(emitter, target - here(emitter) - sizeof(int32_t), sizeof(int32_t));
}

static void emit_jump(struct emitter *emitter, uint64_t target)
{
    EMIT(emitter, "\xe9");
    emit_distance(emitter, target);
}

/* Records that the instruction just emitted has changed the depth. */
static void mark(struct emitter *emitter, int pushed)
{
    struct stubs *stubs = emitter->stubs;

    emitter->depth += pushed;
    if (stubs->moments.count &&
        stubs->moments.items[stubs->moments.count - 1].offset == stubs->code.count)
        stubs->moments.count--;
    vector_push(&stubs->moments,
                (struct moment){stubs->code.count, emitter->original, emitter->depth});
}

/* lea -pushed(%rsp), %rsp, which leaves the flags alone. */
static void emit_stack_step(struct emitter *emitter, int pushed)
{
    bool is_short = -pushed >= INT8_MIN && -pushed <= INT8_MAX;

    emit(emitter, is_short ? "\x48\x8d\x64\x24" : "\x48\x8d\xa4\x24", 4);
    emit_number(emitter, -pushed, is_short ? 1 : 4);
    mark(emitter, pushed);
}

/* Leaves the number on the stack. */
static void emit_routine_call(struct emitter *emitter, const uint8_t *routine, uint32_t number)
{
    EMIT(emitter, "\x68"); /* push $number */
    emit_number(emitter, number, 4);
    mark(emitter, WORD);
    EMIT(emitter, "\xe8");
    emit_distance(emitter, emitter->stubs->places.code + routine_offset(routine));
}

static void emit_detour(struct emitter *emitter, const uint8_t *routine, uint32_t number)
{
    emit_stack_step(emitter, RED_ZONE_SIZE);
    emit_routine_call(emitter, routine, number);
    emit_stack_step(emitter, -RED_ZONE_SIZE - WORD);
}

/* Where the rare path leaves the quick one, and where it comes back. */
struct side_path {
    size_t branch;
    uint64_t rejoin, depth;
};

/* For the thread that called the function first. */
static struct side_path emit_quick_count(struct emitter *emitter, uint32_t number, bool saves_flags)
{
    uint64_t private_memory = emitter->stubs->places.private_memory;
    uint64_t shortcut =
        private_memory + emitter->layout->shortcuts_offset + number * sizeof(struct slot);
    struct side_path side;

    emit_stack_step(emitter, RED_ZONE_SIZE);
    EMIT(emitter, "\x50"); /* push %rax */
    mark(emitter, WORD);
    if (saves_flags) {
        EMIT(emitter, "\x9f\x0f\x90\xc0\x50"); /* lahf; seto %al; push %rax */
        mark(emitter, WORD);
    }
    EMIT(emitter, "\xf3\x48\x0f\xae\xc0"); /* rdfsbase %rax */
    EMIT(emitter, "\x48\x3b\x05");         /* cmp owner(%rip), %rax */
    emit_distance(emitter, shortcut + offsetof(struct slot, owner));
    EMIT(emitter, "\x75\x00"); /* jne */
    side.branch = emitter->stubs->code.count;
    EMIT(emitter, "\x48\x8d\x05"); /* lea scratch counter(%rip), %rax */
    emit_distance(emitter,
                  private_memory + emitter->layout->scratch_offset + (uint64_t)number * WORD);
    EMIT(emitter, "\x48\x03\x05"); /* add distance(%rip), %rax */
    emit_distance(emitter, shortcut + offsetof(struct slot, distance));
    EMIT(emitter, "\x48\xff\x00"); /* incq (%rax) */
    side.rejoin = here(emitter);
    side.depth = emitter->depth;
    if (saves_flags) {
        EMIT(emitter, "\x58"); /* pop %rax */
        mark(emitter, -WORD);
        EMIT(emitter, "\x04\x7f\x9e"); /* add $127, %al; sahf */
    }
    EMIT(emitter, "\x58"); /* pop %rax */
    mark(emitter, -WORD);
    emit_stack_step(emitter, -RED_ZONE_SIZE);
    return side;
}

static void emit_rare_count(struct emitter *emitter, uint32_t number, struct side_path side)
{
    struct stubs *stubs = emitter->stubs;

    assert(stubs->code.count - side.branch <= INT8_MAX);
    stubs->code.items[side.branch - 1] = stubs->code.count - side.branch;
    emitter->depth = side.depth;
    mark(emitter, 0);
    emit_routine_call(emitter, routine_count, number);
    emit_stack_step(emitter, -WORD);
    emit_jump(emitter, side.rejoin);
}

/*
 * The callee must see the original return address, which exceptions are looked up by. The real call
 * only keeps the processor's return predictor in step for the frames above.
 */
static void emit_return_address(struct emitter *emitter, uint64_t address)
{
    EMIT(emitter, "\xe8"); /* call over the address */
    emit_number(emitter, WORD, 4);

    uint64_t stored = here(emitter);
    emit_number(emitter, address, WORD);
    mark(emitter, WORD);
    emit_stack_step(emitter, -WORD);
    EMIT(emitter, "\xff\x35"); /* push address(%rip) */
    emit_distance(emitter, stored);
    mark(emitter, WORD);
}

static void emit_displaced(struct emitter *emitter, const struct displaced *displaced,
                           const uint8_t *bytes)
{
    uint64_t target = emitter->stubs->places.bias + displaced->target;
    uint8_t copy[ZYDIS_MAX_INSTRUCTION_LENGTH];

    if (displaced->move == MOVE_CALL || displaced->move == MOVE_INDIRECT_CALL)
        emit_return_address(emitter, emitter->original + displaced->length);

    switch (displaced->move) {
    case MOVE_CALL:
    case MOVE_JUMP:
        emit_jump(emitter, target);
        break;
    case MOVE_BRANCH:
        emit(emitter, (uint8_t[]){0x0f, 0x80 | displaced->detail}, 2);
        emit_distance(emitter, target);
        break;
    case MOVE_COPY:
    case MOVE_INDIRECT_CALL:
        memcpy(copy, bytes, displaced->length);
        if (displaced->move == MOVE_INDIRECT_CALL)
            copy[displaced->detail] ^= MODRM_CALL_TO_JUMP;
        if (displaced->relative_at) {
            uint32_t distance = target - here(emitter) - displaced->length;

            memcpy(copy + displaced->relative_at, &distance, sizeof(distance));
        }
        emit(emitter, copy, displaced->length);
        break;
    }
}

static void emit_stub(struct emitter *emitter, const struct candidate *candidate, uint32_t number)
{
    const struct site *site = &candidate->site;
    const struct layout *layout = emitter->layout;
    uint64_t address = emitter->stubs->places.bias + site->address;
    bool is_quick = candidate->counted && layout->slot_bits && !layout->edge_bits;
    struct side_path side = {0};

    emitter->original = address;
    emitter->depth = 0;
    mark(emitter, 0);
    if (is_quick)
        side = emit_quick_count(emitter, number, !site->flags_dead);
    else if (candidate->counted)
        emit_detour(emitter, layout->edge_bits ? routine_count_edge : routine_count, number);
    if (candidate->gate)
        emit_detour(emitter, routine_gate, candidate->gate);

    for (int i = 0; i < site->count; i++) {
        mark(emitter, 0);
        emit_displaced(emitter, &site->instructions[i],
                       site->bytes + (emitter->original - address));
        emitter->original += site->instructions[i].length;
    }
    if (site->falls_through) {
        mark(emitter, 0);
        emit_jump(emitter, emitter->original);
    }
    emitter->original = address;
    if (is_quick)
        emit_rare_count(emitter, number, side);
}

static void emit_routines(struct emitter *emitter)
{
    const struct layout *layout = emitter->layout;
    const struct places *places = &emitter->stubs->places;
    uint64_t owned_slots = layout_slot_count(layout) - 1;
    struct parameters parameters = {
        .slots = places->private_memory,
        .shared_slot = places->private_memory + owned_slots * sizeof(struct slot),
        .shortcuts = places->private_memory + layout->shortcuts_offset,
        .scratch_offset = layout->scratch_offset,
        .slot_shift = 32 - layout->slot_bits,
        .slot_mask = (owned_slots - 1) * sizeof(struct slot),
        .edges_offset = layout->edges_offset,
        .edge_shift = 64 - layout->edge_bits,
        .edge_mask = ((UINT64_C(1) << layout->edge_bits) - 1) * sizeof(struct edge),
        .gates = places->shared_memory,
    };

    emit(emitter, routines_start, routine_offset(routines_parameters));
    emit(emitter, &parameters, sizeof(parameters));
}

void stubs_write(struct stubs *stubs, const struct candidate *const *candidates,
                 const struct layout *layout, struct places places)
{
    struct emitter emitter = {.stubs = stubs, .layout = layout};

    stubs->places = places;
    stubs->code.count = stubs->entries.count = stubs->moments.count = 0;
    emit_routines(&emitter);
    for (uint32_t i = 0; i < layout->stub_count; i++) {
        vector_resize(&stubs->code, round_up(stubs->code.count, STUB_ALIGNMENT));
        vector_push(&stubs->entries, stubs->code.count);
        emit_stub(&emitter, candidates[i], i);
    }
}

void stubs_deinit(struct stubs *stubs)
{
    vector_deinit(&stubs->code);
    vector_deinit(&stubs->entries);
    vector_deinit(&stubs->moments);
}

void stubs_jump(const struct stubs *stubs, size_t number, const struct site *site,
                uint8_t jump[JUMP_SIZE])
{
    uint32_t distance = stubs->places.code + stubs->entries.items[number] -
                        (stubs->places.bias + site->address + JUMP_SIZE);

    jump[0] = 0xe9;
    memcpy(jump + 1, &distance, sizeof(distance));
}

uint64_t stubs_moved_address(const struct stubs *stubs, size_t number, uint64_t address)
{
    size_t index = count_up_to(&stubs->moments, stubs->entries.items[number]);

    while (stubs->moments.items[index].address != address)
        index++;
    return stubs->places.code + stubs->moments.items[index].offset;
}

bool stubs_is_gate(const struct stubs *stubs, uint64_t pc)
{
    return pc >= stubs->places.code + routine_offset(routine_gate) &&
           pc < stubs->places.code + routine_offset(routines_parameters);
}

static uint64_t routine_depth(uint64_t offset)
{
    struct cursor code = cursor_over(routines_start, offset);
    struct instruction instruction;
    uint64_t depth = 0;

    while (instruction_decode(&code, 0, &instruction)) {
        if (instruction.parts.mnemonic == ZYDIS_MNEMONIC_PUSH)
            depth += WORD;
        else if (instruction.parts.mnemonic == ZYDIS_MNEMONIC_POP)
            depth -= WORD;
    }
    return depth;
}

bool stubs_resolve(const struct stubs *stubs, const struct capture *capture,
                   struct registers *registers)
{
    uint64_t pc = registers->value[REGISTER_PC], sp = registers->value[REGISTER_SP];

    if (pc - stubs->places.code < routine_offset(routines_parameters)) {
        sp += routine_depth(pc - stubs->places.code);
        if (!capture_read(capture, sp, &pc, sizeof(pc)))
            return false;
        sp += WORD;
    }

    size_t count = count_up_to(&stubs->moments, pc - stubs->places.code);
    if (!count || pc - stubs->places.code >= stubs->code.count)
        return false;
    registers->value[REGISTER_PC] = stubs->moments.items[count - 1].address;
    registers->value[REGISTER_SP] = sp + stubs->moments.items[count - 1].depth;
    return true;
}

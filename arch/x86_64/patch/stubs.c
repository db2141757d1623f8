#include "arch/stubs.h"

#include <assert.h>
#include <sys/param.h>

#include "arch/arch.h"
#include "arch/x86_64/patch/decode.h"

enum {
    STUB_ALIGNMENT = 16,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    PREFIX_ADDRESS_SIZE = 0x67, /* means nothing to a direct call */
};

extern const uint8_t routine_start[], routine_spin[], routine_passed[], routine_parameters[];

/* As at the end of routine.S. */
struct parameters {
    uint64_t private_page, counters, table;
    uint64_t lane_shift, lane_mask, lane_size;
    uint64_t edge_hash, edge_shift, edge_mask;
    uint64_t gate_spins;
};

struct emitter {
    struct stubs *stubs;
    const struct counter_layout *layout;
    struct stub_places places;
    uint64_t original, depth; /* of the current moment */
};

#define EMIT(emitter, literal) emit(emitter, literal, sizeof(literal) - 1)

static uint64_t routine_offset(const uint8_t *label)
{
    return (uintptr_t)label - (uintptr_t)routine_start;
}

static uint64_t here(const struct emitter *emitter)
{
    return emitter->places.code + emitter->stubs->code.count;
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
    emit_number(emitter, OPCODE_JUMP, 1);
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

/* Frees rax, rcx and the flags. */
static void emit_saves(struct emitter *emitter, bool flags_dead)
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

static void emit_restores(struct emitter *emitter, bool flags_dead)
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

static void emit_routine_call(struct emitter *emitter, int32_t number)
{
    EMIT(emitter, "\x68"); /* push $number */
    emit_number(emitter, number, sizeof(number));
    mark(emitter, WORD_SIZE);
    emit_number(emitter, OPCODE_CALL, 1);
    emit_distance(emitter, emitter->places.code);
    EMIT(emitter, "\x58"); /* pop %rax */
    mark(emitter, -WORD_SIZE);
}

static void emit_key(struct emitter *emitter)
{
    EMIT(emitter, "\x48\x89\xe1"); /* mov %rsp, %rcx */
    EMIT(emitter, "\x48\x0b\x0d"); /* or key_bits(%rip), %rcx */
    emit_distance(emitter, emitter->places.private_page + PRIVATE_KEY_BITS);
}

static void emit_edge_count(struct emitter *emitter, const struct site *site, uint32_t number)
{
    emit_key(emitter);
    EMIT(emitter, "\x48\x8b\x84\x24"); /* mov return address(%rsp), %rax */
    emit_number(emitter, emitter->depth + site->depth, sizeof(int32_t));
    emit_routine_call(emitter, number);
}

/* Where the rare path leaves the quick one, and where it comes back. */
struct side_path {
    size_t branch, rejoin;
    uint64_t depth;
};

/* For a thread that owns the cell in its key's own lane. */
static struct side_path emit_quick_count(struct emitter *emitter, uint32_t number)
{
    struct side_path side = {.depth = emitter->depth};

    emit_key(emitter);
    EMIT(emitter, "\x69\xc1"); /* imul $KEY_HASH, %ecx, %eax */
    emit_number(emitter, KEY_HASH, sizeof(int32_t));
    EMIT(emitter, "\xc1\xe8"); /* shr $lane_shift, %eax */
    emit_number(emitter, 32 - emitter->layout->lane_bits, 1);
    EMIT(emitter, "\x69\xc0"); /* imul $lane_size, %eax, %eax */
    emit_number(emitter, emitter->layout->lane_size, sizeof(int32_t));
    EMIT(emitter, "\x48\x03\x05"); /* add table(%rip), %rax */
    emit_distance(emitter, emitter->places.code + routine_offset(routine_parameters) +
                               offsetof(struct parameters, table));
    EMIT(emitter, "\x48\x39\x88"); /* cmp %rcx, owner(%rax) */
    emit_number(emitter, number * sizeof(struct cell), sizeof(int32_t));
    EMIT(emitter, "\x75\x00"); /* jne */
    side.branch = emitter->stubs->code.count;
    EMIT(emitter, "\x48\xff\x80"); /* incq count(%rax) */
    emit_number(emitter, number * sizeof(struct cell) + CELL_COUNT, sizeof(int32_t));
    side.rejoin = emitter->stubs->code.count;
    return side;
}

static void emit_rare_count(struct emitter *emitter, uint32_t number, struct side_path side)
{
    struct stubs *stubs = emitter->stubs;

    assert(stubs->code.count - side.branch <= INT8_MAX);
    stubs->code.items[side.branch - 1] = stubs->code.count - side.branch;
    emitter->depth = side.depth;
    mark(emitter, 0);
    emit_routine_call(emitter, number);
    emit_number(emitter, OPCODE_SHORT_JUMP, 1);
    emit_number(emitter, side.rejoin - stubs->code.count - 1, 1);
}

static void emit_displaced(struct emitter *emitter, const struct displaced *displaced)
{
    uint64_t target = emitter->places.bias + displaced->target;
    uint8_t copy[MAX_INSTRUCTION_SIZE];

    if (displaced->move == MOVE_COPY) {
        uint32_t distance = target - here(emitter) - displaced->length;

        memcpy(copy, displaced->bytes, displaced->length);
        if (displaced->relative_at)
            memcpy(copy + displaced->relative_at, &distance, sizeof(distance));
        emit(emitter, copy, displaced->length);
        return;
    }
    if (displaced->move == MOVE_BRANCH)
        emit(emitter, (uint8_t[]){0x0f, 0x80 | displaced->condition}, 2);
    else if (displaced->move == MOVE_INDIRECT_CALL)
        EMIT(emitter, "\xff\x25"); /* jmp *slot(%rip) */
    else
        emit_number(emitter, OPCODE_JUMP, 1);
    emit_distance(emitter, target);
}

static void emit_lead(struct emitter *emitter, const struct site *site)
{
    for (int done = 1; done <= site->lead.size; done++) {
        emit(emitter, &site->lead.bytes[done - 1], 1);
        if (site->lead.ends >> done & 1) {
            emitter->original = site->address + done;
            mark(emitter, 0);
        }
    }
}

static bool is_call(const struct site *site)
{
    return site->displaced.move == MOVE_CALL || site->displaced.move == MOVE_INDIRECT_CALL;
}

static void emit_stub(struct emitter *emitter, const struct stub_request *request, uint32_t number)
{
    const struct site *site = request->site;
    bool is_quick = request->counts && !emitter->layout->edge_bits;
    struct side_path side = {0};

    emitter->original = site->address;
    emitter->depth = is_call(site) ? WORD_SIZE : 0;
    mark(emitter, 0);
    emit_saves(emitter, site->displaced.flags_dead);
    if (is_quick)
        side = emit_quick_count(emitter, number);
    else if (request->counts)
        emit_edge_count(emitter, site, number);
    if (request->gate)
        emit_routine_call(emitter, -request->gate);
    emit_restores(emitter, site->displaced.flags_dead);
    emit_lead(emitter, site);
    emit_displaced(emitter, &site->displaced);
    if (site->displaced.falls_through) {
        emitter->original += site->displaced.length;
        mark(emitter, 0);
        emit_jump(emitter, emitter->places.bias + emitter->original);
    }
    emitter->original = site->address;
    if (is_quick)
        emit_rare_count(emitter, number, side);
}

static void emit_routine(struct emitter *emitter, uint32_t gate_spins)
{
    const struct counter_layout *layout = emitter->layout;
    struct parameters parameters = {
        .private_page = emitter->places.private_page,
        .counters = emitter->places.counters,
        .table = emitter->places.counters + layout->table_offset,
        .lane_shift = 32 - layout->lane_bits,
        .lane_mask = (1U << layout->lane_bits) - 1,
        .lane_size = layout->lane_size,
        .edge_hash = 0x9e3779b97f4a7c15,
        .edge_shift = 64 - layout->edge_bits,
        .edge_mask = (1U << layout->edge_bits) - 1,
        .gate_spins = gate_spins,
    };

    emit(emitter, routine_start, routine_offset(routine_parameters));
    emit(emitter, &parameters, sizeof(parameters));
}

void stubs_write(struct stubs *stubs, const struct stub_request *requests,
                 const struct counter_layout *layout, struct stub_places places,
                 uint32_t gate_spins)
{
    struct emitter emitter = {stubs, layout, .places = places};

    *stubs = (struct stubs){0};
    emit_routine(&emitter, gate_spins);
    for (uint32_t i = 0; i < layout->stub_count; i++) {
        vector_resize(&stubs->code, round_up(stubs->code.count, STUB_ALIGNMENT));
        vector_push(&stubs->entries, stubs->code.count);
        emit_stub(&emitter, &requests[i], i);
    }
}

void stubs_deinit(struct stubs *stubs)
{
    vector_deinit(&stubs->code);
    vector_deinit(&stubs->entries);
    vector_deinit(&stubs->moments);
}

/* Makes the edit a transfer of `size` bytes that ends in an opcode and its distance. */
static void write_transfer(struct code_edit *edit, uint8_t size, uint8_t opcode, uint64_t target)
{
    uint32_t distance = target - edit->address - size;
    size_t width = opcode == OPCODE_SHORT_JUMP ? 1 : sizeof(distance);

    edit->size = size;
    edit->patched[0] = PREFIX_ADDRESS_SIZE;
    edit->patched[size - width - 1] = opcode;
    memcpy(edit->patched + size - width, &distance, width);
}

void stubs_edits(const struct site *site, uint64_t bias, uint64_t entry, struct code_edit *edits)
{
    for (int i = 0; i <= site->relay_count; i++) {
        struct code_edit *edit = &edits[i];
        uint8_t lead_size = i ? 0 : site->lead.size;

        *edit = (struct code_edit){bias + (i ? site->relays[i - 1].address : site->address),
                                   .site = bias + site->address};
        memcpy(edit->original, site->lead.bytes, lead_size);
        memcpy(edit->original + lead_size, i ? site->relays[i - 1].original : site->displaced.bytes,
               MAX_EDIT_SIZE - lead_size);
        if (i < site->relay_count)
            write_transfer(edit, SHORT_JUMP_SIZE, OPCODE_SHORT_JUMP,
                           bias + site->relays[i].address);
        else if (is_call(site))
            write_transfer(edit, site->displaced.length, OPCODE_CALL, entry);
        else
            write_transfer(edit, JUMP_SIZE, OPCODE_JUMP, entry);
    }
}

struct range site_span(const struct site *site)
{
    uint64_t target = site->displaced.target ? site->displaced.target : site->address;

    return (struct range){MIN(site->address, target), MAX(site->address, target), 0};
}

void stubs_spin(uint32_t turns)
{
    while (turns--)
        __builtin_ia32_pause();
}

bool stubs_waits_at(uint64_t offset)
{
    return offset >= routine_offset(routine_spin) && offset < routine_offset(routine_passed);
}

unsigned stubs_waiting_gate(uint64_t code, const thread_registers *registers)
{
    return stubs_waits_at(registers->rip - code) && registers->rdi <= GATE_EXEC ? registers->rdi
                                                                                : 0;
}

void stubs_pass_gate(uint64_t code, thread_registers *registers)
{
    registers->rip = code + routine_offset(routine_passed);
}

bool stubs_routine_depth(uint64_t offset, uint64_t *depth)
{
    struct cursor code = cursor_over(routine_start, offset);
    struct bare_instruction instruction;

    if (offset >= routine_offset(routine_parameters))
        return false;
    for (*depth = 0; instruction_decode(&code, 0, &instruction);) {
        if (instruction.parts.mnemonic == ZYDIS_MNEMONIC_PUSH)
            *depth += WORD_SIZE;
        else if (instruction.parts.mnemonic == ZYDIS_MNEMONIC_POP)
            *depth -= WORD_SIZE;
    }
    return true;
}

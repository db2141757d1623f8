/*
 * After its word for breakpoints, a function of BEAM's notes where to resume should it yield:
 * `lea resume(%rip), %rdx`. That is the site. All registers that C may change are free there, as
 * a breakpoint would call C. Nothing may be pushed on the Erlang stack, so the routine is called on
 * the thread's own, with the Erlang stack pointer where BEAM's quick calls keep it.
 */
#include "arch/runtimes.h"
#include "arch/x86_64/patch/emitter.h"

enum {
    BEAM_STUB_SIZE = 112,
    SITE_OFFSET = BEAM_BREAKPOINT_SIZE,
    SITE_SIZE = 7,
    RESUME_OFFSET = 24,
    ROUTINE_ROOM = 1024,
    STACK_DISTANCE = 2 * BEAM_SCHEDULER_STACK_REACH,
};

#define SITE_BYTES "\x48\x8d\x15\x09\x00\x00\x00"

uint64_t beam_stub_offset(uint32_t number)
{
    return ROUTINE_ROOM + (uint64_t)number * BEAM_STUB_SIZE;
}

static void emit_call_aside(struct emitter *emitter, uint32_t number, uint64_t entry)
{
    EMIT(emitter, "\x4c\x8d\x15"); /* lea site(%rip), %r10 */
    emit_distance(emitter, entry + SITE_OFFSET);
    EMIT(emitter, "\x48\x8b\x04\x24"); /* mov (%rsp), %rax */
    EMIT(emitter, "\x48\x89\xe5");     /* mov %rsp, %rbp */
    EMIT(emitter, "\x48\x8d\xa3");     /* lea -distance(%rbx), %rsp */
    emit_number(emitter, -STACK_DISTANCE, sizeof(int32_t));
    emit_routine_call(emitter, number);
    EMIT(emitter, "\x48\x89\xec"); /* mov %rbp, %rsp */
}

void beam_stub_write(struct stubs *stubs, const struct counter_layout *layout,
                     struct stub_places places, uint32_t number, const struct beam_entry *function)
{
    uint64_t entry = function->address;
    struct emitter emitter = {stubs, layout, places, .origin = beam_stub_offset(number)};
    struct side_path side = {0};

    *stubs = (struct stubs){0};
    emit_key(&emitter, KEY_FROM_SCHEDULER);
    if (layout->edge_bits)
        emit_call_aside(&emitter, number, entry);
    else
        side = emit_quick_count(&emitter, number);
    EMIT(&emitter, "\x48\x8d\x15"); /* lea resume(%rip), %rdx */
    emit_distance(&emitter, entry + RESUME_OFFSET);
    emit_jump(&emitter, entry + SITE_OFFSET + SITE_SIZE);
    if (!layout->edge_bits) {
        emit_side_start(&emitter, side);
        emit_call_aside(&emitter, number, entry);
        emit_side_end(&emitter, side);
    }
}

bool beam_entry_is_plain(const struct beam_entry *entry)
{
    const uint8_t *bytes = entry->bytes;

    return entry->address % WORD_SIZE == 0 && bytes[0] == OPCODE_SHORT_JUMP &&
           bytes[3] == OPCODE_CALL && memcmp(bytes + SITE_OFFSET, SITE_BYTES, SITE_SIZE) == 0;
}

struct code_edit beam_entry_edit(const struct beam_entry *entry, uint64_t stub)
{
    struct code_edit edit = {entry->address + SITE_OFFSET, .site = entry->address + SITE_OFFSET};

    memcpy(edit.original, SITE_BYTES, JUMP_SIZE);
    write_transfer(&edit, JUMP_SIZE, OPCODE_JUMP, stub);
    return edit;
}

void beam_stubs_leave(uint64_t offset, const address_list *entries, uint64_t *registers)
{
    uint64_t number = (offset - ROUTINE_ROOM) / BEAM_STUB_SIZE;

    if (offset < ROUTINE_ROOM)
        registers[REGISTER_PC] = registers[REGISTER_R10];
    else if (number < entries->count)
        registers[REGISTER_PC] = entries->items[number] + SITE_OFFSET;
    if (registers[REGISTER_RBX] - registers[REGISTER_SP] <= 2 * (uint64_t)STACK_DISTANCE)
        registers[REGISTER_SP] = registers[REGISTER_FP];
}

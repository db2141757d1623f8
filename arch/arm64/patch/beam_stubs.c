/*
 * After its room for a breakpoint, a function of BEAM's notes its own address, should it yield:
 * `adr x2, entry`. That is the site. Its return address is on the Erlang stack by then, and the
 * thread's own stack is free for a stub's frame.
 */
#include "arch/arm64/patch/counting.h"
#include "arch/runtimes.h"

enum {
    BEAM_STUB_SIZE = 144,
    SITE_OFFSET = BEAM_BREAKPOINT_SIZE,
    SITE_REGISTER = 2,
    ROUTINE_ROOM = 1024,
};

static uint32_t word_of(const struct beam_entry *entry, size_t offset)
{
    uint32_t word;

    memcpy(&word, entry->bytes + offset, sizeof(word));
    return word;
}

static uint64_t noted_address(const struct beam_entry *entry)
{
    return relative_address(word_of(entry, SITE_OFFSET), entry->address + SITE_OFFSET);
}

uint64_t beam_stub_offset(uint32_t number)
{
    return ROUTINE_ROOM + (uint64_t)number * BEAM_STUB_SIZE;
}

void beam_stub_write(struct stubs *stubs, const struct counter_layout *layout,
                     struct stub_places places, uint32_t number, const struct beam_entry *function)
{
    struct emitter emitter = {stubs, layout, places, .origin = beam_stub_offset(number)};

    *stubs = (struct stubs){0};
    emit_saves(&emitter);
    if (layout->edge_bits)
        emit_load(&emitter, X16, BEAM_REGISTER_STACK, 0);
    emit_count(&emitter, number);
    emit_restores(&emitter);
    emit_address(&emitter, SITE_REGISTER, noted_address(function));
    emit_jump(&emitter, function->address + SITE_OFFSET + INSTRUCTION_SIZE);
}

bool beam_entry_is_plain(const struct beam_entry *entry)
{
    uint32_t site = word_of(entry, SITE_OFFSET);

    return forms_address(site) && destination_of(site) == SITE_REGISTER &&
           entry->address - noted_address(entry) <= BEAM_BREAKPOINT_SLACK &&
           instruction_of(word_of(entry, SITE_OFFSET - INSTRUCTION_SIZE), 0).flow == FLOW_CALL;
}

struct code_edit beam_entry_edit(const struct beam_entry *entry, uint64_t stub)
{
    return jump_edit(entry->address + SITE_OFFSET, word_of(entry, SITE_OFFSET), stub);
}

void beam_stubs_leave(uint64_t offset, const address_list *entries, uint64_t *registers)
{
    if (offset < ROUTINE_ROOM)
        offset += registers[REGISTER_LR] - registers[REGISTER_PC];

    uint64_t number = (offset - ROUTINE_ROOM) / BEAM_STUB_SIZE;
    if (number < entries->count)
        registers[REGISTER_PC] = entries->items[number] + SITE_OFFSET;
}

#include "arch/stubs.h"

#include <sys/param.h>

#include "arch/arch.h"
#include "arch/x86_64/patch/decode.h"
#include "arch/x86_64/patch/hooks.h"
#include "arch/x86_64/patch/table_hooks.h"

static void emit_edge_count(struct emitter *emitter, const struct stub_request *request,
                            uint32_t number)
{
    const struct site *site = request->site;

    if (site->has_no_caller) {
        EMIT(emitter, "\x31\xc0"); /* xor %eax, %eax */
    } else {
        EMIT(emitter, "\x48\x8b\x84\x24"); /* mov return address(%rsp), %rax */
        emit_number(emitter, emitter->depth + site->depth, sizeof(int32_t));
    }
    if (hook_makes_the_call(request->hook))
        emit_true_caller(emitter, site);
    emit_routine_call(emitter, number);
}

static void emit_slow_count(struct emitter *emitter, struct side_path side, uint32_t number)
{
    emit_side_start(emitter, side);
    emit_routine_call(emitter, number);
    emit_side_end(emitter, side);
}

/* In a stub that is too long for a short jump to its end. */
static void emit_slow_count_here(struct emitter *emitter, struct side_path side, uint32_t number)
{
    struct stubs *stubs = emitter->stubs;

    emit(emitter, (uint8_t[]){OPCODE_SHORT_JUMP, 0}, SHORT_JUMP_SIZE);

    size_t skipped = stubs->code.count;
    emit_slow_count(emitter, side, number);
    stubs->code.items[skipped - 1] = stubs->code.count - skipped;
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

/* What the site's bytes did, and the way back. */
static void emit_original(struct emitter *emitter, const struct stub_request *request,
                          const struct table_places *places)
{
    const struct site *site = request->site;
    bool returns = site->is_exit && request->tables;

    emit_lead(emitter, site);
    if (!returns || site->displaced.falls_through)
        emit_displaced(emitter, &site->displaced);
    if (returns) {
        emit_table_exit(emitter, request, places);
    } else if (site->displaced.falls_through) {
        emitter->original += site->displaced.length;
        mark(emitter, 0);
        emit_jump(emitter, emitter->places.bias + emitter->original);
    }
}

/* A tabled function is counted too, as that is where a forked child gets tables of its own. */
void emit_stub(struct emitter *emitter, const struct stub_request *request, uint32_t number,
               const struct table_places *places)
{
    const struct site *site = request->site;
    bool counts = request->counts || request->tables;
    bool is_quick = counts && !emitter->layout->edge_bits;
    struct side_path side = {0}, hook = {0};

    emitter->original = site->address;
    emitter->depth = is_call(site) ? WORD_SIZE : 0;
    mark(emitter, 0);
    if (request->only_exits)
        return emit_original(emitter, request, places);
    emit_saves(emitter, site->displaced.flags_dead);
    if (request->hook)
        hook = emit_quick_hook(emitter, request);
    if (counts)
        emit_key(emitter, KEY_FROM_STACK);
    if (is_quick)
        side = emit_quick_count(emitter, number);
    else if (counts)
        emit_edge_count(emitter, request, number);
    if (is_quick && request->tables)
        emit_slow_count_here(emitter, side, number);
    if (request->gate)
        emit_routine_call(emitter, -request->gate);
    if (request->tables)
        emit_table_entry(emitter, request, places);
    emit_restores(emitter, site->displaced.flags_dead);
    emit_original(emitter, request, places);
    emitter->original = site->address;
    if (is_quick && !request->tables)
        emit_slow_count(emitter, side, number);
    if (request->hook)
        emit_slow_hook(emitter, request, hook);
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

unsigned stubs_waiting_gate(uint64_t code, const thread_registers *registers)
{
    return stubs_waits_at(registers->rip - code) && registers->rdi <= LAST_GATE ? registers->rdi
                                                                                : 0;
}

void stubs_pass_gate(uint64_t code, thread_registers *registers)
{
    registers->rip = code + routine_offset(routine_passed);
}

struct rule stubs_routine_rule(uint64_t offset)
{
    struct cursor code = cursor_over(routine_start, offset);
    struct bare_instruction instruction;
    struct rule rule = entry_rule;

    if (offset >= routine_offset(routine_parameters))
        return (struct rule){0};
    while (instruction_decode(&code, 0, &instruction)) {
        if (instruction.parts.mnemonic == ZYDIS_MNEMONIC_PUSH)
            rule.offset += WORD_SIZE;
        else if (instruction.parts.mnemonic == ZYDIS_MNEMONIC_POP)
            rule.offset -= WORD_SIZE;
    }
    return rule;
}

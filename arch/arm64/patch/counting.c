#include "arch/arm64/patch/counting.h"

enum {
    REGISTER_GATE = 9 /* in routine.S */
};

static void emit_routine_call(struct emitter *emitter, int32_t number)
{
    emit_constant(emitter, X15, number);
    emit_call(emitter, emitter->places.code);
}

/* For a thread that owns the cell in its key's own lane. Returns the branch that it then takes. */
static size_t emit_quick_count(struct emitter *emitter, uint32_t number)
{
    const struct counter_layout *layout = emitter->layout;

    emit_constant(emitter, X16, KEY_HASH);
    emit_operation(emitter, OPERATION_MULTIPLY_32, X16, X16, X17);
    emit_shift_right(emitter, X16, X16, 32 - layout->lane_bits);
    emit_constant(emitter, X15, layout->lane_size);
    emit_operation(emitter, OPERATION_MULTIPLY, X16, X16, X15);
    emit_address(emitter, X15,
                 emitter->places.counters + layout->table_offset + number * sizeof(struct cell));
    emit_operation(emitter, OPERATION_ADD, X16, X16, X15);
    emit_load(emitter, X15, X16, 0);
    emit_operation(emitter, OPERATION_XOR, X15, X15, X17);

    size_t not_owned = emit_branch(emitter, IF_NOT_ZERO | X15);
    emit_load(emitter, X15, X16, CELL_COUNT);
    emit_add(emitter, X15, X15, 1);
    emit_store(emitter, X15, X16, CELL_COUNT);

    size_t counted = emit_branch(emitter, ALWAYS);
    land(emitter, not_owned);
    return counted;
}

void emit_count(struct emitter *emitter, uint32_t number)
{
    emit_address(emitter, X17, emitter->places.private_page);
    emit_load(emitter, X17, X17, PRIVATE_KEY_BITS);
    emit_add(emitter, X15, REGISTER_SP, 0);
    emit_operation(emitter, OPERATION_OR, X17, X17, X15);

    size_t counted = emitter->layout->edge_bits ? 0 : emit_quick_count(emitter, number);
    emit_routine_call(emitter, number);
    if (counted)
        land(emitter, counted);
}

void emit_gate(struct emitter *emitter, unsigned gate)
{
    emit_routine_call(emitter, -(int32_t)gate);
}

void stubs_spin(uint32_t turns)
{
    while (turns--)
        __asm__ volatile("isb");
}

unsigned stubs_waiting_gate(uint64_t code, const thread_registers *registers)
{
    uint64_t gate = registers->user.regs[REGISTER_GATE];

    return stubs_waits_at(registers->user.pc - code) && gate <= LAST_GATE ? gate : 0;
}

void stubs_pass_gate(uint64_t code, thread_registers *registers)
{
    registers->user.pc = code + routine_offset(routine_passed);
}

struct rule stubs_routine_rule(uint64_t offset)
{
    return offset < routine_offset(routine_parameters) ? entry_rule : (struct rule){0};
}

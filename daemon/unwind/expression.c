#include "daemon/unwind/expression.h"

#include <dwarf.h>

enum {
    BRANCH_SIZE = 3 /* an opcode and two bytes of distance */
};

struct machine {
    struct frame_view *view;
    uint64_t stack[EXPRESSION_MAX_DEPTH];
    size_t depth;
    bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == EXPRESSION_MAX_DEPTH)
        machine->failed = true;
    else
        machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t index)
{
    if (index < machine->depth)
        return machine->stack[machine->depth - 1 - index];
    machine->failed = true;
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);

    machine->depth -= machine->depth > 0;
    return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    const struct registers *registers = machine->view->registers;

    if (number < REGISTER_COUNT && register_is_known(registers, number))
        push(machine, registers->value[number] + offset);
    else
        machine->failed = true;
}

static void dereference(struct machine *machine, uint64_t size)
{
    uint64_t address = pop(machine), value = 0;

    if (machine->failed || size == 0 || size > sizeof(value) ||
        !frame_view_read(machine->view, address, size, &value))
        machine->failed = true;
    push(machine, value);
}

/* Moves the top entry beneath the `count` - 1 below it. */
static void rotate(struct machine *machine, size_t count)
{
    uint64_t top = peek(machine, 0);

    peek(machine, count - 1);
    if (machine->failed)
        return;

    uint64_t *lowest = machine->stack + machine->depth - count;
    memmove(lowest + 1, lowest, (count - 1) * sizeof(*lowest));
    *lowest = top;
}

static uint64_t combine(struct machine *machine, unsigned atom, uint64_t left, uint64_t right)
{
    int64_t signed_left = left, signed_right = right;

    switch (atom) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (right == 0)
            break;
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
    case DW_OP_mod:
        if (right == 0)
            break;
        return left % right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return signed_left >> (right < 64 ? right : 63);
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return signed_left < signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    }
    machine->failed = true;
    return 0;
}

static void execute(struct machine *machine, const Dwarf_Op *operation)
{
    uint64_t top;

    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, operation->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, operation->number);
    case DW_OP_addr:
        return push(machine, operation->number + machine->view->bias);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, operation->atom - DW_OP_breg0, operation->number);
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_reg0 ... DW_OP_reg31:
        return push_register(machine, operation->atom - DW_OP_reg0, 0);
    case DW_OP_regx:
        return push_register(machine, operation->number, 0);
    case DW_OP_call_frame_cfa:
        machine->failed |= !machine->view->cfa_known;
        return push(machine, machine->view->cfa);
    case DW_OP_deref:
        return dereference(machine, sizeof(uint64_t));
    case DW_OP_deref_size:
        return dereference(machine, operation->number);
    case DW_OP_dup:
        return push(machine, peek(machine, 0));
    case DW_OP_over:
        return push(machine, peek(machine, 1));
    case DW_OP_pick:
        return push(machine, peek(machine, operation->number));
    case DW_OP_drop:
        pop(machine);
        return;
    case DW_OP_swap:
        return rotate(machine, 2);
    case DW_OP_rot:
        return rotate(machine, 3);
    case DW_OP_abs:
        top = pop(machine);
        return push(machine, (int64_t)top < 0 ? -top : top);
    case DW_OP_neg:
        return push(machine, -pop(machine));
    case DW_OP_not:
        return push(machine, ~pop(machine));
    case DW_OP_plus_uconst:
        return push(machine, pop(machine) + operation->number);
    case DW_OP_nop:
    case DW_OP_stack_value:
        return;
    default:
        top = pop(machine);
        return push(machine, combine(machine, operation->atom, pop(machine), top));
    }
}

/* A branch counts in bytes. libdw keeps each operation's offset, but not the end's. */
static size_t branch_target(struct machine *machine, struct expression expression,
                            const Dwarf_Op *branch)
{
    uint64_t offset = branch->offset + BRANCH_SIZE + (int16_t)branch->number;

    for (size_t i = 0; i < expression.count; i++) {
        if (expression.operations[i].offset == offset)
            return i;
    }
    machine->failed |= (int64_t)(offset - expression.operations[expression.count - 1].offset) < 0;
    return expression.count;
}

bool expression_evaluate(struct expression expression, struct frame_view *view, uint64_t *result)
{
    struct machine machine = {.view = view};

    if (expression.count > EXPRESSION_MAX_STEPS)
        return false;
    for (size_t next = 0, steps = 0; next < expression.count; steps++) {
        const Dwarf_Op *operation = &expression.operations[next++];

        if (operation->atom != DW_OP_skip && operation->atom != DW_OP_bra)
            execute(&machine, operation);
        else if (operation->atom == DW_OP_skip || pop(&machine))
            next = branch_target(&machine, expression, operation);
        if (machine.failed || steps == EXPRESSION_MAX_STEPS)
            return false;
    }
    *result = pop(&machine);
    return !machine.failed;
}

bool expression_fetch(struct expression expression, struct frame_view *view, uint64_t *result)
{
    if (!expression.count || !expression_evaluate(expression, view, result))
        return false;

    unsigned last = expression.operations[expression.count - 1].atom;
    bool in_register = last == DW_OP_regx || (last >= DW_OP_reg0 && last <= DW_OP_reg31);

    return in_register || last == DW_OP_stack_value ||
           frame_view_read(view, *result, sizeof(*result), result);
}

#include "daemon/unwind/expression.h"

#include <dwarf.h>

struct machine {
    struct frame_view *view;
    struct cursor whole, rest;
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

static uint64_t read_constant(struct cursor *rest, unsigned atom)
{
    unsigned size = 1 << (atom - DW_OP_const1u) / 2;
    uint64_t value = cursor_integer(rest, size);
    uint64_t sign = (atom - DW_OP_const1u) % 2 ? UINT64_C(1) << (8 * size - 1) % 64 : 0;

    return (value ^ sign) - sign;
}

static void branch(struct machine *machine, bool is_taken)
{
    int16_t distance = cursor_integer(&machine->rest, 2);
    size_t here = machine->whole.left - machine->rest.left;

    if (is_taken && !machine->rest.failed) {
        machine->rest = machine->whole;
        cursor_take(&machine->rest, here + distance);
    }
}

static void execute(struct machine *machine)
{
    struct cursor *rest = &machine->rest;
    unsigned atom = cursor_integer(rest, 1);
    uint64_t top;

    switch (atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_const8s:
        return push(machine, read_constant(rest, atom));
    case DW_OP_constu:
        return push(machine, cursor_varint(rest));
    case DW_OP_consts:
        return push(machine, cursor_signed_varint(rest));
    case DW_OP_addr:
        return push(machine, cursor_integer(rest, WORD_SIZE) + machine->view->bias);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, atom - DW_OP_breg0, cursor_signed_varint(rest));
    case DW_OP_bregx:
        top = cursor_varint(rest);
        return push_register(machine, top, cursor_signed_varint(rest));
    case DW_OP_reg0 ... DW_OP_reg31:
        return push_register(machine, atom - DW_OP_reg0, 0);
    case DW_OP_regx:
        return push_register(machine, cursor_varint(rest), 0);
    case DW_OP_skip:
        return branch(machine, true);
    case DW_OP_bra:
        return branch(machine, pop(machine));
    case DW_OP_deref:
        return dereference(machine, sizeof(uint64_t));
    case DW_OP_deref_size:
        return dereference(machine, cursor_integer(rest, 1));
    case DW_OP_dup:
        return push(machine, peek(machine, 0));
    case DW_OP_over:
        return push(machine, peek(machine, 1));
    case DW_OP_pick:
        return push(machine, peek(machine, cursor_integer(rest, 1)));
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
        return push(machine, pop(machine) + cursor_varint(rest));
    case DW_OP_nop:
        return;
    default:
        top = pop(machine);
        return push(machine, combine(machine, atom, pop(machine), top));
    }
}

bool expression_evaluate(struct cursor expression, struct frame_view *view, uint64_t *result)
{
    struct machine machine = {view, expression, .rest = expression};

    if (view->cfa_known)
        push(&machine, view->cfa);
    for (size_t steps = 0; machine.rest.left; steps++) {
        execute(&machine);
        if (machine.failed || steps == EXPRESSION_MAX_STEPS)
            return false;
    }
    *result = pop(&machine);
    return !machine.failed && !machine.rest.failed;
}

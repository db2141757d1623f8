#include "objects/cfi/cfi_rule.h"

#include <dwarf.h>

#include "lib/base/memory.h"

/* libdw spells most rules out in memory of the caller's, so those are kept with the rule. */
static bool read_row(Dwarf_Frame *frame, struct general_rule *row)
{
    int return_column = dwarf_frame_info(frame, NULL, NULL, &row->interrupts);
    Dwarf_Op *operations;
    size_t count;

    if (return_column < 0 || dwarf_frame_cfa(frame, &operations, &count) != 0 || !count)
        return false;
    row->cfa = (struct expression){operations, count};
    if (count == 1) {
        row->short_cfa = *operations;
        row->cfa.operations = &row->short_cfa;
    }
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (dwarf_frame_register(frame, number == REGISTER_PC ? return_column : number,
                                 row->short_registers[number], &operations, &count) != 0)
            return false;
        row->registers[number] = (struct expression){count ? operations : NULL, count};
    }

    /* No return address at all marks an outermost frame. An unchanged one is a mistake. */
    return count || operations;
}

static bool is_slot(struct expression expression, int16_t *slot)
{
    const Dwarf_Op *operations = expression.operations;

    if (expression.count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        operations[1].atom != DW_OP_plus_uconst)
        return false;
    *slot = operations[1].number;
    return *slot < 0 && (uint64_t)*slot == operations[1].number;
}

static bool is_cfa(struct expression expression)
{
    return expression.count == 2 && expression.operations[0].atom == DW_OP_call_frame_cfa &&
           expression.operations[1].atom == DW_OP_stack_value;
}

static bool simplify(const struct general_rule *row, struct rule *rule)
{
    const Dwarf_Op *cfa = row->cfa.operations;
    int16_t return_slot;

    if (row->interrupts || row->cfa.count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= REGISTER_PC || cfa->number2 != (uint64_t)(int32_t)cfa->number2 ||
        !is_cfa(row->registers[REGISTER_SP]) ||
        !is_slot(row->registers[REGISTER_PC], &return_slot) || return_slot > -WORD_SIZE)
        return false;
    *rule = (struct rule){.kind = RULE_SIMPLE,
                          .base = cfa->number,
                          .offset = cfa->number2,
                          .return_gap = -return_slot - WORD_SIZE};
    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        struct expression location = row->registers[preserved_registers[i]];

        if (location.count && !is_slot(location, &rule->slots[i]))
            return false;
    }
    return true;
}

struct rule cfi_rule(Dwarf_CFI *frames, uint64_t address)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    struct rule rule;

    if (!frames || dwarf_cfi_addrframe(frames, address, &frame) != 0)
        return (struct rule){0};

    struct general_rule *row = allocate(1, sizeof(*row));
    if (!read_row(frame, row))
        rule = (struct rule){0};
    else if (!row->registers[REGISTER_PC].count)
        rule = (struct rule){.kind = RULE_OUTERMOST};
    else if (!simplify(row, &rule))
        return (struct rule){.kind = RULE_GENERAL, .signal_frame = row->interrupts, .general = row};
    free(row);
    return rule;
}

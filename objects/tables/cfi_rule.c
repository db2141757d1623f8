#include "objects/tables/cfi_rule.h"

static bool is_slot(struct cfi_location location)
{
    return location.place == CFI_AT_CFA && location.offset < 0 && location.offset >= INT16_MIN;
}

static bool is_cfa(struct cfi_location stack_pointer)
{
    return stack_pointer.place == CFI_UNCHANGED ||
           (stack_pointer.place == CFI_FROM_CFA && !stack_pointer.offset);
}

static bool simplify(const struct cfi_rule *row, struct rule *rule)
{
    struct cfi_location pc = row->registers[REGISTER_PC];
    bool is_held = pc.place == CFI_REGISTER && !pc.offset && pc.base != REGISTER_PC;

    if (row->interrupts || row->cfa.place != CFI_REGISTER || row->cfa.base == REGISTER_PC ||
        !is_cfa(row->registers[REGISTER_SP]) ||
        !(is_held || (is_slot(pc) && pc.offset <= -WORD_SIZE)))
        return false;
    *rule = (struct rule){.kind = RULE_SIMPLE,
                          .base = row->cfa.base,
                          .offset = row->cfa.offset,
                          .holds_return = is_held,
                          .return_register = is_held ? pc.base : 0,
                          .return_gap = is_held ? 0 : -pc.offset - WORD_SIZE};
    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        struct cfi_location location = row->registers[preserved_registers[i]];

        if (is_slot(location))
            rule->slots[i] = location.offset;
        else if (location.place != CFI_UNCHANGED)
            return false;
    }
    return true;
}

struct rule cfi_rule_at(const struct cfi_table *table, uint64_t address)
{
    const struct cfi_rule *row = cfi_table_find(table, address);
    struct rule rule;

    if (!row)
        return (struct rule){0};
    if (row->registers[REGISTER_PC].place == CFI_UNDEFINED)
        return (struct rule){.kind = RULE_OUTERMOST};
    if (simplify(row, &rule))
        return rule;
    return (struct rule){.kind = RULE_GENERAL,
                         .signal_frame = row->interrupts,
                         .general = row,
                         .expressions = table->expressions};
}

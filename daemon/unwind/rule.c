#include "daemon/unwind/rule.h"

#include "objects/tables/cfi_table.h"

static bool apply_simple(const struct rule *rule, struct frame_view *view, struct registers *caller)
{
    const struct registers *own = view->registers;
    uint64_t cfa = own->value[rule->base];

    if (!register_is_known(own, rule->base) ||
        (rule->indirect && !frame_view_read(view, cfa + rule->pointer_offset, WORD_SIZE, &cfa)))
        return false;
    cfa += rule->offset;
    caller->value[REGISTER_PC] = own->value[rule->return_register];
    if (rule->holds_return ? !register_is_known(own, rule->return_register)
                           : !frame_view_read(view, cfa - rule->return_gap - WORD_SIZE, WORD_SIZE,
                                              &caller->value[REGISTER_PC]))
        return false;
    caller->value[REGISTER_SP] = cfa;
    caller->known =
        (own->known & PRESERVED_MASK) | REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP);

    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        unsigned number = preserved_registers[i];
        uint64_t slot = cfa + rule->slots[i];

        caller->value[number] = own->value[number];
        if (rule->slots[i] == SLOT_UNCHANGED)
            continue;
        /* CFI still names a slot after it was popped, and not every source copies the red zone. */
        if (rule->slots[i] != SLOT_LOST &&
            capture_read(view->capture, slot, &caller->value[number], WORD_SIZE))
            caller->known |= REGISTER_BIT(number);
        else if (rule->slots[i] == SLOT_LOST || slot >= own->value[REGISTER_SP])
            caller->known &= ~REGISTER_BIT(number);
    }
    return true;
}

static bool fetch(const struct rule *rule, struct cfi_location location, struct frame_view *view,
                  uint64_t *value)
{
    switch (location.place) {
    case CFI_AT_CFA:
        return frame_view_read(view, view->cfa + location.offset, WORD_SIZE, value);
    case CFI_FROM_CFA:
        *value = view->cfa + location.offset;
        return true;
    case CFI_REGISTER:
        *value = view->registers->value[location.base] + location.offset;
        return register_is_known(view->registers, location.base);
    case CFI_EXPRESSION:
    case CFI_AT_EXPRESSION:
        return expression_evaluate(cursor_over(rule->expressions + location.offset, location.size),
                                   view, value) &&
               (location.place == CFI_EXPRESSION ||
                frame_view_read(view, *value, WORD_SIZE, value));
    default:
        return false;
    }
}

static bool apply_general(const struct rule *rule, struct frame_view *view,
                          struct registers *caller)
{
    const struct cfi_location *locations = rule->general->registers;

    if (!fetch(rule, rule->general->cfa, view, &view->cfa))
        return false;
    view->cfa_known = true;
    *caller = *view->registers;
    caller->known &= PRESERVED_MASK;
    register_set(caller, REGISTER_SP, view->cfa);

    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (locations[number].place == CFI_UNCHANGED)
            continue;
        caller->known &= ~REGISTER_BIT(number);
        if (fetch(rule, locations[number], view, &caller->value[number]))
            caller->known |= REGISTER_BIT(number);
    }
    return register_is_known(caller, REGISTER_PC) && register_is_known(caller, REGISTER_SP);
}

static bool apply_signal_return(struct frame_view *view, struct registers *caller)
{
    uint64_t context = view->registers->value[REGISTER_SP] + SIGNAL_CONTEXT_OFFSET;

    caller->known = ALL_REGISTERS;
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        uint64_t *value = &caller->value[signal_context_registers[i]];

        if (!frame_view_read(view, context + i * WORD_SIZE, WORD_SIZE, value))
            return false;
    }
    return true;
}

bool rule_apply(const struct rule *rule, struct frame_view *view, struct registers *caller)
{
    switch (rule->kind) {
    case RULE_SIMPLE:
        return apply_simple(rule, view, caller);
    case RULE_GENERAL:
        return apply_general(rule, view, caller);
    case RULE_SIGNAL_RETURN:
        return apply_signal_return(view, caller);
    default:
        return false;
    }
}

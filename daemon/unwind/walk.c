#include "daemon/unwind/walk.h"

static struct rule rule_at(struct walk *walk, const struct mapping *mapping, uint64_t pc,
                           bool exact)
{
    return rule_cache_find(walk->rules, walk->process, mapping, pc, exact, walk->capture->time);
}

bool walk_follow(struct walk *walk, const struct rule *rule)
{
    const struct mapping *mapping = walk->mapping;
    struct frame_view view = {.capture = walk->capture, .registers = &walk->registers};
    struct registers caller;

    view.bias = mapping ? mapping->bias : 0;
    if (!rule_apply(rule, &view, &caller)) {
        walk->missing = view.missing;
        return false;
    }

    uint64_t pc = caller.value[REGISTER_PC];
    bool exact = rule_interrupts(rule);

    if (!mapping || pc <= mapping->start || pc >= mapping->end)
        mapping = address_space_find(&walk->process->space, pc - !exact);
    if (!exact && (!mapping || (rule->inferred && !rule_at(walk, mapping, pc, false).returnable)))
        return false;
    walk->registers = caller;
    walk->exact = exact;
    walk->mapping = mapping;
    return true;
}

static bool is_new_thread(const struct walk *walk, const struct rule *rule)
{
    return rule->starts_thread && register_is_known(&walk->registers, REGISTER_RESULT) &&
           walk->registers.value[REGISTER_RESULT] == 0;
}

/* A register that merely points into the stack, below the stack pointer, is no frame pointer. */
static bool follow_frame_pointer(struct walk *walk)
{
    const uint64_t *value = walk->registers.value;
    uint64_t missing = walk->missing;

    if (value[REGISTER_FP] % WORD_SIZE == 0 &&
        value[REGISTER_SP] - value[REGISTER_FP] - 1 >= RED_ZONE_SIZE &&
        walk_follow(walk, &frame_pointer_rule))
        return true;
    if (missing)
        walk->missing = missing;
    return false;
}

enum step walk_native_frame(struct walk *walk)
{
    const struct mapping *mapping = walk->mapping;
    struct frame frame = marker_frame(TRACE_UNKNOWN);
    struct rule rule = {0};

    if (mapping) {
        uint64_t pc = walk->registers.value[REGISTER_PC];

        rule = rule_at(walk, mapping, pc, walk->exact);
        frame.code = &mapping->object->code;
        frame.address = (rule.planted ? pc : walk_address(walk)) - mapping->bias;
    }
    vector_push(walk->stack, frame);

    if (rule.kind == RULE_OUTERMOST || is_new_thread(walk, &rule))
        return STEP_OUTERMOST;
    if (walk_follow(walk, &rule))
        return STEP_MOVED;
    /* Where the code is understood, the frame pointer may be an outer frame's, and skip callers. */
    if (rule.kind != RULE_NONE && (!rule.inferred || walk->missing))
        return STEP_STUCK;
    return follow_frame_pointer(walk) ? STEP_MOVED : STEP_STUCK;
}

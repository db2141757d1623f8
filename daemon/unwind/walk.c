#include "daemon/unwind/walk.h"

enum {
    MAX_LINKED_FRAME_SIZE = 1 << 20
};

static struct rule rule_at(struct walk *walk, const struct mapping *mapping, uint64_t pc,
                           bool exact)
{
    return rule_cache_find(walk->rules, walk->process, mapping, pc, exact, walk->capture->time);
}

struct rule walk_rule(struct walk *walk)
{
    if (!walk->mapping)
        return (struct rule){0};
    return rule_at(walk, walk->mapping, walk->registers.value[REGISTER_PC], walk->exact);
}

struct frame walk_object_frame(const struct walk *walk)
{
    const struct mapping *mapping = walk->mapping;

    if (!mapping)
        return marker_frame(TRACE_UNKNOWN);
    return (struct frame){&mapping->object->code, {walk_address(walk) - mapping->bias}};
}

static const struct mapping *mapping_of(const struct walk *walk, uint64_t address)
{
    const struct mapping *last = walk->mapping;

    if (last && address >= last->start && address < last->end)
        return last;
    return address_space_find(&walk->process->space, address);
}

static bool frames_are_equal(struct frame left, struct frame right)
{
    return left.code == right.code && left.address == right.address;
}

void walk_add_folded(struct walk *walk, struct frame frame)
{
    const frames *stack = walk->stack;

    if (stack->count < walk->first + 2 ||
        !frames_are_equal(frame, stack->items[stack->count - 1]) ||
        !frames_are_equal(frame, stack->items[stack->count - 2]))
        vector_push(walk->stack, frame);
}

void walk_summarise(struct walk *walk, const char *marker)
{
    walk->stack->count = walk->first;
    vector_push(walk->stack, marker_frame(marker));
}

/*
 * Where a link of the chain of frames may lie anywhere in its frame, it does not give the caller's
 * stack pointer. The caller's own link does, together with its rule.
 */
static bool recover_sp(struct registers *caller, struct rule rule)
{
    uint64_t *value = caller->value;
    uint64_t sp = value[REGISTER_FP] + 2 * WORD_SIZE + rule.return_gap - rule.offset;

    if (rule.kind != RULE_SIMPLE || rule.base != REGISTER_SP)
        return true;
    if (rule.slots[PRESERVED_FP] != -2 * WORD_SIZE - rule.return_gap ||
        sp - value[REGISTER_SP] > MAX_LINKED_FRAME_SIZE)
        return rule.inferred;
    value[REGISTER_SP] = sp;
    return true;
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

    uint64_t pc = caller.value[REGISTER_PC] = arch_code_address(caller.value[REGISTER_PC]);
    bool exact = rule_interrupts(rule);

    mapping = mapping_of(walk, pc - !exact);
    if (!exact && (!mapping || (rule->inferred && !rule_at(walk, mapping, pc, false).returnable)))
        return false;
    if (rule->loses_sp && mapping && !recover_sp(&caller, rule_at(walk, mapping, pc, exact)))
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
        !(value[REGISTER_FP] < value[REGISTER_SP] &&
          value[REGISTER_FP] + RED_ZONE_SIZE >= value[REGISTER_SP]) &&
        walk_follow(walk, &frame_pointer_rule))
        return true;
    if (missing)
        walk->missing = missing;
    return false;
}

enum step walk_native_frame(struct walk *walk)
{
    struct frame frame = walk_object_frame(walk);
    struct rule rule = walk_rule(walk);

    frame.address += rule.planted && !walk->exact;
    if (rule.kind == RULE_SIGNAL_RETURN)
        frame.address -= rule.offset; /* its system call leaves the pc in whatever code is next */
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

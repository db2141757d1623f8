/* Infers rules by emulating the instructions on symbols. */
#include "arch/emulator.h"
#include "lib/base/intern.h"

enum {
    FILE_BUDGET = 8192, /* instructions to emulate in one search */
    GENERATED_BUDGET = 192,
    MAX_PATHS = 512,
    MAX_FUNCTION_SIZE = 4096, /* how far back a function's start is sought */
    LOOP_REACH = 1024,        /* and how far on, for branches back */
    MAX_STARTS = 16,
    FUNCTION_ALIGNMENT = 16,
};

struct path {
    uint64_t pc;
    struct emulator emulator;
    int64_t highest_call; /* the highest stack pointer at any call so far */
    bool after_call;      /* only padding has come since a call, which may never return */
};

/* Visits each instruction once. Paths wait their turn after a call, so fewest calls come first. */
struct search {
    struct decoder *decoder;
    uint64_t goal;          /* 0: the function's return */
    uint64_t next_function; /* not to be entered by running on past a call */
    size_t budget;
    VECTOR(struct path) paths;
    struct intern_table visited;
    symbol_origins origins;
    struct rule found;
    bool doubtful;
};

static struct rule inferred_rule(unsigned base, int64_t offset)
{
    if (base >= REGISTER_PC || offset != (int32_t)offset || (base == REGISTER_SP && offset < 0))
        return (struct rule){0};
    return (struct rule){.kind = RULE_SIMPLE, .base = base, .offset = offset, .inferred = true};
}

static int16_t slot_at(struct value address, struct value cfa)
{
    int64_t distance = (uint64_t)address.offset - cfa.offset;

    return address.symbol == cfa.symbol && distance < 0 && distance >= INT16_MIN ? distance
                                                                                 : SLOT_LOST;
}

/* The rule at the start of the emulation, given the rule at its end. */
static struct rule rule_before(struct emulator *emulator, const struct rule *after)
{
    struct value cfa = value_plus(emulator->registers[after->base], after->offset);
    struct value pointer = emulator_origin(emulator, cfa.symbol);
    struct value return_slot = value_plus(cfa, -WORD_SIZE - after->return_gap);
    struct value target = after->holds_return ? emulator->registers[after->return_register]
                                              : emulator_load(emulator, return_slot);
    struct value source = emulator_origin(emulator, target.symbol);
    struct rule rule = inferred_rule(cfa.symbol, cfa.offset);
    bool is_held = target.symbol < REGISTER_PC && target.offset == 0;

    if (!is_held && (slot_at(source, cfa) > -WORD_SIZE ||
                     !(after->holds_return || values_are_equal(source, return_slot)) ||
                     (cfa.symbol == REGISTER_SP && cfa.offset < WORD_SIZE)))
        return (struct rule){0}; /* a jump, made by pushing its target */
    if (pointer.symbol < REGISTER_PC && pointer.offset == (int16_t)pointer.offset) {
        rule = inferred_rule(pointer.symbol, cfa.offset);
        rule.indirect = true;
        rule.pointer_offset = pointer.offset;
    }
    rule.holds_return = is_held;
    rule.return_register = is_held ? target.symbol : 0;
    rule.return_gap = is_held ? 0 : -slot_at(source, cfa) - WORD_SIZE;
    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        unsigned number = preserved_registers[i];
        struct value value = after->slots[i] == SLOT_UNCHANGED
                                 ? emulator->registers[number]
                                 : emulator_load(emulator, value_plus(cfa, after->slots[i]));

        if (value.offset)
            rule.slots[i] = SLOT_LOST;
        else if (value.symbol != number)
            rule.slots[i] = slot_at(emulator_origin(emulator, value.symbol), cfa);
    }
    return rule;
}

/* Where a register's value from the start has been stored. */
static int16_t slot_holding(const struct emulator *emulator, unsigned number, struct value cfa)
{
    int16_t slot = SLOT_LOST;

    for (size_t i = 0; i < emulator->store_count && slot == SLOT_LOST; i++) {
        if (values_are_equal(emulator->stores[i].value, (struct value){number, 0}))
            slot = slot_at(emulator->stores[i].address, cfa);
    }
    return slot;
}

static bool is_unchanged(const struct emulator *emulator, unsigned number)
{
    return values_are_equal(emulator->registers[number], (struct value){number, 0});
}

/* The rule at the end of an emulation that started at a function's entry. */
static struct rule rule_after(const struct emulator *emulator)
{
    const struct value *registers = emulator->registers, cfa = {REGISTER_SP, entry_rule.offset};
    unsigned base = REGISTER_SP;

    for (size_t i = 0; i < PRESERVED_COUNT && registers[base].symbol != REGISTER_SP; i++)
        base = preserved_registers[i];
    if (registers[base].symbol != REGISTER_SP || registers[base].offset > 0)
        return (struct rule){0};

    struct rule rule = inferred_rule(base, cfa.offset - (uint64_t)registers[base].offset);
    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        if (!is_unchanged(emulator, preserved_registers[i]))
            rule.slots[i] = slot_holding(emulator, preserved_registers[i], cfa);
    }
    if (!entry_rule.holds_return)
        return rule;

    int16_t slot = slot_holding(emulator, entry_rule.return_register, cfa);
    rule.holds_return = is_unchanged(emulator, entry_rule.return_register);
    rule.return_register = entry_rule.return_register;
    rule.return_gap = rule.holds_return ? 0 : -slot - WORD_SIZE;
    return rule.holds_return || slot <= -WORD_SIZE ? rule : (struct rule){0};
}

/*
 * A path that runs past a call that never returns enters the next function, and takes that one's
 * return for its own. The sign is a return at the very depth of the call.
 */
static void reach_exit(struct search *search, struct path *path, const struct rule *after)
{
    if (search->goal || after->kind != RULE_SIMPLE)
        return;

    struct rule rule = rule_before(&path->emulator, after);
    bool doubtful = rule.base == REGISTER_SP && !rule.indirect &&
                    rule.offset - entry_rule.offset <= path->highest_call;

    if (rule.kind != RULE_NONE && (search->found.kind == RULE_NONE || !doubtful)) {
        search->found = rule;
        search->doubtful = doubtful;
    }
}

/* Whether the path has come to code with CFI, where it ends. */
static bool meets_cfi(struct search *search, struct path *path)
{
    struct machine_code *code = search->decoder->code;
    struct rule rule = code->describe ? code->describe(code, path->pc) : (struct rule){0};
    bool is_described = rule.kind != RULE_NONE;

    if (!path->after_call)
        reach_exit(search, path, &rule);
    return is_described;
}

/* In generated code, a prologue settles the matter. */
static bool meets_prologue(struct search *search, struct path *path)
{
    if (search->decoder->code->describe)
        return false;

    struct rule rule = prologue_rule(search->decoder, path->pc);
    reach_exit(search, path, &rule);
    return rule.kind != RULE_NONE;
}

static void postpone(struct search *search, struct path path, uint64_t pc)
{
    path.pc = pc;
    if (search->paths.count < MAX_PATHS)
        vector_push(&search->paths, path);
}

static void pass_call(struct path *path)
{
    struct value sp = path->emulator.registers[REGISTER_SP];

    path->after_call = true;
    if (sp.symbol == REGISTER_SP && sp.offset > path->highest_call)
        path->highest_call = sp.offset;
}

static void follow(struct search *search, struct path path)
{
    struct instruction instruction;
    bool is_new, may_have_left = true;

    for (; search->budget; search->budget--) {
        if (path.after_call && path.pc == search->next_function)
            return;
        intern(&search->visited, &path.pc, sizeof(path.pc), &is_new);
        if (path.pc == search->goal) {
            search->found = rule_after(&path.emulator);
            return;
        }
        if (!is_new || (may_have_left && meets_cfi(search, &path)) ||
            meets_prologue(search, &path) ||
            !decoder_decode(search->decoder, path.pc, &instruction))
            return;
        if (instruction.flow == FLOW_RETURN)
            return reach_exit(search, &path, &entry_rule);
        if (instruction.flow == FLOW_JUMP && !instruction.target) {
            struct rule rule = leaving_jump_rule(search->decoder, &instruction);

            return reach_exit(search, &path, &rule);
        }
        if (instruction.flow == FLOW_TRAP)
            return;

        emulator_execute(&path.emulator, &instruction);
        path.after_call &= instruction.is_padding;
        may_have_left = path.after_call || instruction.flow == FLOW_JUMP;
        path.pc = instruction.flow == FLOW_JUMP ? instruction.target : instruction.next;
        if (instruction.flow == FLOW_BRANCH)
            postpone(search, path, instruction.target);
        if (instruction.flow == FLOW_CALL) {
            pass_call(&path);
            return postpone(search, path, path.pc);
        }
    }
}

/* Fills in `found` and `doubtful`. */
static void run(struct search *search, uint64_t start, bool after_call)
{
    struct path first = {.highest_call = INT64_MIN};

    emulator_init(&first.emulator, &search->origins);
    if (after_call)
        pass_call(&first);
    if (after_call && entry_rule.holds_return)
        emulator_forget(&first.emulator, REGISTER_BIT(entry_rule.return_register));
    postpone(search, first, start);
    for (size_t i = 0; i < search->paths.count; i++) {
        follow(search, search->paths.items[i]);
        if (search->found.kind != RULE_NONE && !search->doubtful)
            break;
    }
    vector_deinit(&search->paths);
    vector_deinit(&search->origins);
    intern_deinit(&search->visited);
}

typedef VECTOR(uint64_t) addresses;

static bool may_start_after(enum flow previous, uint64_t address)
{
    if (previous == FLOW_CALL)
        return address % FUNCTION_ALIGNMENT == 0;
    return previous != FLOW_NEXT && previous != FLOW_BRANCH;
}

/*
 * Lists the instructions up to `pc` that may start a function, as nothing falls or branches into
 * them. Decoding from any byte soon falls into step with the true instructions.
 */
static void list_starts(struct decoder *decoder, uint64_t pc, bool exact, addresses *starts)
{
    struct intern_table branched_to = {0};
    struct instruction instruction;
    enum flow previous = FLOW_TRAP;
    uint32_t id;

    for (uint64_t at = pc < MAX_FUNCTION_SIZE ? 0 : pc - MAX_FUNCTION_SIZE; at < pc + LOOP_REACH;) {
        if (!decoder_decode(decoder, at, &instruction)) {
            previous = FLOW_TRAP;
            at += INSTRUCTION_ALIGNMENT;
            continue;
        }
        if (!instruction.is_padding) {
            if (at <= pc - !exact && may_start_after(previous, at))
                vector_push(starts, at);
            previous = instruction.flow;
        }
        if (instruction.flow == FLOW_BRANCH)
            intern(&branched_to, &instruction.target, sizeof(instruction.target), NULL);
        at = instruction.next;
    }
    for (size_t i = starts->count; i-- > 0;) {
        if (intern_find(&branched_to, &starts->items[i], sizeof(*starts->items), &id))
            vector_remove(starts, i, 1);
    }
    intern_deinit(&branched_to);
}

/* Takes the nearest start that builds a frame on its way to `pc`: a switch's case builds none. */
static struct rule infer_from_start(struct decoder *decoder, uint64_t pc, bool exact)
{
    addresses starts = {0};
    struct rule best = {0};
    uint64_t best_start = 0;

    list_starts(decoder, pc, exact, &starts);
    for (size_t i = 1; i <= starts.count && i <= MAX_STARTS; i++) {
        struct search search = {.decoder = decoder,
                                .goal = pc,
                                .budget = FILE_BUDGET / 8,
                                .next_function = exact ? best_start : 0};
        uint64_t start = starts.items[starts.count - i];

        run(&search, start, false);
        if (search.found.kind != RULE_NONE) {
            best = search.found;
            best_start = start;
        }
        if (best.kind != RULE_NONE && (best.base != REGISTER_SP || best.offset > entry_rule.offset))
            break;
    }
    vector_deinit(&starts);
    return best;
}

struct rule infer_rule(struct decoder *decoder, uint64_t pc, bool exact)
{
    struct search search = {.decoder = decoder, .budget = FILE_BUDGET};

    run(&search, pc, !exact);
    if (search.found.kind != RULE_NONE && !search.doubtful)
        return search.found;

    struct rule rule = infer_from_start(decoder, pc, exact);
    return rule.kind != RULE_NONE ? rule : search.found;
}

struct rule infer_generated_rule(struct decoder *decoder, uint64_t pc, bool exact)
{
    struct search search = {.decoder = decoder, .budget = GENERATED_BUDGET};

    run(&search, pc, !exact);
    return search.doubtful ? (struct rule){0} : search.found;
}

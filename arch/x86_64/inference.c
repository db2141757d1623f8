/* Infers rules by emulating the instructions on symbols. */
#include "arch/x86_64/emulator.h"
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

/* The last instruction of a PLT's header, after the two words that it passes to the loader. */
#define PUSH_FROM_GOT "ff 35"
#define PUSH_FP "55"
#define SET_FP "48 89 e5"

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

const struct rule entry_rule = {.kind = RULE_SIMPLE, .base = REGISTER_SP, .offset = WORD_SIZE};

const struct rule frame_pointer_rule = {
    .kind = RULE_SIMPLE,
    .base = REGISTER_FP,
    .inferred = true,
    .offset = 2 * WORD_SIZE,
    .slots = {-2 * WORD_SIZE, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST},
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
    struct value return_slot = value_plus(cfa, -WORD_SIZE);
    struct value target = emulator_load(emulator, return_slot);
    struct rule rule = inferred_rule(cfa.symbol, cfa.offset);
    bool is_held = target.symbol < REGISTER_PC && target.offset == 0;

    if (!is_held && (!values_are_equal(emulator_origin(emulator, target.symbol), return_slot) ||
                     (cfa.symbol == REGISTER_SP && cfa.offset < WORD_SIZE)))
        return (struct rule){0}; /* a jump, made by pushing its target */
    if (pointer.symbol < REGISTER_PC && pointer.offset == (int16_t)pointer.offset) {
        rule = inferred_rule(pointer.symbol, cfa.offset);
        rule.indirect = true;
        rule.pointer_offset = pointer.offset;
    }
    rule.holds_return = is_held;
    rule.return_register = is_held ? target.symbol : 0;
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

/* The rule at the end of an emulation that started at a function's entry. */
static struct rule rule_after(const struct emulator *emulator)
{
    const struct value *registers = emulator->registers, cfa = {REGISTER_SP, WORD_SIZE};
    unsigned base = REGISTER_SP;

    for (size_t i = 0; i < PRESERVED_COUNT && registers[base].symbol != REGISTER_SP; i++)
        base = preserved_registers[i];
    if (registers[base].symbol != REGISTER_SP || registers[base].offset > 0)
        return (struct rule){0};

    struct rule rule = inferred_rule(base, WORD_SIZE - (uint64_t)registers[base].offset);
    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        struct value original = {preserved_registers[i], 0};

        if (values_are_equal(registers[original.symbol], original))
            continue;
        rule.slots[i] = SLOT_LOST;
        for (size_t k = 0; k < emulator->store_count && rule.slots[i] == SLOT_LOST; k++) {
            if (values_are_equal(emulator->stores[k].value, original))
                rule.slots[i] = slot_at(emulator->stores[k].address, cfa);
        }
    }
    return rule;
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
    bool doubtful =
        rule.base == REGISTER_SP && !rule.indirect && rule.offset - WORD_SIZE <= path->highest_call;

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

/* A jump through the GOT leaves the function. Any other computed jump may be a switch. */
static void jump_away(struct search *search, struct path *path, const struct instruction *jump)
{
    const ZydisDecodedOperand *operand = &jump->operands[0];
    struct rule rule = entry_rule;

    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.base != ZYDIS_REGISTER_RIP)
        return;
    if (decoder_matches(search->decoder, jump->address - 6, PUSH_FROM_GOT))
        rule.offset += 2 * WORD_SIZE;
    reach_exit(search, path, &rule);
}

/* In generated code, a prologue settles the matter. */
static bool meets_prologue(struct search *search, struct path *path)
{
    struct rule rule = entry_rule;

    if (search->decoder->code->describe ||
        !decoder_matches(search->decoder, path->pc - 1, PUSH_FP " " SET_FP))
        return false;
    rule.offset += WORD_SIZE;
    rule.slots[PRESERVED_FP] = -rule.offset;
    reach_exit(search, path, &rule);
    return true;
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
        if (instruction.flow == FLOW_JUMP && !instruction.target)
            return jump_away(search, &path, &instruction);
        if (instruction.flow == FLOW_TRAP)
            return;

        emulator_execute(&path.emulator, &instruction);
        path.after_call &= instruction.decoded.mnemonic == ZYDIS_MNEMONIC_NOP;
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
            at++;
            continue;
        }
        if (instruction.decoded.mnemonic != ZYDIS_MNEMONIC_NOP) {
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
        if (best.kind != RULE_NONE && (best.base != REGISTER_SP || best.offset > WORD_SIZE))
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

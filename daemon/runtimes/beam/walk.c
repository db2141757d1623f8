/*
 * JIT code runs on the Erlang process's own stack, where return addresses are the only words that
 * point into code. BIFs, NIFs and the collector run on the thread's stack.
 */
#include "daemon/runtimes/beam/beam.h"
#include "daemon/unwind/live_code.h"
#include "lib/base/clock.h"

enum {
    TERM_TAG_MASK = 3, /* a term has a tag, and most return addresses are aligned to have none */
};

/* An address in generated code, with what is known of it. */
struct place {
    struct beam_module *module;
    uint64_t pc;
    enum beam_role role;
    struct beam_site site;
    bool has_line, call_has_line;
};

static struct beam_address examine(const struct beam *beam, struct beam_module *module, uint64_t pc)
{
    struct target_memory memory = beam->catalogue.memory;
    const struct beam_function *function = beam_module_function_at(module, pc - module->base);
    const struct beam_transfer *call = beam_module_call_before(module, pc, memory);
    struct live_code live = live_code_of(memory);
    struct beam_site site = beam_site_examine(&live.code, pc);

    site.may_follow_call |= !live.was_read;
    return (struct beam_address){function ? function->role : BEAM_NOTHING, site,
                                 beam_module_knows_line(module, pc - module->base, memory),
                                 (call && call->kind != BEAM_TO_ADDRESS) ||
                                     beam_module_knows_line(module, pc - 1 - module->base, memory)};
}

/* No call is a function's last instruction, so a return address is in its own function. */
static bool find_place(struct beam *beam, const struct walk *walk, uint64_t pc, struct place *place)
{
    struct beam_module *module = place->module;

    if (module && pc == place->pc)
        return true;
    if (!module || pc - module->base >= module->size)
        module = beam_catalogue_find(&beam->catalogue, pc, walk->capture->time);
    if (!module)
        return false;

    bool is_new;
    uint32_t offset = pc - module->base;
    uint32_t id = intern(&module->offsets, &offset, sizeof(offset), &is_new);

    if (is_new)
        vector_push(&module->addresses, examine(beam, module, pc));

    const struct beam_address *known = &module->addresses.items[id];
    if (known->role == BEAM_NOTHING)
        return false;
    *place =
        (struct place){module, pc, known->role, known->site, known->has_line, known->call_has_line};
    return true;
}

static struct frame frame_at(const struct place *place, bool exact)
{
    uint64_t offset = place->pc - place->module->base;

    if (!exact && beam_module_function_at(place->module, offset - 1))
        offset--;
    if (!(exact ? place->has_line : place->call_has_line))
        offset |= BEAM_NO_LINE;
    return (struct frame){&place->module->code, {offset}};
}

static void mark_collection(struct beam *beam, struct walk *walk)
{
    if (beam->is_collecting)
        walk_summarise(walk, TRACE_GARBAGE_COLLECTION);
    beam->has_met_bif |= beam->is_collecting;
    beam->is_collecting = false;
}

static struct beam_callable callable_at(const struct place *place)
{
    struct beam_module *module = place->role == BEAM_FUNCTION ? place->module : NULL;

    return (struct beam_callable){
        module, module ? beam_module_function_at(module, place->pc - module->base) : NULL};
}

/* The entry of the fun in that word of the stack, or 0. */
static uint64_t fun_in(const struct capture *capture, uint64_t slot)
{
    const struct stack_region *section = capture_find_section(capture, SECTION_BEAM_FUNS);
    struct beam_fun fun;

    for (size_t at = 0; section && at + sizeof(fun) <= section->size; at += sizeof(fun)) {
        memcpy(&fun, section->bytes + at, sizeof(fun));
        if (fun.slot == slot)
            return fun.entry;
    }
    return 0;
}

/*
 * Adds what has left no frame under the call that returns to `caller`, whose own frame starts at
 * `sp`. A BIF may have jumped on too. One that has a frame needs no second for its Erlang stub.
 */
static void add_vanished(struct beam *beam, struct walk *walk, const struct place *caller,
                         uint64_t sp, struct beam_callable callee)
{
    const struct beam_transfer *call =
        beam_module_call_before(caller->module, caller->pc, beam->catalogue.memory);

    if (!call || (beam->has_met_bif && !callee.module && call->kind == BEAM_TO_EXPORT))
        return;
    if (!beam->has_met_bif && !callee.module && beam_bifs_at(&beam->bifs, call->bif))
        vector_push(walk->stack, (struct frame){.code = beam_bifs_at(&beam->bifs, call->bif)});

    uint64_t fun = call->kind == BEAM_TO_FUN ? fun_in(walk->capture, sp + call->target) : 0;
    frames gap = beam_tails_between(&beam->tails, call, fun, callee);
    vector_append(walk->stack, gap.items, gap.count);
}

/* `sp` is where its own frame starts. */
static void add_caller(struct beam *beam, struct walk *walk, const struct place *caller,
                       uint64_t sp, struct beam_callable *callee)
{
    if (caller->role != BEAM_FUNCTION)
        return;
    add_vanished(beam, walk, caller, sp, *callee);
    walk_add_folded(walk, frame_at(caller, false));
    *callee = callable_at(caller);
}

/* A return address that is not on the Erlang stack, or 0. */
static uint64_t linked_return(struct walk *walk, enum beam_link link)
{
    const struct registers *registers = &walk->registers;
    uint64_t address = 0;

    if (link == BEAM_LINK_IN_FRAME)
        walk_read(walk, registers->value[REGISTER_SP] + WORD_SIZE, &address);
    if (link == BEAM_LINK_IN_REGISTER && register_is_known(registers, entry_rule.return_register))
        address = registers->value[entry_rule.return_register];
    return address;
}

/* Adds the callers on an Erlang stack. A shared fragment shows only where the time is its own. */
static enum step walk_erlang_stack(struct beam *beam, struct walk *walk, uint64_t sp,
                                   struct place place)
{
    struct beam_callable callee = callable_at(&place);
    struct place caller = place;
    uint64_t word = linked_return(walk, place.site.link);

    if (word && word == beam->catalogue.normal_exit)
        return STEP_OUTERMOST;
    if (word && find_place(beam, walk, word, &caller) && caller.site.may_follow_call) {
        add_caller(beam, walk, &caller, sp, &callee);
        if (place.role != BEAM_FUNCTION)
            place = caller;
    }
    for (size_t index = 0; walk_read(walk, sp, &word); sp += WORD_SIZE, index++) {
        bool is_aligned = !(word & TERM_TAG_MASK);

        if (word == beam->catalogue.normal_exit)
            return STEP_OUTERMOST;
        if ((!is_aligned && (place.role == BEAM_FUNCTION || index > 1)) ||
            (index < BEAM_UNSET_WORDS && place.site.unset_words >> index & 1))
            continue;
        if (!find_place(beam, walk, word, &caller)) {
            if (is_aligned && address_space_find(&walk->process->space, word)) {
                walk_add_folded(walk, marker_frame(TRACE_UNKNOWN));
                callee = (struct beam_callable){0};
            }
        } else if (caller.site.may_follow_call) {
            add_caller(beam, walk, &caller, sp + WORD_SIZE, &callee);
            place = caller;
            index = -1;
        }
    }
    return STEP_STUCK;
}

static bool find_erlang_sp(struct walk *walk, const struct beam_site *site, uint64_t *sp)
{
    const struct registers *registers = &walk->registers;

    *sp = registers->value[BEAM_REGISTER_STACK];
    if (walk->exact &&
        registers->value[BEAM_REGISTER_SCHEDULER_STACK] - *sp > BEAM_SCHEDULER_STACK_REACH)
        return true;
    if (site->keeper == BEAM_KEPT_IN_REGISTER) {
        *sp = registers->value[BEAM_REGISTER_KEPT_STACK];
        return register_is_known(registers, BEAM_REGISTER_KEPT_STACK);
    }

    struct beam_section scheduler;
    bool is_known = capture_section(walk->capture, SECTION_BEAM, &scheduler, sizeof(scheduler));

    *sp = scheduler.stack_pointer;
    return site->keeper == BEAM_KEPT_IN_PROCESS && is_known &&
           scheduler.process == registers->value[BEAM_REGISTER_PROCESS];
}

static bool is_ending_process(const struct beam *beam, const struct place *place)
{
    const struct beam_module *module = place->module;
    uint64_t exit = beam->catalogue.normal_exit - module->base;

    return exit < module->size && beam_module_function_at(module, exit) ==
                                      beam_module_function_at(module, place->pc - module->base);
}

/* For an emulator with no symbols, what JIT code has called is all there is to go by. */
static void infer_native_roles(struct beam *beam, struct walk *walk, enum beam_role caller)
{
    const frames *stack = walk->stack;

    if (caller == BEAM_SCHEDULER_LOOP && beam->is_busy_waiting)
        walk_summarise(walk, TRACE_BUSY_WAIT);
    if (caller == BEAM_COLLECTOR_FRAGMENT && stack->count >= walk->first + 2 &&
        stack->items[stack->count - 2].code == &beam->object->code)
        beam_emulator_suspect_collector(beam->emulator, stack->items[stack->count - 2].address);
}

static enum step step_from_generated_code(struct beam *beam, struct walk *walk, struct place place)
{
    enum beam_role role = place.role;
    uint64_t sp;

    beam->has_met_erlang = true;
    if (!beam->emulator->has_symbols && !walk->exact)
        infer_native_roles(beam, walk, role);
    beam->is_collecting |= role == BEAM_COLLECTOR_FRAGMENT;
    mark_collection(beam, walk);
    if ((walk->exact && role == BEAM_FRAGMENT) || role == BEAM_FUNCTION ||
        role == BEAM_SCHEDULER_LOOP)
        vector_push(walk->stack, frame_at(&place, walk->exact));
    if (role == BEAM_SCHEDULER_LOOP || is_ending_process(beam, &place))
        return STEP_OUTERMOST;
    return find_erlang_sp(walk, &place.site, &sp) ? walk_erlang_stack(beam, walk, sp, place)
                                                  : STEP_STUCK;
}

static bool is_spinning(struct beam *beam, const struct walk *walk)
{
    uint64_t pc = walk->registers.value[REGISTER_PC];
    bool is_new;

    if (!walk->mapping || is_generated_code(walk->mapping))
        return false;

    bool *spins = memo_at(&beam->spins, &pc, &is_new);
    if (is_new) {
        struct live_code live = live_code_of(beam->catalogue.memory);

        *spins = is_in_spin_loop(&live.code, pc);
    }
    return *spins;
}

/* A dirty scheduler runs C code for a process that waits in the function that called it. */
static enum step walk_dirty_job(struct beam *beam, struct walk *walk,
                                const struct beam_section *job)
{
    beam->has_met_erlang = true;
    return walk_erlang_stack(beam, walk, job->stack_pointer, (struct place){.role = BEAM_FUNCTION});
}

static enum step step_from_bif(struct beam *beam, struct walk *walk, struct code *bif)
{
    enum step step = walk_native_frame(walk);

    walk->stack->items[walk->stack->count - 1] = (struct frame){.code = bif};
    beam->has_met_bif = true;
    return step;
}

static enum step step_from_emulator(struct beam *beam, struct walk *walk)
{
    uint64_t address = walk_address(walk) - walk->mapping->bias;
    enum beam_native_role role = beam_emulator_role_at(beam->emulator, address);
    const struct range *function = range_list_find(&beam->emulator->functions, address);
    struct code *bif = function ? beam_bifs_at(&beam->bifs, function->start + beam->bias) : NULL;
    struct beam_section job;

    if (bif) {
        mark_collection(beam, walk);
        return step_from_bif(beam, walk, bif);
    }
    beam->is_collecting |= role == NATIVE_COLLECTOR;
    if (role == NATIVE_SCHEDULER && beam->is_busy_waiting)
        walk_summarise(walk, TRACE_BUSY_WAIT);
    if (role != NATIVE_DIRTY_LOOP ||
        !capture_section(walk->capture, SECTION_BEAM, &job, sizeof(job)) || !job.process)
        return STEP_DECLINED;
    mark_collection(beam, walk);
    vector_push(walk->stack, walk_object_frame(walk));
    return walk_dirty_job(beam, walk, &job);
}

/* A NIF may have a JIT of its own. */
static bool is_foreign(const struct beam *beam, const struct walk *walk)
{
    const struct mapping *own =
        address_space_find(&walk->process->space, beam->catalogue.normal_exit);

    return beam->is_not_understood ||
           (own && walk->mapping && own->object != walk->mapping->object);
}

void beam_begin_walk(struct runtime *runtime, struct walk *walk)
{
    struct beam *beam = beam_of(runtime);

    if (walk->capture->time > beam->refreshed_at)
        runtime->operations->refresh(runtime, monotonic_now());
    jit_map_advance(&beam->catalogue.jit_map, walk->capture->time);
    beam->is_busy_waiting = is_spinning(beam, walk);
    beam->is_collecting = beam->has_met_erlang = beam->has_met_bif = false;
    beam_tails_begin(&beam->tails);
}

enum step beam_step(struct runtime *runtime, struct walk *walk)
{
    struct beam *beam = beam_of(runtime);
    struct place place = {0};

    if (walk->mapping && !is_generated_code(walk->mapping))
        return walk->mapping->object == beam->object ? step_from_emulator(beam, walk)
                                                     : STEP_DECLINED;
    if (find_place(beam, walk, walk->registers.value[REGISTER_PC], &place))
        return step_from_generated_code(beam, walk, place);
    if (is_foreign(beam, walk))
        return STEP_DECLINED;
    vector_push(walk->stack, marker_frame(TRACE_UNKNOWN));
    return STEP_STUCK;
}

/* With no symbols, a dirty scheduler is known only by getting to its thread's root. */
enum step beam_end_walk(struct runtime *runtime, struct walk *walk, enum step last)
{
    struct beam *beam = beam_of(runtime);
    frames *stack = walk->stack;
    struct beam_section job;

    if (last != STEP_OUTERMOST || beam->emulator->has_symbols || beam->has_met_erlang ||
        !capture_section(walk->capture, SECTION_BEAM, &job, sizeof(job)))
        return last;
    if (!job.process) {
        if (beam->is_busy_waiting)
            walk_summarise(walk, TRACE_BUSY_WAIT);
        return last;
    }
    while (stack->count > walk->first + 1 &&
           stack->items[stack->count - 1].code != &beam->object->code)
        stack->count--;
    mark_collection(beam, walk);
    return walk_dirty_job(beam, walk, &job);
}

/*
 * Erlang and Elixir. JIT code runs on the Erlang process's own stack, where return addresses are
 * the only words that point into code. BIFs, NIFs and the collector run on the thread's stack.
 */
#include "daemon/runtimes/beam/catalogue.h"
#include "daemon/runtimes/beam/offsets.h"
#include "daemon/runtimes/runtime.h"
#include "lib/base/clock.h"
#include "objects/cfi/unwind_table.h"
#include "objects/symbols/elf_symbols.h"

enum {
    TERM_TAG_MASK = 3, /* a term has a tag, and most return addresses are aligned to have none */
    MAX_OFFSET_SEARCHES = 50,
    MAX_SPIN_PLACES = 1 << 16,
    REGION_STACK_POINTER = 1, /* see bpf/runtime_stacks_x86_64.h */
};

enum native_role {
    NATIVE_COLLECTOR,
    NATIVE_SCHEDULER,
    NATIVE_DIRTY_LOOP,
};

static const struct {
    const char *name;
    enum native_role role;
} special_functions[] = {
    {"erts_garbage_collect", NATIVE_COLLECTOR},
    {"erts_garbage_collect_nobump", NATIVE_COLLECTOR},
    {"erts_garbage_collect_hibernate", NATIVE_COLLECTOR},
    {"erts_garbage_collect_literals", NATIVE_COLLECTOR},
    {"erts_gc_after_bif_call_lhf", NATIVE_COLLECTOR},
    {"erts_schedule", NATIVE_SCHEDULER},
    {"erts_dirty_process_main", NATIVE_DIRTY_LOOP},
};

struct beam {
    struct runtime runtime;
    struct object *emulator;
    struct beam_catalogue catalogue;
    struct beam_anchors anchors;
    unsigned offset_searches;
    uint64_t refreshed_at;
    struct special_range {
        uint64_t start, size;
    } special[COUNT_OF(special_functions)];

    struct intern_table spin_places;
    VECTOR(bool) spins;

    bool is_busy_waiting, is_collecting; /* of the walk under way */
};

static void note_symbol(struct beam *beam, const char *name, struct special_range range)
{
    const struct {
        const char *name;
        uint64_t *address;
    } variables[] = {
        {"__jit_debug_descriptor", &beam->catalogue.descriptor},
        {"erts_aligned_scheduler_data", &beam->anchors.schedulers},
        {"erts_aligned_run_queues", &beam->anchors.run_queues},
        {"erts_code_purger", &beam->anchors.sleeping_process},
    };

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (strcmp(name, variables[i].name) == 0)
            *variables[i].address = range.start;
    }
    for (size_t i = 0; i < COUNT_OF(special_functions); i++) {
        if (strcmp(name, special_functions[i].name) == 0)
            beam->special[i] = range;
    }
}

static void destroy(struct runtime *runtime)
{
    struct beam *beam = CONTAINER_OF(runtime, struct beam, runtime);

    beam_catalogue_deinit(&beam->catalogue);
    code_release(&beam->emulator->code);
    intern_deinit(&beam->spin_places);
    vector_deinit(&beam->spins);
    free(beam);
}

static struct runtime *detect(struct process *process, const struct mapping *mapping)
{
    struct object *object = mapping->object;
    bool is_named_so =
        may_be_program(mapping) && strncmp(basename(object->file.path), "beam.", 5) == 0;
    struct elf_file *file = is_named_so ? elf_file_of_object(&object->file) : NULL;

    if (!file)
        return NULL;

    struct beam *beam = allocate(1, sizeof(*beam));
    struct elf_symbols symbols = elf_symbols_read(file, SHT_DYNSYM);
    GElf_Sym symbol;

    code_retain(&object->code);
    beam->emulator = object;
    beam->catalogue = (struct beam_catalogue){.pid = process->pid, .object = object->file.path};
    for (size_t i = 0; i < symbols.count; i++) {
        const char *name = elf_symbols_entry(&symbols, i, &symbol);

        note_symbol(beam, name,
                    (struct special_range){symbol.st_value + mapping->bias, symbol.st_size});
    }
    free(symbols.names);
    elf_file_close(file);
    if (beam->anchors.schedulers)
        return &beam->runtime;
    destroy(&beam->runtime);
    return NULL;
}

static void find_offsets(struct beam *beam)
{
    struct process *process = beam->runtime.process;
    struct beam_hints offsets;

    if (process->hints.runtime || !beam->catalogue.normal_exit ||
        beam->offset_searches == MAX_OFFSET_SEARCHES ||
        !beam_has_started(process->pid, &beam->anchors))
        return;
    if (beam_offsets_find(process->pid, &beam->anchors, beam->catalogue.normal_exit, &offsets)) {
        process->hints.runtime = HINTS_BEAM;
        process->hints.beam = offsets;
    } else if (++beam->offset_searches == MAX_OFFSET_SEARCHES) {
        warnings_add(beam->runtime.warnings,
                     "the schedulers of %s are laid out in an unknown way, so time in BIFs, NIFs "
                     "and garbage collection has no Erlang callers",
                     beam->catalogue.object);
    }
}

static void refresh(struct runtime *runtime, uint64_t now)
{
    struct beam *beam = CONTAINER_OF(runtime, struct beam, runtime);

    beam->refreshed_at = now;
    if (!beam->catalogue.descriptor || !beam_catalogue_update(&beam->catalogue, now))
        warnings_add(runtime->warnings,
                     "%s does not list its modules in a known layout, so only its native frames "
                     "are shown; Erlang frames need the JIT of OTP 25 to 28",
                     beam->catalogue.object);
    else
        find_offsets(beam);
    if (runtime->process->stubs)
        warnings_add(runtime->warnings, "--calls counts native functions only; for Erlang and "
                                        "Elixir functions use OTP's cprof beside it");
}

/* An address in generated code, with what is known of it. */
struct place {
    struct beam_module *module;
    uint64_t pc;
    struct beam_site site;
};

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
    uint32_t id = intern(&module->site_offsets, &offset, sizeof(offset), &is_new);

    if (is_new) {
        const struct beam_function *function = beam_module_function_at(module, offset);
        struct beam_site site = beam_site_examine(walk->process->pid, pc);

        site.role = function ? function->role : BEAM_NOTHING;
        vector_push(&module->sites, site);
    }
    if (module->sites.items[id].role == BEAM_NOTHING)
        return false;
    *place = (struct place){module, pc, module->sites.items[id]};
    return true;
}

static struct frame frame_at(const struct place *place, bool exact)
{
    uint64_t offset = place->pc - place->module->base;

    if (!exact && beam_module_function_at(place->module, offset - 1))
        offset--;
    return (struct frame){&place->module->code, {offset}};
}

static void mark_collection(struct beam *beam, struct walk *walk)
{
    if (beam->is_collecting)
        vector_push(walk->stack, marker_frame(TRACE_GARBAGE_COLLECTION));
    beam->is_collecting = false;
}

/* Adds the callers on an Erlang stack. A shared fragment shows only where the time is its own. */
static enum step walk_erlang_stack(struct beam *beam, struct walk *walk, uint64_t sp,
                                   struct place place)
{
    struct place caller = place;
    uint64_t word;

    for (size_t index = 0; walk_read(walk, sp, &word); sp += WORD_SIZE, index++) {
        bool is_aligned = !(word & TERM_TAG_MASK);

        if (word == beam->catalogue.normal_exit)
            return STEP_OUTERMOST;
        if ((!is_aligned && (place.site.role == BEAM_FUNCTION || index > 1)) ||
            (index < BEAM_UNSET_WORDS && place.site.unset_words >> index & 1))
            continue;
        if (!find_place(beam, walk, word, &caller)) {
            if (is_aligned && address_space_find(&walk->process->space, word))
                walk_add_folded(walk, marker_frame(TRACE_UNKNOWN));
        } else if (caller.site.may_follow_call) {
            if (caller.site.role == BEAM_FUNCTION)
                walk_add_folded(walk, frame_at(&caller, false));
            place = caller;
            index = -1;
        }
    }
    return STEP_STUCK;
}

static bool find_erlang_sp(struct walk *walk, const struct beam_site *site, uint64_t *sp)
{
    const struct registers *registers = &walk->registers;

    *sp = registers->value[REGISTER_SP];
    if (walk->exact &&
        registers->value[BEAM_REGISTER_SCHEDULER_STACK] - *sp > BEAM_SCHEDULER_STACK_REACH)
        return true;
    if (site->keeper == BEAM_KEPT_IN_FP) {
        *sp = registers->value[REGISTER_FP];
        return register_is_known(registers, REGISTER_FP);
    }
    return site->keeper == BEAM_KEPT_IN_PROCESS && walk->process->hints.runtime &&
           walk_read(walk,
                     registers->value[BEAM_REGISTER_PROCESS] +
                         walk->process->hints.beam.stack_pointer,
                     sp);
}

static bool is_ending_process(const struct beam *beam, const struct place *place)
{
    const struct beam_module *module = place->module;
    uint64_t exit = beam->catalogue.normal_exit - module->base;

    return exit < module->size && beam_module_function_at(module, exit) ==
                                      beam_module_function_at(module, place->pc - module->base);
}

static enum step step_from_generated_code(struct beam *beam, struct walk *walk, struct place place)
{
    enum beam_role role = place.site.role;
    uint64_t sp;

    beam->is_collecting |= role == BEAM_COLLECTOR_FRAGMENT && !walk->exact;
    mark_collection(beam, walk);
    if (walk->exact || role == BEAM_FUNCTION || role == BEAM_SCHEDULER_LOOP)
        vector_push(walk->stack, frame_at(&place, walk->exact));
    if (role == BEAM_SCHEDULER_LOOP || is_ending_process(beam, &place))
        return STEP_OUTERMOST;
    return find_erlang_sp(walk, &place.site, &sp) ? walk_erlang_stack(beam, walk, sp, place)
                                                  : STEP_STUCK;
}

static bool is_spinning(struct beam *beam, const struct walk *walk)
{
    struct unwind_table *table = walk->mapping ? object_unwind_table(walk->mapping->object) : NULL;
    uint64_t pc = walk_address(walk);
    bool is_new;

    if (!table)
        return false;
    if (beam->spins.count == MAX_SPIN_PLACES) {
        intern_clear(&beam->spin_places);
        beam->spins.count = 0;
    }

    uint32_t id = intern(&beam->spin_places, &pc, sizeof(pc), &is_new);
    if (is_new)
        vector_push(&beam->spins,
                    beam_is_spinning(unwind_table_code(table), pc - walk->mapping->bias));
    return beam->spins.items[id];
}

/* A dirty scheduler runs C code for a process that waits in the function that called it. */
static bool find_dirty_job(struct walk *walk, uint64_t *sp)
{
    const struct stack_region *region = &walk->capture->regions[REGION_STACK_POINTER];

    return walk->capture->region_count > REGION_STACK_POINTER && region->size == WORD_SIZE &&
           walk_read(walk, region->address, sp);
}

static enum step step_from_native_code(struct beam *beam, struct walk *walk)
{
    uint64_t sp;

    for (size_t i = 0; i < COUNT_OF(special_functions); i++) {
        enum native_role role = special_functions[i].role;

        if (walk_address(walk) - beam->special[i].start >= beam->special[i].size)
            continue;
        beam->is_collecting |= role == NATIVE_COLLECTOR;
        if (role == NATIVE_SCHEDULER && beam->is_busy_waiting)
            walk_summarise(walk, TRACE_BUSY_WAIT);
        if (role == NATIVE_DIRTY_LOOP && find_dirty_job(walk, &sp)) {
            mark_collection(beam, walk);
            vector_push(walk->stack, walk_object_frame(walk));
            return walk_erlang_stack(beam, walk, sp, (struct place){.site.role = BEAM_FUNCTION});
        }
    }
    return walk_native_frame(walk);
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    struct beam *beam = CONTAINER_OF(runtime, struct beam, runtime);
    struct place place = {0};

    if (walk->stack->count == walk->first) {
        if (walk->capture->time > beam->refreshed_at)
            refresh(runtime, monotonic_now());
        jit_map_advance(&beam->catalogue.jit_map, walk->capture->time);
        beam->is_busy_waiting = is_spinning(beam, walk);
        beam->is_collecting = false;
    }
    if (!walk->mapping || walk->mapping->object->file.fd >= 0)
        return step_from_native_code(beam, walk);
    if (find_place(beam, walk, walk->registers.value[REGISTER_PC], &place))
        return step_from_generated_code(beam, walk, place);

    vector_push(walk->stack, marker_frame(TRACE_UNKNOWN));
    return STEP_STUCK;
}

const struct runtime_operations beam_runtime = {
    .detect = detect, .step = step, .refresh = refresh, .destroy = destroy};

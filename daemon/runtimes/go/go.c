/*
 * Go's frames are native, but a thread moves between its own stack and its goroutine's, in
 * functions that CFI misdescribes. C, the vDSO and parts of the allocator run on the thread's.
 */
#include "arch/runtimes.h"
#include "daemon/runtimes/file_tables.h"
#include "daemon/runtimes/runtime.h"
#include "daemon/unwind/live_code.h"

enum {
    SWITCH_REACH = 32 /* how far a switching function moves from where the system stack starts */
};

struct go {
    struct runtime runtime;
    int64_t goroutine_slot; /* in the frame of runtime.asmcgocall */

    /* Of the walk under way. */
    struct go_section thread;
    bool has_goroutine;
};

static bool is_on_goroutine_stack(const struct go *go, const struct walk *walk)
{
    uint64_t sp = walk->registers.value[REGISTER_SP];

    return sp >= go->thread.stack_low && sp < go->thread.stack_high;
}

static bool has_just_switched(const struct go *go, const struct walk *walk)
{
    return go->has_goroutine &&
           go->thread.system_sp - walk->registers.value[REGISTER_SP] < SWITCH_REACH;
}

static enum step leave_by(struct walk *walk, struct rule rule)
{
    vector_push(walk->stack, walk_object_frame(walk));
    return walk_follow(walk, &rule) ? STEP_MOVED : STEP_STUCK;
}

/* For a function with no locals. From Go 1.21 on, these save the frame pointer. */
static enum step leave_from(struct walk *walk, uint64_t sp)
{
    uint64_t word = 0;

    if (entry_rule.holds_return && walk->exact && sp == walk->registers.value[REGISTER_SP])
        return STEP_DECLINED;
    walk_read(walk, sp, &word);
    register_set(&walk->registers, REGISTER_SP, sp);

    bool saved_fp = entry_rule.holds_return || !address_space_find(&walk->process->space, word);
    return leave_by(walk, go_frame_rule((1 + saved_fp) * WORD_SIZE, saved_fp));
}

static enum step return_to_goroutine(const struct go *go, struct walk *walk)
{
    register_set(&walk->registers, REGISTER_FP, go->thread.saved_fp);
    return leave_from(walk, go->thread.saved_sp);
}

/* Nothing called it on this stack, and it never returns. */
static enum step from_root(struct go *go, struct walk *walk)
{
    (void)go;
    vector_push(walk->stack, walk_object_frame(walk));
    return STEP_OUTERMOST;
}

/* These are roots once they have started a thread or left the goroutine, and not before. */
static enum step from_new_start(struct go *go, struct walk *walk)
{
    if (walk->exact && is_on_goroutine_stack(go, walk))
        return leave_from(walk, walk->registers.value[REGISTER_SP]);
    return from_root(go, walk);
}

static enum step from_clone(struct go *go, struct walk *walk)
{
    return walk->exact && walk->registers.value[REGISTER_RESULT] ? STEP_DECLINED
                                                                 : from_root(go, walk);
}

/* Its goroutine, if it has one, is the next to run, and did not call it. */
static enum step from_scheduler(struct go *go, struct walk *walk)
{
    (void)walk;
    go->has_goroutine = false;
    return STEP_DECLINED;
}

static enum step from_system_stack(struct go *go, struct walk *walk)
{
    if (has_just_switched(go, walk))
        return return_to_goroutine(go, walk);
    if (walk->exact || is_on_goroutine_stack(go, walk) || entry_rule.holds_return)
        return leave_from(walk, walk->registers.value[REGISTER_SP]);
    return leave_by(walk, frame_pointer_rule);
}

/*
 * It saves the goroutine, and beside it how deep that one's stack was, as a callback may move it.
 * If it was on the thread's stack already, it saves 0 and the stack pointer.
 */
static enum step from_call_to_c(struct go *go, struct walk *walk)
{
    uint64_t sp = walk->registers.value[REGISTER_SP], depth, goroutine;

    if (is_on_goroutine_stack(go, walk))
        return leave_from(walk, sp);
    if (walk->exact)
        return has_just_switched(go, walk) ? return_to_goroutine(go, walk) : STEP_DECLINED;
    if (!walk_read(walk, sp + go->goroutine_slot + GO_GOROUTINE_TO_DEPTH, &depth) ||
        !walk_read(walk, sp + go->goroutine_slot, &goroutine))
        return leave_by(walk, (struct rule){0});
    register_set(&walk->registers, REGISTER_FP, go->thread.saved_fp);
    return leave_from(walk, goroutine ? go->thread.stack_high - depth : depth);
}

/* It has a frame on each stack. The one on the thread's says where the next outer is. */
static enum step from_callback(struct go *go, struct walk *walk)
{
    if (is_on_goroutine_stack(go, walk)) {
        register_set(&walk->registers, REGISTER_SP, go->thread.system_sp);
        walk_read(walk, go->thread.system_sp + GO_CALLBACK_OUTER_SP,
                  (uint64_t *)&go->thread.system_sp);
    } else if (walk->exact) {
        return STEP_DECLINED;
    }
    return leave_by(walk, go_frame_rule(GO_CALLBACK_FRAME_SIZE, true));
}

/* Growing a stack is charged to the function that needed it, which has no frame yet. */
static enum step from_stack_growth(struct go *go, struct walk *walk)
{
    const struct go_section *thread = &go->thread;
    const struct mapping *mapping = address_space_find(&walk->process->space, thread->saved_pc);
    uint64_t word;

    if (!has_just_switched(go, walk) || !mapping || !walk_read(walk, thread->saved_sp, &word))
        return from_new_start(go, walk);
    vector_push(walk->stack, walk_object_frame(walk));
    register_set(&walk->registers, REGISTER_PC, thread->saved_pc);
    register_set(&walk->registers, REGISTER_FP, thread->saved_fp);
    register_set(&walk->registers, REGISTER_SP, thread->saved_sp);
    if (entry_rule.holds_return)
        register_set(&walk->registers, entry_rule.return_register, thread->saved_link);
    walk->exact = false;
    walk->mapping = mapping;
    return leave_by(walk, entry_rule);
}

static enum step from_vdso_call(struct go *go, struct walk *walk)
{
    const uint64_t *value = walk->registers.value;

    (void)go;
    if ((walk->exact || entry_rule.holds_return) &&
        value[REGISTER_FP] != value[GO_REGISTER_SAVED_SP] + GO_SAVED_SP_TO_FP)
        return STEP_DECLINED;
    if (!entry_rule.holds_return)
        return leave_by(walk, frame_pointer_rule);
    register_set(&walk->registers, REGISTER_SP, value[GO_REGISTER_SAVED_SP]);
    register_set(&walk->registers, GO_REGISTER_SAVED_SP, 0); /* no caller's */
    return STEP_DECLINED;
}

/* Where CFI is wrong: it calls the signal handler outermost, for one. */
static enum step from_instructions(struct go *go, struct walk *walk)
{
    struct live_code live = live_code_of(process_memory(walk->process));
    struct rule rule =
        machine_code_rule(&live.code, walk->registers.value[REGISTER_PC], walk->exact);

    (void)go;
    return rule.kind == RULE_SIMPLE ? leave_by(walk, rule) : STEP_DECLINED;
}

/* C called it, and CFI does not say where it saved C's frame pointer. */
static enum step from_entry_from_c(struct go *go, struct walk *walk)
{
    uint64_t fp = walk->registers.value[REGISTER_FP], saved;

    if (entry_rule.holds_return)
        return from_instructions(go, walk);
    if (walk->exact)
        return STEP_DECLINED;
    /* Newer assemblers add a prologue to the one that is written out, which links it twice. */
    if (walk_read(walk, fp, &saved) && saved == fp + WORD_SIZE)
        register_set(&walk->registers, REGISTER_FP, saved);
    return leave_by(walk, frame_pointer_rule);
}

/* A signal handler made it look as if the interrupted instruction had called it. */
static enum step from_injected_call(struct go *go, struct walk *walk)
{
    struct rule rule = walk_rule(walk);

    (void)go;
    if (rule.kind == RULE_NONE)
        rule = frame_pointer_rule;
    rule.signal_frame = true;

    enum step step = leave_by(walk, rule);
    uint64_t sp = walk->registers.value[REGISTER_SP], link;

    /* The handler has pushed the link register. */
    if (step == STEP_MOVED && entry_rule.holds_return && walk_read(walk, sp, &link)) {
        register_set(&walk->registers, entry_rule.return_register, link);
        register_set(&walk->registers, REGISTER_SP, sp + 2 * WORD_SIZE);
    }
    return step;
}

static const struct special_function {
    const char *name;
    enum step (*leave)(struct go *go, struct walk *walk);
} special_functions[] = {
    {"runtime.systemstack", from_system_stack},
    {"runtime.goexit", from_root},
    {"runtime.mstart", from_root},
    {"runtime.rt0_go", from_root},
    {"gogo", from_root},
    {"runtime.clone", from_clone},
    {"runtime.mcall", from_new_start},
    {"runtime.schedule", from_scheduler},
    {"runtime.morestack", from_stack_growth},
    {"runtime.asmcgocall", from_call_to_c},
    {"runtime.cgocallback", from_callback},
    {"crosscall2", from_entry_from_c},
    {"runtime.nanotime1", from_vdso_call},
    {"runtime.walltime", from_vdso_call},
    {"runtime.vgetrandom1", from_vdso_call},
    {"time.now", from_vdso_call},
    {"runtime.callCgoMmap", from_entry_from_c},
    {"runtime.callCgoMunmap", from_entry_from_c},
    {"runtime.callCgoSigaction", from_entry_from_c},
    {"runtime.asyncPreempt", from_injected_call},
    {"runtime.sigpanic0", from_injected_call},
    {"runtime.sigtramp", from_instructions},
};

struct go_file {
    struct object_data data;
    range_list functions; /* each owned by its row of `special_functions` */
};

extern const struct runtime_operations go_runtime;

static bool recognises(struct object *object)
{
    return file_has_section(object, ".go.buildinfo");
}

static void close_file(struct object_data *data)
{
    struct go_file *file = CONTAINER_OF(data, struct go_file, data);

    vector_deinit(&file->functions);
    free(file);
}

static bool is_named(const struct symbol *symbol, const char *name)
{
    size_t length = strlen(name);

    return strncmp(symbol->name, name, length) == 0 &&
           (!symbol->name[length] || strcmp(symbol->name + length, ".abi0") == 0);
}

/* A small wrapper for the other calling convention may have the same name. */
static struct range find_function(const struct file_tables *tables, size_t row)
{
    struct range largest = {.owner = row};

    vector_each (symbol, tables->code) {
        if (is_named(symbol, special_functions[row].name) &&
            symbol->size > largest.end - largest.start)
            largest = (struct range){symbol->address, symbol->address + symbol->size, row};
    }
    return largest;
}

static struct object_data *open_file(struct object *object)
{
    CLEANUP(file_tables_close) struct file_tables tables = file_tables_open(object);
    struct go_file *file = allocate(1, sizeof(*file));

    file->data.destroy = close_file;
    for (size_t row = 0; row < COUNT_OF(special_functions); row++) {
        struct range function = find_function(&tables, row);

        if (function.end)
            vector_push(&file->functions, function);
    }
    range_list_sort(&file->functions);
    return &file->data;
}

static struct runtime *attach(struct process *process, const struct mapping *mapping,
                              struct object_data *data)
{
    struct live_code live = live_code_of(process_memory(process));
    struct go *go = allocate(1, sizeof(*go));

    vector_each (function, &CONTAINER_OF(data, struct go_file, data)->functions) {
        const struct special_function *special = &special_functions[function->owner];
        uint64_t start = function->start + mapping->bias;

        if (special->leave == from_system_stack)
            process->settings.go.goroutine = first_thread_variable(&live.code, start);
        if (special->leave == from_call_to_c)
            go->goroutine_slot = go_goroutine_slot(&live.code, start);
    }
    start_capture(process, CAPTURE_go);
    return &go->runtime;
}

static void begin_walk(struct runtime *runtime, struct walk *walk)
{
    struct go *go = CONTAINER_OF(runtime, struct go, runtime);

    go->has_goroutine = capture_section(walk->capture, SECTION_GO, &go->thread, sizeof(go->thread));
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    struct object_data *data =
        walk->mapping ? runtime_file(&go_runtime, walk->mapping->object) : NULL;
    const struct range *function =
        data ? range_list_find(&CONTAINER_OF(data, struct go_file, data)->functions,
                               walk_address(walk) - walk->mapping->bias)
             : NULL;

    if (!function)
        return STEP_DECLINED;
    return special_functions[function->owner].leave(CONTAINER_OF(runtime, struct go, runtime),
                                                    walk);
}

static void destroy(struct runtime *runtime)
{
    free(CONTAINER_OF(runtime, struct go, runtime));
}

const struct runtime_operations go_runtime = {
    .uncounted_language = "Go",
    .recognises = recognises,
    .open_file = open_file,
    .attach = attach,
    .begin_walk = begin_walk,
    .step = step,
    .destroy = destroy,
};

/*
 * CPython. The native stack is walked as usual, and the capture's Python frames are woven into it
 * at the end. docs/python-java-javascript.md describes the result.
 */
#include "arch/runtimes.h"
#include "daemon/runtimes/python/weave.h"
#include "daemon/runtimes/runtime.h"

enum {
    THREAD_LOCAL_REACH = 1024, /* the C library keeps more than this clear of the stack */
    MAX_SLOT_SEARCHES = 4,
};

/* The walk stood at `sp` when it was about to add the frame of this index. */
struct visit {
    size_t index;
    uint64_t sp;
    bool is_generated;
};

struct python {
    struct runtime runtime;
    struct object *object; /* holds a reference */
    const struct python_interpreter *interpreter;
    struct python_catalogue *catalogue;
    unsigned slot_searches;
    bool has_warned;
    bool is_idle; /* it was not sampled since the last refresh */

    /* Of the walk under way. */
    VECTOR(struct visit) visits;
    native_frames native;
    struct python_stack stack;
};

static struct python *python_of(struct runtime *runtime)
{
    return CONTAINER_OF(runtime, struct python, runtime);
}

static struct runtime *attach(struct process *process, const struct mapping *mapping,
                              struct object_data *file)
{
    const struct python_interpreter *interpreter =
        CONTAINER_OF(file, struct python_interpreter, data);
    struct python *python = allocate(1, sizeof(*python));

    code_retain(&mapping->object->code);
    python->object = mapping->object;
    python->interpreter = interpreter;
    python->catalogue = python_catalogue_create();
    if (!interpreter->refusal) {
        process->settings.python = interpreter->layout.settings;
        process->settings.python.interpreters += interpreter->runtime + mapping->bias;
        start_capture(process, CAPTURE_python);
    }
    return &python->runtime;
}

static void inherit(struct runtime *runtime, struct runtime *parent, uint64_t time)
{
    struct python *python = python_of(runtime);

    (void)time;
    if (python->interpreter != python_of(parent)->interpreter)
        return;
    python_catalogue_release(python->catalogue);
    python->catalogue = python_catalogue_retain(python_of(parent)->catalogue);
}

/* The process's memory, but for one word. */
struct slot_search {
    struct machine_code reader;
    struct target_memory memory;
    uint64_t hidden;
};

static size_t read_unless_hidden(struct machine_code *reader, uint64_t address, void *bytes,
                                 size_t size)
{
    const struct slot_search *search = CONTAINER_OF(reader, struct slot_search, reader);

    return address == search->hidden ? 0 : memory_read(search->memory, address, bytes, size);
}

/*
 * With several threads, it pays to know where each keeps its own state. There may be two such
 * places, of which one is empty while the thread does not hold the GIL.
 */
static void find_thread_slots(struct python *python)
{
    struct python_settings *settings = &python->runtime.process->settings.python;
    struct slot_search search = {{.read = read_unless_hidden},
                                 .memory = process_memory(python->runtime.process)};
    uint64_t interpreter = memory_word(search.memory, settings->interpreters);
    uint64_t state = memory_word(search.memory, interpreter + settings->first_thread);
    uint64_t thread = memory_word(search.memory, state + settings->thread_id);

    if (!thread || !memory_word(search.memory, state + settings->next_thread))
        return;
    python->slot_searches++;
    for (int32_t *slot = settings->thread_slots;
         slot < settings->thread_slots + PYTHON_THREAD_SLOTS &&
         find_thread_variable(&search.reader, thread, THREAD_LOCAL_REACH, state, slot);
         slot++)
        search.hidden = thread_pointer_of(&search.reader, thread) + *slot;
}

static void refresh(struct runtime *runtime, uint64_t now)
{
    struct python *python = python_of(runtime);
    const struct python_interpreter *interpreter = python->interpreter;

    (void)now;
    if (interpreter->refusal && !python->has_warned)
        warnings_add(runtime->warnings,
                     "cannot name the functions of Python %s, as %s; its native frames are shown",
                     interpreter->version, interpreter->refusal);
    python->has_warned = true;
    if (!interpreter->refusal && !runtime->process->settings.python.thread_slots[0] &&
        python->slot_searches < MAX_SLOT_SEARCHES && !python->is_idle)
        find_thread_slots(python);
    python->is_idle = true;
}

static void begin_walk(struct runtime *runtime, struct walk *walk)
{
    (void)walk;
    python_of(runtime)->visits.count = 0;
    python_of(runtime)->is_idle = false;
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    vector_push(&python_of(runtime)->visits,
                (struct visit){walk->stack->count, walk->registers.value[REGISTER_SP],
                               is_generated_code(walk->mapping)});
    return STEP_DECLINED;
}

/* Moves the walk's frames to `python->native`. */
static void take_native_frames(struct python *python, struct walk *walk)
{
    const struct visit *visit = python->visits.items, *last = visit + python->visits.count - 1;

    python->native.count = 0;
    for (size_t i = walk->first; i < walk->stack->count; i++) {
        while (visit < last && visit[1].index <= i)
            visit++;
        vector_push(&python->native, (struct native_frame){walk->stack->items[i], visit->sp,
                                                           .is_generated = visit->is_generated});
    }
    walk->stack->count = walk->first;
}

static bool has_frames(const struct python_stack *stack)
{
    vector_each (call, &stack->calls) {
        if (call->has_frame)
            return true;
    }
    return false;
}

static enum step end_walk(struct runtime *runtime, struct walk *walk, enum step last)
{
    struct python *python = python_of(runtime);
    const struct stack_region *section = capture_find_section(walk->capture, SECTION_PYTHON);

    if (!section || python->interpreter->refusal || !python->visits.count)
        return last;
    python_catalogue_read(python->catalogue, runtime->process, &python->interpreter->layout,
                          cursor_over(section->bytes, section->size), &python->stack);
    if (!has_frames(&python->stack))
        return last;
    take_native_frames(python, walk);

    const struct python_weaving weaving = {python->interpreter, &python->object->code,
                                           &python->stack, &python->native, last == STEP_OUTERMOST};
    return python_weave(&weaving, walk->stack) ? STEP_OUTERMOST : STEP_STUCK;
}

static void destroy(struct runtime *runtime)
{
    struct python *python = python_of(runtime);

    vector_deinit(&python->visits);
    vector_deinit(&python->native);
    vector_deinit(&python->stack.calls);
    python_catalogue_release(python->catalogue);
    code_release(&python->object->code);
    free(python);
}

const struct runtime_operations python_runtime = {
    .uncounted_language = "Python",
    .recognises = python_interpreter_recognise,
    .open_file = python_interpreter_open,
    .attach = attach,
    .inherit = inherit,
    .refresh = refresh,
    .begin_walk = begin_walk,
    .step = step,
    .end_walk = end_walk,
    .destroy = destroy,
};

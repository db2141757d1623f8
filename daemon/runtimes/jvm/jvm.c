/* Java and the other languages of HotSpot: waits for a VM to start, or says why it is not read. */
#include "daemon/runtimes/jvm/jvm.h"

#include "lib/base/clock.h"

/* The tables are incomplete for a moment while the library's constructors run. */
#define PATIENCE SECOND

/* How long code that no thread is seen in stays known. */
#define UNUSED_LIFETIME (30 * SECOND)

static struct runtime *attach(struct process *process, const struct mapping *mapping,
                              struct object_data *file)
{
    struct jvm *jvm = allocate(1, sizeof(*jvm));

    code_retain(&mapping->object->code);
    jvm->object = mapping->object;
    jvm->library = CONTAINER_OF(file, struct jvm_library, data);
    jvm->reader.memory = process_memory(process);
    return &jvm->runtime;
}

/* The loader maps the whole file before it maps its parts, so the last mapping counts. */
static void notice_mapping(struct runtime *runtime, const struct mapping *mapping,
                           struct object_data *file)
{
    struct jvm *jvm = jvm_of(runtime);

    if (jvm->state == JVM_UNREAD && file == &jvm->library->data)
        jvm->bias = mapping->bias;
}

static void destroy(struct runtime *runtime)
{
    struct jvm *jvm = jvm_of(runtime);

    jvm_code_cache_deinit(&jvm->code_cache);
    jvm_catalogue_deinit(&jvm->catalogue);
    code_release(&jvm->object->code);
    free(jvm);
}

static void read_layout(struct jvm *jvm, uint64_t now)
{
    enum jvm_layout_result result = jvm_layout_read(&jvm->reader, jvm->library, jvm->bias);
    const char *release = jvm->reader.layout.release;

    if (result == JVM_LAYOUT_READ)
        jvm->state = JVM_STARTING;
    if (result == JVM_LAYOUT_READ || result == JVM_LAYOUT_UNSTARTED)
        return;
    jvm->failing_since = jvm->failing_since ?: now;
    if (result == JVM_LAYOUT_INCOMPLETE && now < jvm->failing_since + PATIENCE)
        return;
    jvm->state = JVM_NOT_UNDERSTOOD;
    warnings_add(jvm->runtime.warnings,
                 "%s is HotSpot %s, %s, so only its native frames are shown; Java frames need "
                 "HotSpot 17, 21 or 25",
                 jvm->object->file.path, *release ? release : "of an unknown release",
                 result == JVM_LAYOUT_INCOMPLETE ? "and is laid out in an unknown way"
                                                 : "which is not supported");
}

/* The stub that calls Java is made after the code heaps and the counters. */
static void try_to_start(struct jvm *jvm, uint64_t now)
{
    const struct jvm_reader *reader = &jvm->reader;

    jvm->tried_at = now;
    if (jvm->state == JVM_UNREAD)
        read_layout(jvm, now);
    if (jvm->state != JVM_STARTING)
        return;
    jvm->call_stub_return = memory_word(reader->memory, reader->layout.variable.call_stub_return);
    if (!jvm->call_stub_return || !jvm_code_cache_open(&jvm->code_cache, reader))
        return;
    jvm->code_cache.stub_list = jvm->library->stub_list ? jvm->library->stub_list + jvm->bias : 0;
    jvm_catalogue_init(&jvm->catalogue, reader);
    jvm_catalogue_poll(&jvm->catalogue);
    jvm->state = JVM_RUNNING;
}

static void refresh(struct runtime *runtime, uint64_t now)
{
    struct jvm *jvm = jvm_of(runtime);

    if (jvm->state != JVM_RUNNING) {
        try_to_start(jvm, now);
        return;
    }
    jvm_catalogue_poll(&jvm->catalogue);
    if (now >= jvm->trimmed_at + UNUSED_LIFETIME) {
        jvm_code_cache_trim(&jvm->code_cache, jvm->trimmed_at);
        jvm_catalogue_trim(&jvm->catalogue, jvm->trimmed_at);
        jvm->trimmed_at = now;
    }
}

static void begin_walk(struct runtime *runtime, struct walk *walk)
{
    struct jvm *jvm = jvm_of(runtime);

    jvm->java_end = 0;
    jvm->has_left_java = false;
    if (jvm->state != JVM_RUNNING)
        return;
    jvm_code_cache_begin_walk(&jvm->code_cache);
    jvm_catalogue_begin_walk(&jvm->catalogue, walk->capture->time);
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    struct jvm *jvm = jvm_of(runtime);

    if (!is_generated_code(walk->mapping))
        return STEP_DECLINED;
    if (jvm->state < JVM_RUNNING && walk->capture->time > jvm->tried_at)
        try_to_start(jvm, monotonic_now());
    return jvm->state == JVM_RUNNING && jvm_code_cache_holds(&jvm->code_cache, walk_address(walk))
               ? jvm_step(jvm, walk)
               : STEP_DECLINED;
}

/* Puts a marker above the outermost function that collects or compiles, unless it awaits work. */
static enum step end_walk(struct runtime *runtime, struct walk *walk, enum step last)
{
    struct jvm *jvm = jvm_of(runtime);
    enum jvm_role role = JVM_ROLE_NONE;
    size_t position = 0;
    bool is_idle = false;

    for (size_t i = walk->first; !jvm->java_end && i < walk->stack->count; i++) {
        struct frame frame = walk->stack->items[i];
        enum jvm_role found = frame.code == &jvm->object->code
                                  ? jvm_library_role_at(jvm->library, frame.address)
                                  : JVM_ROLE_NONE;

        is_idle |= found == JVM_ROLE_IDLE;
        if (found == JVM_ROLE_COLLECTOR || found == JVM_ROLE_COMPILER) {
            role = found;
            position = i + 1;
        }
    }
    if (role == JVM_ROLE_COMPILER)
        vector_insert(walk->stack, position, marker_frame(TRACE_COMPILATION));
    else if (role == JVM_ROLE_COLLECTOR && !is_idle)
        vector_insert(walk->stack, position, marker_frame(TRACE_GARBAGE_COLLECTION));
    return last;
}

const struct runtime_operations jvm_runtime = {
    .uncounted_language = "Java",
    .recognises = jvm_library_recognise,
    .open_file = jvm_library_open,
    .attach = attach,
    .notice_mapping = notice_mapping,
    .refresh = refresh,
    .begin_walk = begin_walk,
    .step = step,
    .end_walk = end_walk,
    .destroy = destroy,
};

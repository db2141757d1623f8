#include "daemon/runtimes/runtime.h"

#include "lib/base/clock.h"

extern const struct runtime_operations beam_runtime, ghc_runtime, go_runtime, python_runtime,
    jvm_runtime, v8_runtime, perf_map_runtime;

/* An earlier row is offered each frame first. */
static const struct runtime_operations *const known_runtimes[] = {
    &python_runtime, /* takes no step, but must see each */
    &beam_runtime,   &ghc_runtime, &go_runtime, &jvm_runtime, &v8_runtime, &perf_map_runtime,
};

/* Those of one process. */
struct runtimes {
    struct stepper stepper;
    struct runtime *instances[COUNT_OF(known_runtimes)];
    bool has_warned;
};

static struct runtimes *runtimes_of(const struct process *process)
{
    return process->runtimes ? CONTAINER_OF(process->runtimes, struct runtimes, stepper) : NULL;
}

/* Visits the process's instances that have the operation. */
#define each_runtime(runtime, process, operation)                                                  \
    for (struct runtime **slot_ = runtimes_of(process)->instances,                                 \
                        **end_ = slot_ + COUNT_OF(known_runtimes), *(runtime);                     \
         slot_ < end_; slot_++)                                                                    \
        if (((runtime) = *slot_) && (runtime)->operations->operation)

static void warn_of_unmeasured(const struct process *process)
{
    if (!process->stubs || runtimes_of(process)->has_warned)
        return;
    each_runtime (runtime, process, uncounted_language) {
        if (process->stubs->counts_calls)
            warnings_add(runtime->warnings, "--calls counts only native functions, not those of %s",
                         runtime->operations->uncounted_language);
        if (process->stubs->samples_allocations)
            warnings_add(
                runtime->warnings,
                "--alloc does not measure the objects on %s's own heap, only what it takes "
                "from malloc and mmap",
                runtime->operations->uncounted_language);
        runtimes_of(process)->has_warned = true;
    }
}

static void begin_walk(struct walk *walk)
{
    warn_of_unmeasured(walk->process);
    each_runtime (runtime, walk->process, begin_walk)
        runtime->operations->begin_walk(runtime, walk);
}

static enum step step(struct walk *walk)
{
    each_runtime (runtime, walk->process, step) {
        enum step result = runtime->operations->step(runtime, walk);

        if (result != STEP_DECLINED)
            return result;
    }
    return STEP_DECLINED;
}

static enum step end_walk(struct walk *walk, enum step last)
{
    each_runtime (runtime, walk->process, end_walk)
        last = runtime->operations->end_walk(runtime, walk, last);
    return last;
}

static bool recognises(const struct runtime_operations *operations, struct object *object)
{
    return operations->recognises && object->file.fd >= 0 && operations->recognises(object);
}

void runtimes_prepare(struct object *object)
{
    for (size_t i = 0; i < COUNT_OF(known_runtimes) && !object->is_probed; i++) {
        const struct runtime_operations *operations = known_runtimes[i];
        struct object_data *file =
            recognises(operations, object) ? operations->open_file(object) : NULL;

        if (file) {
            file->owner = operations;
            vector_push(&object->runtime_files, file);
        }
    }
    object->is_probed = true;
}

void runtimes_anticipate(struct process *process, struct object *object)
{
    for (size_t i = 0; i < COUNT_OF(known_runtimes) && !object->is_probed; i++) {
        const struct runtime_operations *operations = known_runtimes[i];

        if (operations->anticipate && recognises(operations, object))
            operations->anticipate(process);
    }
}

struct object_data *runtime_file(const struct runtime_operations *operations, struct object *object)
{
    vector_each (file, &object->runtime_files) {
        if ((*file)->owner == operations)
            return *file;
    }
    return NULL;
}

static struct runtime *attach(struct process *process, size_t row, const struct mapping *mapping,
                              struct object_data *file, struct warnings *warnings)
{
    struct runtime *runtime = known_runtimes[row]->attach(process, mapping, file);

    if (!runtime)
        return NULL;
    if (!process->runtimes) {
        struct runtimes *runtimes = allocate(1, sizeof(*runtimes));

        runtimes->stepper = (struct stepper){begin_walk, step, end_walk};
        process->runtimes = &runtimes->stepper;
    }
    *runtime = (struct runtime){known_runtimes[row], process, warnings};
    runtimes_of(process)->instances[row] = runtime;
    return runtime;
}

void runtimes_notice_mapping(struct process *process, const struct mapping *mapping,
                             struct warnings *warnings)
{
    runtimes_prepare(mapping->object);
    for (size_t row = 0; row < COUNT_OF(known_runtimes); row++) {
        const struct runtime_operations *operations = known_runtimes[row];
        struct object_data *file = runtime_file(operations, mapping->object);

        if (operations->recognises ? !file : !is_generated_code(mapping))
            continue;

        struct runtime *earlier = process->runtimes ? runtimes_of(process)->instances[row] : NULL;
        struct runtime *runtime = earlier ?: attach(process, row, mapping, file, warnings);

        if (runtime && operations->notice_mapping)
            operations->notice_mapping(runtime, mapping, file);
        if (runtime && !earlier && operations->refresh)
            operations->refresh(runtime, monotonic_now());
    }
}

void runtimes_notice_fork(struct process *child, struct process *parent, uint64_t time)
{
    if (!child->runtimes || !parent || !parent->runtimes)
        return;
    for (size_t row = 0; row < COUNT_OF(known_runtimes); row++) {
        struct runtime *runtime = runtimes_of(child)->instances[row];
        struct runtime *original = runtimes_of(parent)->instances[row];

        if (runtime && original && runtime->operations->inherit)
            runtime->operations->inherit(runtime, original, time);
    }
}

void runtimes_refresh(struct process *process, uint64_t now)
{
    if (!process->runtimes)
        return;
    warn_of_unmeasured(process);
    each_runtime (runtime, process, refresh)
        runtime->operations->refresh(runtime, now);
}

void runtimes_name_task(struct process *process, const struct capture *capture, char *name,
                        size_t size)
{
    if (!process->runtimes)
        return;
    each_runtime (runtime, process, name_task)
        runtime->operations->name_task(runtime, capture, name, size);
}

void runtimes_forget(struct process *process)
{
    if (!process->runtimes)
        return;
    each_runtime (runtime, process, destroy)
        runtime->operations->destroy(runtime);
    free(runtimes_of(process));
    process->runtimes = NULL;
    process->needs_no_perf_map = false;
    process->settings = (struct runtime_settings){0};
}

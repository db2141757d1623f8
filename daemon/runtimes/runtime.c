#include "daemon/runtimes/runtime.h"

#include "lib/base/clock.h"

/* A process has one runtime. An earlier row replaces a later one. */
static const struct runtime_operations *const known_runtimes[] = {
    &beam_runtime,
    &ghc_runtime,
    &go_runtime,
    &perf_map_runtime,
};

bool may_be_program(const struct mapping *mapping)
{
    const struct object *object = mapping->object;

    return object->file.fd >= 0 && object->entry && !strstr(basename(object->file.path), ".so");
}

void runtimes_notice_mapping(struct process *process, const struct mapping *mapping,
                             struct warnings *warnings)
{
    struct runtime *chosen = process->runtime;

    if (chosen && chosen->operations->notice_mapping)
        chosen->operations->notice_mapping(chosen, mapping);
    for (size_t i = 0; i < COUNT_OF(known_runtimes); i++) {
        if (chosen && chosen->operations == known_runtimes[i])
            return;

        struct runtime *runtime = known_runtimes[i]->detect(process, mapping);
        if (!runtime)
            continue;
        runtimes_forget(process);
        *runtime = (struct runtime){known_runtimes[i], process, warnings};
        process->runtime = runtime;
        runtimes_refresh(process, monotonic_now());
        return;
    }
}

void runtimes_refresh(struct process *process, uint64_t now)
{
    struct runtime *runtime = process->runtime;

    if (runtime && runtime->operations->refresh)
        runtime->operations->refresh(runtime, now);
}

void runtimes_forget(struct process *process)
{
    if (process->runtime)
        process->runtime->operations->destroy(process->runtime);
    process->runtime = NULL;
}

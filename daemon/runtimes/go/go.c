/* Go's frames are native, but its stacks start and switch in functions that CFI misdescribes. */
#include "daemon/runtimes/runtime.h"
#include "objects/symbols/go_functions.h"

enum role {
    ROLE_ROOT,   /* nothing called it on this stack, and it never returns */
    ROLE_SWITCH, /* its caller is on the goroutine's stack */
};

static const struct {
    const char *name;
    enum role role;
} special_functions[] = {
    {"runtime.goexit", ROLE_ROOT},
    {"runtime.mstart", ROLE_ROOT},
    {"runtime.rt0_go", ROLE_ROOT},
    {"runtime.mcall", ROLE_ROOT},
    {"runtime.morestack", ROLE_ROOT},
    {"runtime.clone", ROLE_ROOT},
    {"runtime.systemstack", ROLE_SWITCH},
    {"runtime.asmcgocall", ROLE_SWITCH},
    {"runtime.nanotime1", ROLE_SWITCH},
    {"runtime.walltime", ROLE_SWITCH},
    {"time.now", ROLE_SWITCH},
    {"runtime.vgetrandom1", ROLE_SWITCH},
};

struct special_range {
    uint64_t start, size;
    enum role role;
};

struct go {
    struct runtime runtime;
    VECTOR(struct special_range) ranges;
};

static struct runtime *detect(struct process *process, const struct mapping *mapping)
{
    struct elf_file *file =
        may_be_program(mapping) ? elf_file_of_object(&mapping->object->file) : NULL;

    if (!file || !go_built(file)) {
        elf_file_close(file);
        return NULL;
    }

    struct go *go = allocate(1, sizeof(*go));
    symbol_list functions = {0};
    AUTO_FREE char *names = go_functions_collect(file, &functions);

    vector_each (function, &functions) {
        for (size_t i = 0; i < COUNT_OF(special_functions); i++) {
            if (strcmp(function->name, special_functions[i].name) == 0 &&
                go->ranges.count < 2 * COUNT_OF(special_functions))
                vector_push(&go->ranges,
                            (struct special_range){function->address + mapping->bias,
                                                   function->size, special_functions[i].role});
        }
    }
    vector_deinit(&functions);
    elf_file_close(file);
    process->hints.runtime = HINTS_GO;
    return &go->runtime;
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    vector_each (range, &CONTAINER_OF(runtime, struct go, runtime)->ranges) {
        if (walk_address(walk) - range->start >= range->size || walk->exact)
            continue;
        vector_push(walk->stack, walk_object_frame(walk));
        if (range->role == ROLE_ROOT)
            return STEP_OUTERMOST;
        return walk_follow(walk, &frame_pointer_rule) ? STEP_MOVED : STEP_STUCK;
    }
    return walk_native_frame(walk);
}

static void destroy(struct runtime *runtime)
{
    struct go *go = CONTAINER_OF(runtime, struct go, runtime);

    vector_deinit(&go->ranges);
    free(go);
}

const struct runtime_operations go_runtime = {.detect = detect, .step = step, .destroy = destroy};

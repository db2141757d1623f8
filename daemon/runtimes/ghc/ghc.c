/*
 * Haskell and Agda. The Haskell stack is in the heap, with a register at its top. Each frame starts
 * with a return address, whose info table gives its size. C code runs on the thread's stack.
 */
#include "arch/runtimes.h"
#include "daemon/runtimes/ghc/functions.h"
#include "daemon/runtimes/ghc/info_table.h"
#include "daemon/runtimes/runtime.h"

enum {
    CAPABILITY_BASE_REGISTER = 24,
    MAX_LOOSE_WORDS = 128, /* above the first whole frame: arguments, or a frame being rewritten */
    FRAMES_TO_CONFIRM = 3,
    MAX_SITES = 1 << 18,
    SAMPLES_BEFORE_ADVICE = 100,
};

#define LIBRARY_PREFIX "libHS"
#define SYSTEM_LIBRARY_PREFIX "libHSrts"

struct ghc_site {
    struct haskell_function function;
    struct frame_shape shape;
};

struct ghc_file {
    struct object_data data;
    struct haskell_functions *functions;
    uint64_t main_capability;
    struct intern_table addresses;
    VECTOR(struct ghc_site) sites;
};

struct ghc {
    struct runtime runtime;
    uint64_t samples, unexported_samples, stackless_samples;
};

extern const struct runtime_operations ghc_runtime;

static bool is_named(const struct object *object, const char *prefix)
{
    return strncmp(basename(object->file.path), prefix, strlen(prefix)) == 0;
}

/* `strip` removes the first of a program's marks. */
static bool recognises(struct object *object)
{
    return is_named(object, LIBRARY_PREFIX) ||
           (file_may_be_program(object) &&
            (file_has_section(object, ".debug-ghc-link-info") || file_comment_has(object, "GHC ")));
}

static void close_file(struct object_data *data)
{
    struct ghc_file *file = CONTAINER_OF(data, struct ghc_file, data);

    haskell_functions_close(file->functions);
    intern_deinit(&file->addresses);
    vector_deinit(&file->sites);
    free(file);
}

static struct object_data *open_file(struct object *object)
{
    struct ghc_file *file = allocate(1, sizeof(*file));

    file->data.destroy = close_file;
    file->functions = haskell_functions_open(object);
    file->main_capability = haskell_functions_symbol(file->functions, "MainCapability");
    return &file->data;
}

static struct runtime *attach(struct process *process, const struct mapping *mapping,
                              struct object_data *file)
{
    (void)process, (void)mapping, (void)file;
    return &((struct ghc *)allocate(1, sizeof(struct ghc)))->runtime;
}

/* The run-time system is in the program, unless that maps its library. */
static void notice_mapping(struct runtime *runtime, const struct mapping *mapping,
                           struct object_data *data)
{
    struct ghc_settings *settings = &runtime->process->settings.ghc;
    uint64_t capability = CONTAINER_OF(data, struct ghc_file, data)->main_capability;

    if (!is_named(mapping->object, SYSTEM_LIBRARY_PREFIX) &&
        (settings->code_size || is_named(mapping->object, LIBRARY_PREFIX)))
        return;
    *settings = (struct ghc_settings){
        mapping->start, mapping->end - mapping->start,
        capability ? capability + mapping->bias + CAPABILITY_BASE_REGISTER : 0};
    start_capture(runtime->process, CAPTURE_ghc);
}

static struct ghc_site site_at(const struct mapping *mapping, uint64_t pc)
{
    struct object_data *data = mapping ? runtime_file(&ghc_runtime, mapping->object) : NULL;

    if (!data)
        return (struct ghc_site){0};

    struct ghc_file *file = CONTAINER_OF(data, struct ghc_file, data);
    if (file->sites.count == MAX_SITES) {
        intern_clear(&file->addresses);
        file->sites.count = 0;
    }

    bool is_new;
    uint64_t address = pc - mapping->bias;
    uint32_t id = intern(&file->addresses, &address, sizeof(address), &is_new);

    if (is_new)
        vector_push(&file->sites, (struct ghc_site){haskell_functions_at(file->functions, address),
                                                    frame_shape_at(mapping->object, address)});
    return file->sites.items[id];
}

/* A place on the Haskell stack, and the frame there. */
struct stack_cursor {
    uint64_t sp, next_sp;
    uint64_t pc;
    struct ghc_site site;
    const struct mapping *mapping;
};

/* Moves to the next frame. BPF has joined the chunks, so an underflow frame is like any other. */
static bool advance(struct walk *walk, struct stack_cursor *at)
{
    uint64_t arguments = 0;

    at->sp = at->next_sp;
    if (!walk_read(walk, at->sp, &at->pc))
        return false;
    if (!at->mapping || at->pc < at->mapping->start || at->pc >= at->mapping->end)
        at->mapping = address_space_find(&walk->process->space, at->pc);
    at->site = site_at(at->mapping, at->pc);
    if (at->site.shape.type == CLOSURE_RET_FUN && !walk_read(walk, at->sp + WORD_SIZE, &arguments))
        return false;
    at->next_sp = at->sp + (at->site.shape.words + (uint16_t)arguments) * WORD_SIZE;
    return at->site.shape.words > 0;
}

static bool starts_chain(struct walk *walk, uint64_t sp)
{
    struct stack_cursor at = {.next_sp = sp};

    for (int i = 0; i < FRAMES_TO_CONFIRM && at.site.shape.type != CLOSURE_STOP_FRAME; i++) {
        if (!advance(walk, &at))
            return false;
    }
    return true;
}

/* Frames of the run-time system, which update thunks and apply arguments, are left out. */
static enum step walk_haskell_stack(struct walk *walk, struct ghc_site innermost)
{
    uint64_t top = walk->registers.value[GHC_REGISTER_STACK],
             pc = walk->registers.value[REGISTER_PC];
    struct stack_cursor at = {.next_sp = top};

    while (!starts_chain(walk, at.next_sp)) {
        at.next_sp += WORD_SIZE;
        if (walk->missing || at.next_sp == top + MAX_LOOSE_WORDS * WORD_SIZE)
            return STEP_STUCK;
    }
    while (advance(walk, &at)) {
        const struct haskell_function *caller = &at.site.function;
        bool was_returned_to =
            at.sp == top && caller->start == innermost.function.start && at.pc <= pc;

        if (at.site.shape.type == CLOSURE_STOP_FRAME)
            return STEP_OUTERMOST;
        if (caller->code && !was_returned_to)
            walk_add_folded(walk, (struct frame){.code = caller->code});
    }
    return STEP_STUCK;
}

static void advise(struct ghc *ghc, const struct walk *walk, struct ghc_site innermost)
{
    if (innermost.function.kind == CODE_UNEXPORTED &&
        ++ghc->unexported_samples == SAMPLES_BEFORE_ADVICE + ghc->samples / 10)
        warnings_add(
            ghc->runtime.warnings,
            "GHC gives no symbol to a function that its module does not export; to name "
            "those, export them or compile with -fexpose-internal-symbols (GHC 9.2 or later)");
    ghc->stackless_samples = walk->capture->region_count == 1 ? ghc->stackless_samples + 1 : 0;
    if (ghc->stackless_samples == 10 * SAMPLES_BEFORE_ADVICE)
        warnings_add(ghc->runtime.warnings,
                     "Haskell functions have no callers, because their stack was not copied; that "
                     "takes BPF, and a program that was built without -prof");
    ghc->samples++;
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    struct ghc *ghc = CONTAINER_OF(runtime, struct ghc, runtime);
    struct ghc_site site = site_at(walk->mapping, walk_address(walk));

    if (site.function.kind == CODE_FOREIGN)
        return STEP_DECLINED;
    if (site.function.kind == CODE_COLLECTOR) {
        walk_summarise(walk, TRACE_GARBAGE_COLLECTION);
        return STEP_OUTERMOST;
    }
    advise(ghc, walk, site);
    vector_push(walk->stack, site.function.code ? (struct frame){.code = site.function.code}
                                                : walk_object_frame(walk));
    if (!register_is_known(&walk->registers, GHC_REGISTER_STACK))
        return STEP_STUCK;
    return walk_haskell_stack(walk, site);
}

static void destroy(struct runtime *runtime)
{
    free(CONTAINER_OF(runtime, struct ghc, runtime));
}

const struct runtime_operations ghc_runtime = {
    .recognises = recognises,
    .open_file = open_file,
    .attach = attach,
    .notice_mapping = notice_mapping,
    .step = step,
    .destroy = destroy,
};

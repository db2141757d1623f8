/*
 * Haskell and Agda. The Haskell stack is in the heap, with rbp at its top. Each frame starts with a
 * return address, whose info table gives the frame's size. C code runs on the thread's stack.
 */
#include "daemon/runtimes/ghc/functions.h"
#include "daemon/runtimes/ghc/info_table.h"
#include "daemon/runtimes/runtime.h"
#include "objects/elf/elf_file.h"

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

struct haskell_object {
    const struct object *object;
    struct haskell_functions *functions;
};

struct ghc {
    struct runtime runtime;
    struct object *program; /* borrowed from `objects` */
    VECTOR(struct haskell_object) objects;

    struct intern_table places;
    VECTOR(struct ghc_site) sites;
    uint64_t samples, unexported_samples, stackless_samples;
};

static bool is_named(const struct object *object, const char *prefix)
{
    return strncmp(basename(object->file.path), prefix, strlen(prefix)) == 0;
}

/* `strip` removes the first of these marks. */
static bool is_linked_by_ghc(const struct object *object)
{
    struct elf_file *file = elf_file_of_object(&object->file);

    if (!file)
        return false;

    size_t size;
    AUTO_FREE char *comment = elf_section_read(file, elf_file_section(file, ".comment"), &size);
    bool is_marked = elf_file_section(file, ".debug-ghc-link-info") ||
                     (comment && memmem(comment, size, "GHC ", strlen("GHC ")));

    elf_file_close(file);
    return is_marked;
}

/* NULL unless the object holds Haskell code. */
static struct haskell_functions *functions_of(struct ghc *ghc, struct object *object)
{
    vector_each (known, &ghc->objects) {
        if (known->object == object)
            return known->functions;
    }
    if (object->file.fd < 0 || (object != ghc->program && !is_named(object, LIBRARY_PREFIX)))
        return NULL;
    vector_push(&ghc->objects, (struct haskell_object){object, haskell_functions_open(object)});
    return ghc->objects.items[ghc->objects.count - 1].functions;
}

static void hint_at_system(struct ghc *ghc, struct process *process, const struct mapping *mapping)
{
    struct haskell_functions *functions = functions_of(ghc, mapping->object);
    uint64_t capability = functions ? haskell_functions_symbol(functions, "MainCapability") : 0;

    process->hints.runtime = HINTS_GHC;
    process->hints.ghc =
        (struct ghc_hints){mapping->start, mapping->end - mapping->start,
                           capability ? capability + mapping->bias + CAPABILITY_BASE_REGISTER : 0};
}

static struct runtime *detect(struct process *process, const struct mapping *mapping)
{
    if (!is_named(mapping->object, SYSTEM_LIBRARY_PREFIX) &&
        !(may_be_program(mapping) && is_linked_by_ghc(mapping->object)))
        return NULL;

    struct ghc *ghc = allocate(1, sizeof(*ghc));

    vector_each (known, &process->space.mappings) {
        if (!ghc->program && may_be_program(known) &&
            functions_of(ghc, ghc->program = known->object))
            break;
    }
    hint_at_system(ghc, process, mapping);
    return &ghc->runtime;
}

/* A program that is linked dynamically maps the run-time system later. */
static void notice_mapping(struct runtime *runtime, const struct mapping *mapping)
{
    if (is_named(mapping->object, SYSTEM_LIBRARY_PREFIX))
        hint_at_system(CONTAINER_OF(runtime, struct ghc, runtime), runtime->process, mapping);
}

static struct ghc_site site_at(struct ghc *ghc, const struct mapping *mapping, uint64_t pc)
{
    struct haskell_functions *functions = mapping ? functions_of(ghc, mapping->object) : NULL;
    bool is_new;

    if (!functions)
        return (struct ghc_site){0};
    if (ghc->sites.count == MAX_SITES) {
        intern_clear(&ghc->places);
        ghc->sites.count = 0;
    }

    uint64_t address = pc - mapping->bias, place[] = {(uintptr_t)functions, address};
    uint32_t id = intern(&ghc->places, place, sizeof(place), &is_new);

    if (is_new)
        vector_push(&ghc->sites, (struct ghc_site){haskell_functions_at(functions, address),
                                                   frame_shape_at(mapping->object, address)});
    return ghc->sites.items[id];
}

/* A place on the Haskell stack, and the frame there. */
struct stack_cursor {
    uint64_t sp, next_sp;
    uint64_t pc;
    struct ghc_site site;
    const struct mapping *mapping;
};

/* Moves to the next frame. BPF has joined the chunks, so an underflow frame is like any other. */
static bool advance(struct ghc *ghc, struct walk *walk, struct stack_cursor *at)
{
    uint64_t arguments = 0;

    at->sp = at->next_sp;
    if (!walk_read(walk, at->sp, &at->pc))
        return false;
    if (!at->mapping || at->pc < at->mapping->start || at->pc >= at->mapping->end)
        at->mapping = address_space_find(&walk->process->space, at->pc);
    at->site = site_at(ghc, at->mapping, at->pc);
    if (at->site.shape.type == CLOSURE_RET_FUN && !walk_read(walk, at->sp + WORD_SIZE, &arguments))
        return false;
    at->next_sp = at->sp + (at->site.shape.words + (uint16_t)arguments) * WORD_SIZE;
    return at->site.shape.words > 0;
}

static bool starts_chain(struct ghc *ghc, struct walk *walk, uint64_t sp)
{
    struct stack_cursor at = {.next_sp = sp};

    for (int i = 0; i < FRAMES_TO_CONFIRM && at.site.shape.type != CLOSURE_STOP_FRAME; i++) {
        if (!advance(ghc, walk, &at))
            return false;
    }
    return true;
}

/* Frames of the run-time system, which update thunks and apply arguments, are left out. */
static enum step walk_haskell_stack(struct ghc *ghc, struct walk *walk, struct ghc_site innermost)
{
    uint64_t top = walk->registers.value[REGISTER_FP], pc = walk->registers.value[REGISTER_PC];
    struct stack_cursor at = {.next_sp = top};

    while (!starts_chain(ghc, walk, at.next_sp)) {
        at.next_sp += WORD_SIZE;
        if (walk->missing || at.next_sp == top + MAX_LOOSE_WORDS * WORD_SIZE)
            return STEP_STUCK;
    }
    while (advance(ghc, walk, &at)) {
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
    struct ghc_site site = site_at(ghc, walk->mapping, walk_address(walk));

    if (site.function.kind == CODE_FOREIGN)
        return walk_native_frame(walk);
    if (site.function.kind == CODE_COLLECTOR) {
        walk_summarise(walk, TRACE_GARBAGE_COLLECTION);
        return STEP_OUTERMOST;
    }
    advise(ghc, walk, site);
    vector_push(walk->stack, site.function.code ? (struct frame){.code = site.function.code}
                                                : walk_object_frame(walk));
    if (!register_is_known(&walk->registers, REGISTER_FP))
        return STEP_STUCK;
    return walk_haskell_stack(ghc, walk, site);
}

static void destroy(struct runtime *runtime)
{
    struct ghc *ghc = CONTAINER_OF(runtime, struct ghc, runtime);

    vector_each (known, &ghc->objects)
        haskell_functions_close(known->functions);
    vector_deinit(&ghc->objects);
    intern_deinit(&ghc->places);
    vector_deinit(&ghc->sites);
    free(ghc);
}

const struct runtime_operations ghc_runtime = {
    .detect = detect, .notice_mapping = notice_mapping, .step = step, .destroy = destroy};

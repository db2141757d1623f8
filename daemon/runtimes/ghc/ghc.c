/*
 * Haskell and Agda. The Haskell stack is in the heap, with a register at its top. Each frame starts
 * with a return address, whose info table gives its size. C code runs on the thread's stack.
 */
#include "arch/runtimes.h"
#include "daemon/runtimes/file_tables.h"
#include "daemon/runtimes/ghc/callers.h"
#include "daemon/runtimes/ghc/frame_shape.h"
#include "daemon/runtimes/runtime.h"
#include "lib/base/memo.h"
#include "lib/base/text.h"

enum {
    CAPABILITY_BASE_REGISTER = 24,
    MAX_LOOSE_WORDS = 128, /* above the first whole frame: arguments, or a frame being rewritten */
    FRAMES_TO_CONFIRM = 3,
    SAMPLES_BEFORE_ADVICE = 1000,
};

#define LIBRARY_PREFIX "libHS"

struct ghc_site {
    struct haskell_file *file;
    uint64_t address;
    struct haskell_row row;
    struct frame_shape shape;
};

struct ghc_file {
    struct object_data data;
    struct haskell_file haskell;
    MEMO(struct ghc_site) sites; /* by address */
};

struct ghc {
    struct runtime runtime;
    uint64_t stackless_samples;
    haskell_frames found;
};

extern const struct runtime_operations ghc_runtime;

/* `strip` removes the first of a program's marks. */
static bool recognises(struct object *object)
{
    return text_starts_with(basename(object->file.path), LIBRARY_PREFIX) ||
           (file_may_be_program(object) &&
            (file_has_section(object, ".debug-ghc-link-info") || file_comment_has(object, "GHC ")));
}

static void close_file(struct object_data *data)
{
    struct ghc_file *file = CONTAINER_OF(data, struct ghc_file, data);

    haskell_file_deinit(&file->haskell);
    memo_deinit(&file->sites);
    free(file);
}

static struct object_data *open_file(struct object *object)
{
    struct ghc_file *file = allocate(1, sizeof(*file));
    byte_vector reply = {0};

    object_ask(object, REQUEST_HASKELL, NULL, &reply);
    file->data.destroy = close_file;
    file->haskell = (struct haskell_file){object, .table = haskell_table_read(reply)};
    return &file->data;
}

static struct runtime *attach(struct process *process, const struct mapping *mapping,
                              struct object_data *file)
{
    (void)process, (void)mapping, (void)file;
    return &((struct ghc *)allocate(1, sizeof(struct ghc)))->runtime;
}

/* Only C code needs the settings to find its Haskell stack. */
static void anticipate(struct process *process)
{
    if (GHC_IS_PORTED)
        start_capture(process, CAPTURE_ghc);
}

/* The run-time system is in the program or in a library of its own. */
static void notice_mapping(struct runtime *runtime, const struct mapping *mapping,
                           struct object_data *data)
{
    struct ghc_settings *settings = &runtime->process->settings.ghc;
    const struct haskell_table *table = &CONTAINER_OF(data, struct ghc_file, data)->haskell.table;

    if (!GHC_IS_PORTED)
        return warnings_add(runtime->warnings,
                            "Haskell's own stack is not understood on " ARCH_NAME
                            ", so only native frames are shown, and most have no callers");
    if (table->main_capability)
        settings->main_base_register =
            table->main_capability + mapping->bias + CAPABILITY_BASE_REGISTER;
    if (table->enter_frame)
        settings->enter_frame = table->enter_frame + mapping->bias;
    start_capture(runtime->process, CAPTURE_ghc);
}

static struct ghc_site site_at(const struct mapping *mapping, uint64_t pc)
{
    struct object_data *data = mapping ? runtime_file(&ghc_runtime, mapping->object) : NULL;

    if (!data)
        return (struct ghc_site){0};

    struct ghc_file *file = CONTAINER_OF(data, struct ghc_file, data);
    bool is_new;
    uint64_t address = pc - mapping->bias;
    struct ghc_site *site = memo_at(&file->sites, &address, &is_new);

    if (is_new)
        *site = (struct ghc_site){&file->haskell, address,
                                  haskell_table_find(&file->haskell.table, address),
                                  frame_shape_at(mapping->object, address)};
    return *site;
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

static struct ghc_site site_of_code(struct walk *walk, uint64_t pc)
{
    return site_at(address_space_find(&walk->process->space, pc), pc);
}

/* Frames of the run-time system, which update thunks and apply arguments, are left out. */
static void keep_frame(struct ghc *ghc, const struct ghc_site *site)
{
    if (site->row.function)
        vector_push(&ghc->found,
                    (struct haskell_frame){site->file, site->row.function, site->address,
                                           site->row.kind == HASKELL_THUNK});
    else if (site->shape.type == CLOSURE_UPDATE_FRAME && ghc->found.count)
        ghc->found.items[ghc->found.count - 1].is_thunk = true;
}

/* A closure that finds no room to start leaves only itself on the stack, to be entered again. */
static void keep_interrupted(struct ghc *ghc, struct walk *walk, const struct stack_cursor *at)
{
    bool is_function = at->site.shape.type == CLOSURE_RET_FUN;
    uint64_t closure, code;

    if ((is_function || at->site.address == at->site.file->table.enter_frame) &&
        capture_read(walk->capture, at->sp + (1 + is_function) * WORD_SIZE, &closure, WORD_SIZE) &&
        capture_read(walk->capture, closure & -(uint64_t)WORD_SIZE, &code, WORD_SIZE)) {
        struct ghc_site site = site_of_code(walk, code);

        keep_frame(ghc, &site);
    }
}

static enum step find_frames(struct ghc *ghc, struct walk *walk, const struct ghc_site *innermost)
{
    uint64_t top = walk->registers.value[GHC_REGISTER_STACK];
    struct stack_cursor at = {.next_sp = top};

    if (!register_is_known(&walk->registers, GHC_REGISTER_STACK))
        return STEP_STUCK;
    while (!starts_chain(walk, at.next_sp)) {
        at.next_sp += WORD_SIZE;
        if (walk->missing || at.next_sp == top + MAX_LOOSE_WORDS * WORD_SIZE)
            return STEP_STUCK;
    }
    while (advance(walk, &at)) {
        bool was_returned_to = at.sp == top && at.site.row.start == innermost->row.start &&
                               at.site.address <= innermost->address;

        if (at.site.shape.type == CLOSURE_STOP_FRAME)
            return STEP_OUTERMOST;
        if (!ghc->found.count)
            keep_interrupted(ghc, walk, &at);
        if (!was_returned_to || !at.site.row.function)
            keep_frame(ghc, &at.site);
    }
    return STEP_STUCK;
}

static void advise(struct ghc *ghc, const struct walk *walk)
{
    ghc->stackless_samples = walk->capture->region_count == 1 ? ghc->stackless_samples + 1 : 0;
    if (ghc->stackless_samples == SAMPLES_BEFORE_ADVICE)
        warnings_add(ghc->runtime.warnings,
                     "Haskell functions lack callers, because their stack was not copied; that "
                     "takes BPF, and a program that was built without -prof");
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    struct ghc *ghc = CONTAINER_OF(runtime, struct ghc, runtime);
    struct ghc_site site = site_at(walk->mapping, walk_address(walk));

    if (site.row.kind == HASKELL_FOREIGN || !GHC_IS_PORTED)
        return STEP_DECLINED;
    if (site.row.kind == HASKELL_COLLECTOR) {
        walk_summarise(walk, TRACE_GARBAGE_COLLECTION);
        return STEP_OUTERMOST;
    }
    advise(ghc, walk);
    ghc->found.count = 0;
    if (site.row.function)
        keep_frame(ghc, &site);
    else
        vector_push(walk->stack, walk_object_frame(walk));

    enum step last = find_frames(ghc, walk, &site);
    return callers_add(walk, &ghc->found) ? STEP_OUTERMOST : last;
}

static void destroy(struct runtime *runtime)
{
    struct ghc *ghc = CONTAINER_OF(runtime, struct ghc, runtime);

    vector_deinit(&ghc->found);
    free(ghc);
}

const struct runtime_operations ghc_runtime = {
    .recognises = recognises,
    .anticipate = anticipate,
    .open_file = open_file,
    .attach = attach,
    .notice_mapping = notice_mapping,
    .step = step,
    .destroy = destroy,
};

/*
 * JavaScript in node. V8's frames are linked by frame pointers, whether their code is interpreted,
 * compiled, or one of the builtins that come in V8's file. The frame that a pointer leads to need
 * not be the pc's own: many builtins make none, and a function has none at its start and end.
 */
#include "arch/runtimes.h"
#include "daemon/runtimes/file_tables.h"
#include "daemon/runtimes/named_code.h"
#include "daemon/runtimes/runtime.h"
#include "daemon/runtimes/v8/compiled.h"

enum {
    MAX_KEPT_SIZE = 128 << 20,
    PROLOGUE_WORDS = 2,   /* a return address, and a frame pointer that was just saved */
    MAX_SAVED_WORDS = 48, /* that a builtin with no frame keeps below its return address */
};

#define OR_INLINED "[or inlined code]"

struct v8 {
    struct runtime runtime;
    struct object *object;
    const struct v8_engine *engine;
    struct v8_functions functions;
    struct v8_compiled compiled;
    struct code *regexp;
    bool has_warned_of_inlining;

    /* Of the walk under way. */
    VECTOR(struct v8_frame_record) records; /* by frame pointer */
    bool has_met_javascript;
    const char *summary; /* the marker that stands for all its frames so far, or NULL */
};

/* What is at the frame pointer. */
struct linked_frame {
    uint64_t fp;
    bool is_javascript; /* it has a closure, though that may be of a builtin */
    uint64_t closure;
    const struct v8_identity *identity; /* NULL if none was captured */
};

static struct v8 *v8_of(struct runtime *runtime)
{
    return CONTAINER_OF(runtime, struct v8, runtime);
}

static struct runtime *attach(struct process *process, const struct mapping *mapping,
                              struct object_data *file)
{
    const struct v8_engine *engine = CONTAINER_OF(file, struct v8_engine, data);
    const struct v8_layout *layout = &engine->layout;
    struct v8 *v8 = allocate(1, sizeof(*v8));

    code_retain(&mapping->object->code);
    v8->object = mapping->object;
    v8->engine = engine;
    v8->functions.heap = (struct v8_heap){process_memory(process), .layout = layout};
    v8->compiled = (struct v8_compiled){&v8->functions, .bytecode_sizes = &engine->bytecode_sizes};
    v8->regexp = named_code_create(
        &(struct trace_function){TRACE_JIT, "RegExp", "[jit]", .object = "[jit]"});
    if (engine->is_understood) {
        process->settings.v8 =
            (struct v8_settings){layout->closure_function, layout->function_script};
        process->needs_no_perf_map = true;
        start_capture(process, CAPTURE_v8);
    }
    return &v8->runtime;
}

static void forget(struct v8 *v8)
{
    v8_compiled_clear(&v8->compiled);
    v8_functions_clear(&v8->functions);
}

static void refresh(struct runtime *runtime, uint64_t now)
{
    struct v8 *v8 = v8_of(runtime);

    (void)now;
    if (v8->functions.size > MAX_KEPT_SIZE)
        forget(v8);
    if (!v8->engine->is_understood)
        warnings_add(runtime->warnings,
                     "%s has V8 %d.%d, which is not that of an ordinary node 20, 22, 24 or 26, so "
                     "JavaScript functions are named only if it runs with --perf-basic-prof",
                     v8->object->file.path, v8->engine->major, v8->engine->minor);
}

static void destroy(struct runtime *runtime)
{
    struct v8 *v8 = v8_of(runtime);

    forget(v8);
    vector_deinit(&v8->records);
    code_release(v8->regexp);
    code_release(&v8->object->code);
    free(v8);
}

static void begin_walk(struct runtime *runtime, struct walk *walk)
{
    struct v8 *v8 = v8_of(runtime);
    const struct stack_region *section = capture_find_section(walk->capture, SECTION_V8);
    struct cursor cursor =
        section ? cursor_over(section->bytes, section->size) : (struct cursor){0};
    bool is_sorted = true;

    v8->has_met_javascript = false;
    v8->summary = NULL;
    vector_resize(&v8->records, cursor.left / sizeof(struct v8_frame_record));
    vector_each (record, &v8->records) {
        cursor_copy(&cursor, record, sizeof(*record));
        is_sorted &= record == v8->records.items || record[-1].fp < record->fp;
    }
    if (!is_sorted)
        vector_sort(&v8->records, compare_by_start);
}

/* 0 for a slot that has not been pushed yet. */
static uint64_t slot_of(const struct walk *walk, int offset)
{
    uint64_t address = walk->registers.value[REGISTER_FP] + offset, word = 0;

    if (address >= walk->registers.value[REGISTER_SP])
        capture_read(walk->capture, address, &word, sizeof(word));
    return word;
}

static struct linked_frame linked_frame(const struct v8 *v8, const struct walk *walk)
{
    struct linked_frame frame = {walk->registers.value[REGISTER_FP],
                                 .closure = slot_of(walk, V8_FRAME_CLOSURE)};
    size_t count = count_up_to(&v8->records, frame.fp);

    frame.is_javascript =
        v8_is_object(frame.closure) && v8_is_object(slot_of(walk, V8_FRAME_CONTEXT));
    if (frame.is_javascript && count && v8->records.items[count - 1].fp == frame.fp)
        frame.identity = &v8->records.items[count - 1].identity;
    return frame;
}

static enum step leave_by(struct walk *walk, struct rule rule)
{
    rule.inferred = false;
    return walk_follow(walk, &rule) ? STEP_MOVED : STEP_STUCK;
}

static enum step leave_linked_frame(struct walk *walk)
{
    const uint64_t *value = walk->registers.value;

    return value[REGISTER_FP] >= value[REGISTER_SP] ? leave_by(walk, frame_pointer_rule)
                                                    : STEP_STUCK;
}

static bool is_builtin(const struct v8 *v8, const struct mapping *mapping, uint64_t address)
{
    return mapping && mapping->object == v8->object &&
           range_holds(v8->engine->builtins, address - mapping->bias);
}

static bool is_v8s_code(const struct v8 *v8, const struct walk *walk, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&walk->process->space, address);

    return is_generated_code(mapping) || is_builtin(v8, mapping, address);
}

/* For code with no frame: moves to the nearest return address into V8's code, within `limit`. */
static bool return_within_frame(const struct v8 *v8, struct walk *walk, int32_t limit)
{
    uint64_t sp = walk->registers.value[REGISTER_SP], fp = walk->registers.value[REGISTER_FP], word;
    struct rule rule = entry_rule;

    if (rule.holds_return)
        return walk->exact &&
               is_v8s_code(v8, walk,
                           arch_code_address(walk->registers.value[rule.return_register])) &&
               leave_by(walk, rule) == STEP_MOVED;
    for (; limit-- > 0 && sp < fp && capture_read(walk->capture, sp, &word, sizeof(word));
         sp += WORD_SIZE, rule.offset += WORD_SIZE) {
        if (is_v8s_code(v8, walk, word))
            return leave_by(walk, rule) == STEP_MOVED;
    }
    return false;
}

/*
 * The function of a JavaScript frame whose code does not tell. False for a builtin's frame, and
 * true with NULL if it cannot be read.
 */
static bool find_function(struct v8 *v8, const struct walk *walk, const struct linked_frame *frame,
                          struct v8_function **function)
{
    uint64_t bytecode = slot_of(walk, V8_FRAME_BYTECODE);

    *function = frame->identity ? v8_function_of(&v8->functions, *frame->identity) : NULL;
    if (!*function && (!v8_is_object(bytecode) ||
                       !v8_function_of_bytecode(&v8->functions, frame->closure, bytecode,
                                                walk->capture->time, function)))
        return false;
    if (frame->identity && !v8_is_function(*function, frame->identity))
        *function = NULL;
    return !*function || (*function)->script;
}

/* An interpreter's frame says where it is. The offset counts from the tagged address. */
static int32_t interpreted_position(struct v8 *v8, const struct walk *walk,
                                    struct v8_function *function, int32_t offset)
{
    uint64_t bytecode = slot_of(walk, V8_FRAME_BYTECODE);

    offset -= v8->engine->layout.bytecode_data - V8_TAG;
    if (offset < 0 || !v8_is_object(bytecode))
        return V8_NO_POSITION;
    return v8_place_at(v8_function_places(&v8->functions, function, bytecode), offset).position;
}

/* The frame's offset is stored only before a call, and is in a register until then. */
static int32_t bytecode_offset(const struct walk *walk)
{
    const struct registers *sampled = &walk->capture->registers;
    int32_t stored = v8_integer(slot_of(walk, V8_FRAME_BYTECODE_OFFSET));

    if (stored > 0 && sampled->value[REGISTER_FP] == walk->registers.value[REGISTER_FP] &&
        sampled->value[V8_REGISTER_BYTECODE] == slot_of(walk, V8_FRAME_BYTECODE) &&
        sampled->value[V8_REGISTER_BYTECODE_OFFSET] < INT32_MAX)
        return (int32_t)sampled->value[V8_REGISTER_BYTECODE_OFFSET];
    return stored;
}

static enum step leave_function(struct v8 *v8, struct walk *walk, struct v8_function *function,
                                int32_t position)
{
    v8->has_met_javascript = true;
    vector_push(walk->stack,
                function ? v8_function_frame(function, position) : marker_frame(TRACE_UNKNOWN));
    return leave_linked_frame(walk);
}

/* Only optimised code inlines, and only its frames hold no bytecode. */
static bool may_have_inlined(struct v8 *v8, const struct walk *walk,
                             const struct linked_frame *frame)
{
    uint64_t bytecode = slot_of(walk, V8_FRAME_BYTECODE);
    struct v8_function *owner;

    return !v8_is_object(bytecode) ||
           !v8_function_of_bytecode(&v8->functions, frame->closure, bytecode, walk->capture->time,
                                    &owner);
}

static enum step step_builtin(struct v8 *v8, struct walk *walk, bool is_shown)
{
    struct linked_frame frame = linked_frame(v8, walk);
    struct v8_function *function = NULL;
    bool is_in_script = frame.is_javascript && find_function(v8, walk, &frame, &function);
    int32_t offset = is_in_script ? bytecode_offset(walk) : -1;

    /* The interpreter's frames are the only ones of a script's that a builtin makes. */
    bool may_be_callers =
        walk->exact ? is_in_script || !is_shown || !frame.identity : is_in_script && offset <= 0;
    if (frame.is_javascript && may_be_callers &&
        return_within_frame(v8, walk, is_in_script ? MAX_SAVED_WORDS : 1))
        return STEP_MOVED;
    if (!is_in_script)
        return leave_linked_frame(walk);
    if (is_generated_code(walk->mapping) && may_have_inlined(v8, walk, &frame))
        vector_push(walk->stack, marker_frame(OR_INLINED));
    return leave_function(v8, walk, function,
                          function ? interpreted_position(v8, walk, function, offset) : 0);
}

/* With no record, a caller's frame is its own, and the closure may have moved. */
static bool is_frame_of(const struct v8 *v8, const struct walk *walk,
                        const struct linked_frame *frame, const struct v8_function *function)
{
    uint64_t field = frame->closure - V8_TAG + v8->engine->layout.closure_function;

    if (frame->identity)
        return v8_is_function(function, frame->identity);
    return function && (!walk->exact || memory_word(v8->functions.heap.memory, field) ==
                                            function->identity.function);
}

/* The function whose code it is, if the frame is that function's too. */
static struct v8_function *owner_of(struct v8 *v8, const struct walk *walk,
                                    const struct v8_code *code, const struct linked_frame *frame)
{
    struct v8_function *function = NULL;

    if (!frame->is_javascript)
        return NULL;
    if (code->kind == V8_OPTIMISED)
        return is_frame_of(v8, walk, frame, code->function) ? code->function : NULL;
    if (code->bytecode != slot_of(walk, V8_FRAME_BYTECODE) ||
        !find_function(v8, walk, frame, &function))
        return NULL;
    return function;
}

/* Maglev, the mid-tier compiler, may say what it inlined, but not where. */
static void mark_hidden_inlining(struct v8 *v8, struct walk *walk, const struct v8_code *code)
{
    if (!code->hides_inlining)
        return;
    vector_push(walk->stack, marker_frame(OR_INLINED));
    if (!v8->has_warned_of_inlining)
        warnings_add(v8->runtime.warnings,
                     "this node does not say where it inlined some functions, so their time is "
                     "under their caller, in " OR_INLINED);
    v8->has_warned_of_inlining = true;
}

static enum step step_compiled(struct v8 *v8, struct walk *walk, const struct v8_code *code,
                               const struct linked_frame *frame)
{
    struct v8_function *function = owner_of(v8, walk, code, frame);
    uint64_t address = walk_address(walk);

    if (!function && (walk->exact || code->kind == V8_BASELINE) &&
        return_within_frame(v8, walk, PROLOGUE_WORDS)) {
        if (code->function)
            vector_push(walk->stack, v8_function_frame(code->function, V8_NO_POSITION));
        v8->has_met_javascript = true;
        return STEP_MOVED;
    }
    if (function) {
        mark_hidden_inlining(v8, walk, code);
        v8_code_add_frames(code, function, address, walk->stack);
        v8->has_met_javascript = true;
        return leave_linked_frame(walk);
    }

    /* The collector may have moved its function, or its data while that was being read. */
    if (code->kind == V8_OPTIMISED && frame->identity && !walk->exact) {
        v8_compiled_forget(&v8->compiled, code);
        vector_push(walk->stack, marker_frame(OR_INLINED));
        find_function(v8, walk, frame, &function);
        return leave_function(v8, walk, function, V8_NO_POSITION);
    }

    /* The frame is half made or half gone, or other code has taken this one's place. */
    if (frame->is_javascript && find_function(v8, walk, frame, &function))
        return leave_function(v8, walk, function, V8_NO_POSITION);
    return leave_function(v8, walk, walk->exact && !frame->identity ? code->function : NULL,
                          V8_NO_POSITION);
}

static enum step step_generated(struct v8 *v8, struct walk *walk)
{
    struct linked_frame frame = linked_frame(v8, walk);
    const struct v8_code *code =
        v8_compiled_find(&v8->compiled, (struct v8_sought){walk_address(walk), walk->capture->time,
                                                           frame.is_javascript, frame.identity});
    struct v8_function *function = NULL;

    if (v8->compiled.departed.count)
        walk->process->code_moved_at = walk->capture->time;
    if (code && (code->kind == V8_BASELINE || code->kind == V8_OPTIMISED))
        return step_compiled(v8, walk, code, &frame);
    if (code && code->kind == V8_REGEXP) {
        vector_push(walk->stack, (struct frame){.code = v8->regexp});
        return leave_linked_frame(walk);
    }

    /* WebAssembly, or the code of some other JIT. */
    if (!code && !frame.is_javascript)
        return STEP_DECLINED;

    /* Code that has been freed, or a copy of a builtin. */
    if (code || frame.identity || find_function(v8, walk, &frame, &function))
        return step_builtin(v8, walk, false);
    return leave_function(v8, walk, NULL, V8_NO_POSITION);
}

/* A collection that the compiler started is still a collection. */
static enum step step_internal(struct v8 *v8, struct walk *walk, enum v8_role role)
{
    if (role == V8_OTHER || (role != V8_PLUMBING && v8->has_met_javascript))
        return STEP_DECLINED;

    enum step result = walk_native_frame(walk);

    if (role == V8_PLUMBING) {
        walk->stack->count--;
        return result;
    }
    v8->summary = v8->summary
                      ?: role == V8_COLLECTOR ? TRACE_GARBAGE_COLLECTION
                                              : TRACE_COMPILATION;
    walk_summarise(walk, v8->summary);
    return result;
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    struct v8 *v8 = v8_of(runtime);
    const struct mapping *mapping = walk->mapping;

    if (!v8->engine->is_understood || !mapping)
        return STEP_DECLINED;
    if (is_generated_code(mapping))
        return step_generated(v8, walk);
    if (mapping->object != v8->object)
        return STEP_DECLINED;

    const struct range *known =
        range_list_find(&v8->engine->roles, walk_address(walk) - mapping->bias);
    enum v8_role role = known ? known->owner : V8_OTHER;

    if (!is_builtin(v8, mapping, walk_address(walk)))
        return step_internal(v8, walk, role);

    /* By its start, or the plumbing that it called would be put back as a tail caller. */
    bool is_shown = known && role != V8_PLUMBING;
    if (is_shown)
        vector_push(walk->stack, (struct frame){&v8->object->code, {known->start}});
    return step_builtin(v8, walk, is_shown);
}

/* Every frame may have been plumbing, if the walk got no further. */
static enum step end_walk(struct runtime *runtime, struct walk *walk, enum step last)
{
    if (v8_of(runtime)->engine->is_understood && walk->stack->count == walk->first)
        vector_push(walk->stack, marker_frame(TRACE_UNKNOWN));
    return last;
}

const struct runtime_operations v8_runtime = {
    .uncounted_language = "JavaScript",
    .recognises = v8_engine_may_be_in,
    .open_file = v8_engine_open,
    .attach = attach,
    .refresh = refresh,
    .begin_walk = begin_walk,
    .step = step,
    .end_walk = end_walk,
    .destroy = destroy,
};

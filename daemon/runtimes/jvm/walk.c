/*
 * Steps out of the frames of HotSpot's generated code. At a call, the way out is known. Elsewhere a
 * frame may be half built, so a way is taken only if it leads to callers that are sound themselves.
 */
#include "daemon/runtimes/jvm/jvm.h"
#include "daemon/runtimes/jvm/site.h"

enum {
    CHECKED_CALLERS = 2,
    MAX_PADDED_SIZE = 3 * WORD_SIZE,
    MAX_STUB_FRAME_SIZE = 8 << 10,

    /* From a virtual thread's outermost frame, or from frames being thawed, to their carrier's. */
    CARRIER_REACH = 16 << 10,
};

#define FROZEN_FRAMES "[frozen frames]"

static uint64_t pc_of(const struct walk *walk)
{
    return walk->registers.value[REGISTER_PC];
}

static struct jvm_blob *blob_of(struct jvm *jvm, const struct walk *walk)
{
    return jvm_code_cache_find(&jvm->code_cache, &jvm->catalogue, walk_address(walk),
                               walk->capture->time);
}

static bool evaluate(struct walk *walk, struct hotspot_value value, uint64_t *result)
{
    *result = walk->registers.value[value.base] + value.offset;
    return register_is_known(&walk->registers, value.base) &&
           (!value.is_loaded || walk_read(walk, *result, result));
}

/* Java code preserves no register but the frame pointer, which may hold anything. */
static bool follow(struct walk *walk, struct hotspot_way way)
{
    uint64_t pc, sp, fp;

    if (!evaluate(walk, way.pc, &pc) || !evaluate(walk, way.sp, &sp) ||
        !evaluate(walk, way.fp, &fp) || sp % WORD_SIZE || sp < walk->registers.value[REGISTER_SP])
        return false;

    const struct mapping *mapping = walk->mapping;
    pc = arch_code_address(pc);
    if (pc - 1 < mapping->start || pc - 1 >= mapping->end)
        mapping = address_space_find(&walk->process->space, pc - 1);
    if (!mapping)
        return false;
    walk->registers.known = 0;
    register_set(&walk->registers, REGISTER_PC, pc);
    register_set(&walk->registers, REGISTER_SP, sp);
    register_set(&walk->registers, REGISTER_FP, fp);
    walk->exact = false;
    walk->mapping = mapping;
    return true;
}

/* The method of a whole interpreted frame, if its bytecode is where the frame says; or NULL. */
static struct jvm_method *interpreted_method(struct jvm *jvm, struct walk *walk, uint64_t *bytecode)
{
    uint64_t fp = walk->registers.value[REGISTER_FP], address;

    if (!register_is_known(&walk->registers, REGISTER_FP) ||
        fp < walk->registers.value[REGISTER_SP] ||
        !walk_read(walk, fp + HOTSPOT_SLOT_METHOD, &address) ||
        !walk_read(walk, fp + HOTSPOT_SLOT_BYTECODE, bytecode))
        return NULL;

    struct jvm_method *method = jvm_catalogue_find(&jvm->catalogue, address, *bytecode);
    bool is_native = method && method->bytecode.start == method->bytecode.end;
    return *bytecode || is_native ? method : NULL;
}

/* A frame that is to be deoptimised returns to a handler, and keeps where it was. */
static uint64_t original_pc(const struct jvm_blob *blob, struct walk *walk)
{
    uint64_t pc = pc_of(walk);

    if (!walk->exact && (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]))
        walk_read(walk, walk->registers.value[REGISTER_SP] + blob->original_pc, &pc);
    return pc;
}

/* Who may have called the frame that is being left. */
enum callers {
    CALLED_AS_METHOD,
    CALLED_AS_STUB,   /* from any instruction of a method, or from another stub */
    CALLED_BY_ANYONE, /* native code too */
};

/* Whether a call can have left this frame and the next few. The walk is a copy. */
static bool is_sound(struct jvm *jvm, struct walk walk, enum callers callers)
{
    for (int i = 0; i < CHECKED_CALLERS; i++, callers = CALLED_AS_METHOD) {
        if (pc_of(&walk) == jvm->call_stub_return)
            return true;

        struct jvm_blob *blob = blob_of(jvm, &walk);
        uint64_t bytecode;

        if (blob && blob->kind == JVM_INTERPRETER)
            return interpreted_method(jvm, &walk, &bytecode);
        if (!blob || blob->kind != JVM_COMPILED)
            return (blob && blob->kind == JVM_CONTINUATION_STUB) ||
                   ((blob || callers == CALLED_BY_ANYONE) && walk_rule(&walk).returnable);

        struct hotspot_way way = hotspot_sized_way(blob->frame_size);
        if (!jvm_noted_scope(blob, original_pc(blob, &walk))) {
            if ((callers == CALLED_AS_METHOD && blob->places.count) || !walk_rule(&walk).returnable)
                return false;
            way = jvm_spot_at(blob, pc_of(&walk))->way;
        }
        if (!follow(&walk, way))
            return false;
    }
    return true;
}

static bool try_way(struct jvm *jvm, struct walk *walk, struct hotspot_way way,
                    enum callers callers)
{
    struct walk caller = *walk;

    if (!follow(&caller, way) || !is_sound(jvm, caller, callers))
        return false;
    *walk = caller;
    return true;
}

/* The VM's own frames between two of Java's say nothing. A JNI library's stay. */
static void add_java_frame(struct jvm *jvm, struct walk *walk, struct code *code, uint64_t address)
{
    frames *stack = walk->stack;
    size_t kept = jvm->java_end ?: stack->count;

    for (size_t i = kept; i < stack->count; i++) {
        if (stack->items[i].code != &jvm->object->code)
            stack->items[kept++] = stack->items[i];
    }
    stack->count = kept;
    vector_push(stack, code ? (struct frame){code, {address}} : marker_frame(TRACE_UNKNOWN));
    jvm->java_end = stack->count;
    jvm->has_left_java = true;
}

static void add_method(struct jvm *jvm, struct walk *walk, struct jvm_method *method,
                       uint64_t bytecode)
{
    if (method && method->since <= walk->capture->time)
        add_java_frame(jvm, walk, &method->code,
                       jvm_method_line(method, bytecode - method->bytecode.start));
    else
        add_java_frame(jvm, walk, NULL, 0);
}

/* On the way into a method, or out of it, the frame pointer is still or again the caller's. */
static bool leave_unbuilt_frame(struct jvm *jvm, struct walk *walk, struct jvm_blob *blob)
{
    const uint64_t *value = walk->registers.value;
    const struct hotspot_entry *entry = jvm_blob_entry_at(blob, pc_of(walk));
    uint64_t address = value[HOTSPOT_REGISTER_METHOD];
    struct hotspot_way way;

    if (entry &&
        hotspot_entry_way(entry, pc_of(walk), value[REGISTER_FP] - value[REGISTER_SP], &way)) {
        bool has_method = walk->exact && entry->taken;

        if (!try_way(jvm, walk, way, CALLED_AS_METHOD))
            return false;
        if (has_method)
            add_method(jvm, walk, jvm_catalogue_find_any(&jvm->catalogue, address), 0);
        return true;
    }
    return walk->exact && hotspot_exit_way(&blob->code, pc_of(walk), &way) &&
           try_way(jvm, walk, way, CALLED_AS_METHOD);
}

static bool leave_interpreted(struct jvm *jvm, struct walk *walk, struct jvm_blob *blob)
{
    uint64_t bytecode = 0, live = walk->registers.value[HOTSPOT_REGISTER_BYTECODE];

    if (!jvm->has_left_java && leave_unbuilt_frame(jvm, walk, blob))
        return true;

    struct jvm_method *method = interpreted_method(jvm, walk, &bytecode);
    if (method && register_is_known(&walk->registers, HOTSPOT_REGISTER_BYTECODE) &&
        range_holds(method->bytecode, live))
        bytecode = live;
    add_method(jvm, walk, method, bytecode);
    return method ? follow(walk, hotspot_interpreted_way)
                  : try_way(jvm, walk, hotspot_interpreted_way, CALLED_AS_METHOD);
}

static void add_site(struct jvm *jvm, struct walk *walk, struct jvm_blob *blob, uint64_t scope)
{
    struct jvm_site *site = jvm_site_of(&jvm->catalogue, blob, scope);
    bool was_there =
        site && site->since <= walk->capture->time && blob->since <= walk->capture->time;

    add_java_frame(jvm, walk, was_there ? &site->code : NULL, 0);
}

static bool leave_spot(struct jvm *jvm, struct walk *walk, struct jvm_blob *blob,
                       struct jvm_spot *spot)
{
    if (try_way(jvm, walk, spot->way, CALLED_AS_METHOD))
        return true;

    struct hotspot_way way =
        hotspot_compiled_way(&blob->code, blob->range, pc_of(walk), blob->frame_size, true);
    if (try_way(jvm, walk, way, CALLED_AS_METHOD)) {
        spot->way = way;
        return true;
    }
    return try_way(jvm, walk, hotspot_sized_way(blob->frame_size), CALLED_AS_METHOD) ||
           try_way(jvm, walk, hotspot_sized_way(WORD_SIZE), CALLED_AS_METHOD);
}

static bool leave_compiled(struct jvm *jvm, struct walk *walk, struct jvm_blob *blob)
{
    uint64_t pc = original_pc(blob, walk), sp = walk->registers.value[REGISTER_SP];
    uint64_t scope = walk->exact ? 0 : jvm_noted_scope(blob, pc);

    /* Only a call of Java is sure to leave a whole frame. A safepoint may stop a return. */
    if (jvm->has_left_java && !walk->exact) {
        if (!scope && blob->places.count) {
            add_java_frame(jvm, walk, NULL, 0);
            return false;
        }
        add_site(jvm, walk, blob, scope);
        return follow(walk, hotspot_sized_way(blob->frame_size));
    }
    if (!range_holds(blob->range, pc)) {
        add_java_frame(jvm, walk, NULL, 0);
        return false;
    }

    struct jvm_spot *spot = scope ? NULL : jvm_spot_at(blob, pc);
    bool has_moved =
        !spot && try_way(jvm, walk, hotspot_sized_way(blob->frame_size), CALLED_AS_METHOD);

    has_moved = has_moved || leave_spot(jvm, walk, blob, spot ?: jvm_spot_at(blob, pc));
    /* The method's stub for a call of interpreted code, which returns into the method. */
    if (has_moved && pc >= blob->stubs && blob->places.count &&
        walk->registers.value[REGISTER_SP] == sp + entry_rule.offset)
        return true;
    add_site(jvm, walk, blob, spot ? spot->scope : scope);
    return has_moved;
}

static bool runs_continuation(struct jvm *jvm, struct walk *walk)
{
    struct jvm_blob *blob = blob_of(jvm, walk);
    const struct jvm_method *method = NULL;
    uint64_t bytecode, scope = blob ? jvm_noted_scope(blob, original_pc(blob, walk)) : 0;

    if (blob && blob->kind == JVM_INTERPRETER) {
        method = interpreted_method(jvm, walk, &bytecode);
    } else if (scope) {
        const struct jvm_site *site = jvm_site_of(&jvm->catalogue, blob, scope);

        method = site ? site->scopes.items[0].method : NULL;
    }
    return method && strcmp(method->function.name, "run") == 0 &&
           strcmp(method->function.module, "jdk.internal.vm.Continuation") == 0;
}

/*
 * A virtual thread that resumes gets its frames back a few at a time, and the outermost of those
 * returns to a stub that fetches more. Its carrier's frames go on above, from Continuation.run.
 */
static bool return_to_carrier(struct jvm *jvm, struct walk *walk)
{
    for (int32_t size = 2 * WORD_SIZE; size < CARRIER_REACH; size += WORD_SIZE) {
        struct walk caller = *walk;

        if (follow(&caller, hotspot_sized_way(size)) && runs_continuation(jvm, &caller) &&
            is_sound(jvm, caller, CALLED_AS_METHOD)) {
            *walk = caller;
            return true;
        }
    }
    return false;
}

static bool follow_instructions(struct jvm *jvm, struct walk *walk)
{
    struct rule rule = walk_rule(walk);
    struct walk caller = *walk;

    rule.inferred = false; /* the interpreter's return addresses follow no call */
    if (rule.kind != RULE_SIMPLE || !walk_follow(&caller, &rule) ||
        !is_sound(jvm, caller, CALLED_BY_ANYONE))
        return false;
    *walk = caller;
    return true;
}

/* Stubs that pass an exception on have only aligned the stack, and never return. */
static bool leave_padding(struct jvm *jvm, struct walk *walk)
{
    for (int32_t size = WORD_SIZE; size <= MAX_PADDED_SIZE; size += WORD_SIZE) {
        struct hotspot_way way = hotspot_sized_way(size);

        way.fp = (struct hotspot_value){.base = REGISTER_FP};
        if (try_way(jvm, walk, way, CALLED_AS_STUB))
            return true;
    }
    return false;
}

static bool leave_stub(struct jvm *jvm, struct walk *walk, struct jvm_blob *blob)
{
    uint64_t depth = walk->registers.value[REGISTER_FP] - walk->registers.value[REGISTER_SP];
    struct hotspot_way sized = hotspot_sized_way(blob->frame_size);

    for (size_t i = 0; blob->kind == JVM_ADAPTER && i < HOTSPOT_ADAPTER_WAY_COUNT; i++) {
        if (try_way(jvm, walk, hotspot_adapter_ways[i], CALLED_AS_METHOD))
            return true;
    }
    if (blob->frame_size && !walk->exact && try_way(jvm, walk, sized, CALLED_AS_STUB))
        return true;
    return follow_instructions(jvm, walk) ||
           (walk->exact && blob->frame_size && try_way(jvm, walk, sized, CALLED_AS_STUB)) ||
           leave_padding(jvm, walk) ||
           (depth < MAX_STUB_FRAME_SIZE &&
            try_way(jvm, walk, hotspot_linked_way,
                    blob->frame_size ? CALLED_AS_STUB : CALLED_BY_ANYONE)) ||
           (!walk->exact && blob->frame_size && follow(walk, sized));
}

enum step jvm_step(struct jvm *jvm, struct walk *walk)
{
    if (pc_of(walk) == jvm->call_stub_return) {
        jvm->has_left_java = false;
        return walk_follow(walk, &hotspot_call_stub_rule) ? STEP_MOVED : STEP_STUCK;
    }

    struct jvm_blob *blob = blob_of(jvm, walk);
    bool has_moved = false;

    if (!blob) {
        add_java_frame(jvm, walk, NULL, 0);
    } else if (blob->kind == JVM_INTERPRETER) {
        has_moved = leave_interpreted(jvm, walk, blob);
    } else if (blob->kind == JVM_COMPILED) {
        has_moved = leave_compiled(jvm, walk, blob);
    } else {
        if (!jvm->java_end)
            vector_push(walk->stack,
                        (struct frame){.code = jvm_blob_stub_name(blob, walk_address(walk))});
        else if (blob->kind == JVM_CONTINUATION_STUB)
            vector_push(walk->stack, marker_frame(FROZEN_FRAMES));
        jvm->has_left_java = false;
        has_moved = blob->kind == JVM_CONTINUATION_STUB ? return_to_carrier(jvm, walk)
                                                        : leave_stub(jvm, walk, blob);
    }
    return has_moved ? STEP_MOVED : STEP_STUCK;
}

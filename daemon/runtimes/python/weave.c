#include "daemon/runtimes/python/weave.h"

/* An anchor may be in no frame: its evaluation is just starting or ending, or is a greenlet's. */
enum {
    ANCHORS_TRIED = 2
};

/* Where some native frames are, in relation to Python's. */
enum place {
    INSIDE,
    BETWEEN,
    OUTSIDE,
};

/* Generated code that it calls is its own too: the trampolines of -X perf, and its JIT's. */
static void mark_interpreter(const struct python_weaving *weaving)
{
    bool is_called_by_it = false;

    for (size_t i = weaving->native->count; i-- > 0;) {
        struct native_frame *native = &weaving->native->items[i];

        native->is_interpreter = native->frame.code == weaving->interpreter_code ||
                                 (native->is_generated && is_called_by_it);
        native->calls_end = 0;
        is_called_by_it = native->is_interpreter;
    }
}

/* The end of the calls from `next` on that the frame evaluates; or 0. It is not the last frame. */
static size_t find_calls(const struct python_stack *python, size_t next,
                         const struct native_frame *native)
{
    for (unsigned tried = 0; next < python->calls.count && tried < ANCHORS_TRIED; next++) {
        uint64_t anchor = python->calls.items[next].anchor;

        if (anchor >= native[0].sp && anchor < native[1].sp)
            return next + 1;
        tried += anchor != 0;
    }
    return 0;
}

/* Returns the outermost frame that got calls, or NULL. */
static struct native_frame *place_calls(const struct python_weaving *weaving)
{
    struct native_frame *last = NULL, *first_own = NULL;

    for (size_t i = 0; i + 1 < weaving->native->count; i++) {
        struct native_frame *native = &weaving->native->items[i];

        if (!native->is_interpreter)
            continue;
        first_own = first_own ?: native;
        native->calls_end = find_calls(weaving->python, last ? last->calls_end : 0, native);
        if (native->calls_end)
            last = native;
    }
    if (!weaving->is_native_whole)
        return last;

    /* Calls that are left over keep their order, if not their place among the native frames. */
    last = last ?: first_own;
    if (last)
        last->calls_end = weaving->python->calls.count;
    return last;
}

static enum python_role role_of(const struct python_weaving *weaving,
                                const struct native_frame *native)
{
    return native->frame.code == weaving->interpreter_code
               ? python_role_at(weaving->interpreter, native->frame.address)
               : ROLE_UNNAMED;
}

/* If the collector or the compiler is among the frames, returns its marker, and skips them to it.
 */
static const char *find_service(const struct python_weaving *weaving, enum place place,
                                size_t *start, size_t end)
{
    const char *marker = NULL;
    bool runs_code = false;

    if (place != INSIDE && !weaving->python->is_collecting)
        return NULL;
    for (size_t i = *start; i < end; i++) {
        enum python_role role = role_of(weaving, &weaving->native->items[i]);

        runs_code |= role == ROLE_CODE_RUNNER;
        if (role == ROLE_COLLECTOR && weaving->python->is_collecting)
            marker = TRACE_GARBAGE_COLLECTION;
        else if (place == INSIDE &&
                 (role == ROLE_COMPILER || (role == ROLE_SOURCE_RUNNER && !runs_code)))
            marker = marker ?: TRACE_COMPILATION;
        else
            continue;
        *start = i + 1;
    }
    return marker;
}

/*
 * What a Python function calls in the interpreter says where its time goes, but not if only the
 * exported functions have names: those would be blamed for all that they call.
 */
static bool is_shown(const struct python_weaving *weaving, enum place place,
                     const struct native_frame *native)
{
    if (!native->is_interpreter)
        return true;
    if (place == BETWEEN || (place == INSIDE && weaving->interpreter->is_stripped))
        return false;

    enum python_role role = role_of(weaving, native);
    return role != ROLE_UNNAMED && role != ROLE_EVALUATOR;
}

static void add_native(const struct python_weaving *weaving, enum place place, size_t start,
                       size_t end, frames *stack)
{
    const char *service = find_service(weaving, place, &start, end);

    if (service)
        vector_push(stack, marker_frame(service));
    for (size_t i = start; i < end; i++) {
        const struct native_frame *native = &weaving->native->items[i];
        bool is_root = place == OUTSIDE && i + 1 == end;

        if (is_root || is_shown(weaving, service ? BETWEEN : place, native))
            vector_push(stack, native->frame);
    }
}

static void add_calls(const struct python_stack *python, size_t start, size_t end, frames *stack)
{
    for (size_t i = start; i < end; i++) {
        if (python->calls.items[i].has_frame)
            vector_push(stack, python->calls.items[i].frame);
    }
}

bool python_weave(const struct python_weaving *weaving, frames *stack)
{
    const struct python_stack *python = weaving->python;
    const native_frames *native = weaving->native;
    size_t start = 0, next = 0;

    mark_interpreter(weaving);

    const struct native_frame *last = place_calls(weaving);
    for (size_t i = 0; last && &native->items[i] <= last; i++) {
        if (!native->items[i].calls_end)
            continue;
        add_native(weaving, next ? BETWEEN : INSIDE, start, i, stack);
        add_calls(python, next, native->items[i].calls_end, stack);
        next = native->items[i].calls_end;
        start = i + 1;
    }

    /* Python's frames are known even where the native ones cannot be unwound. */
    if (next < python->calls.count) {
        add_native(weaving, next ? BETWEEN : INSIDE, start, native->count, stack);
        add_calls(python, next, python->calls.count, stack);
        return false;
    }
    if (python->is_whole)
        add_native(weaving, OUTSIDE, start, native->count, stack);
    return python->is_whole && weaving->is_native_whole;
}

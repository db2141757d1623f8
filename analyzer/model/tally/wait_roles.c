#include "analyzer/model/tally/wait_roles.h"

#include "analyzer/model/names/names.h"
#include "analyzer/model/tally/tally.h"
#include "lib/base/embed.h"

EMBED(roles_text, "analyzer/model/tally/wait_roles.txt");

enum {
    /* How far from the inner end of a stack functions count. */
    NEAR_REAL_FRAMES = 12,
    NEAR_FRAMES = 64,
};

enum wait_role {
    WAIT_ROLE_NONE = 1,
    WAIT_ROLE_MUTEX,
    WAIT_ROLE_LOCK,
    WAIT_ROLE_IDLE,
    WAIT_ROLE_POLL,
    WAIT_ROLE_RELEASE,
    WAIT_ROLE_LIMIT,
};

struct wait_pattern {
    char *glob;
    enum wait_role role;
};

void wait_roles_deinit(struct wait_roles *roles)
{
    vector_each (pattern, &roles->patterns)
        free(pattern->glob);
    vector_deinit(&roles->patterns);
    vector_deinit(&roles->by_function);
}

static enum wait_role role_named(const char *name)
{
    static const char *const names[] = {[WAIT_ROLE_MUTEX] = "mutex",
                                        [WAIT_ROLE_LOCK] = "lock",
                                        [WAIT_ROLE_IDLE] = "idle",
                                        [WAIT_ROLE_POLL] = "poll",
                                        [WAIT_ROLE_RELEASE] = "release"};

    for (enum wait_role role = WAIT_ROLE_MUTEX; role < WAIT_ROLE_LIMIT; role++) {
        if (strcmp(names[role], name) == 0)
            return role;
    }
    return WAIT_ROLE_NONE;
}

static void read_patterns(struct wait_roles *roles)
{
    AUTO_FREE char *text = copy_string(roles_text);
    enum wait_role role = WAIT_ROLE_NONE;

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (*line != ' ') {
            role = role_named(line);
            continue;
        }
        for (char *word; (word = strsep(&line, " "));) {
            if (*word)
                vector_push(&roles->patterns, (struct wait_pattern){copy_string(word), role});
        }
    }
}

static enum wait_role role_of(struct tally *tally, uint32_t function)
{
    struct wait_roles *roles = &tally->wait_roles;

    if (function < roles->by_function.count && roles->by_function.items[function])
        return roles->by_function.items[function];
    if (!roles->patterns.count)
        read_patterns(roles);
    vector_resize(&roles->by_function, tally->functions.count);
    tally->work_left -=
        (int64_t)(roles->patterns.count * strlen(tally->functions.items[function].label));
    vector_each (pattern, &roles->patterns) {
        if (function_matches(&tally->functions.items[function], pattern->glob))
            return roles->by_function.items[function] = pattern->role;
    }
    return roles->by_function.items[function] = WAIT_ROLE_NONE;
}

/* For each role, its outermost frame near the inner end of a stack, or 0. */
struct role_frames {
    uint32_t of[WAIT_ROLE_LIMIT];
};

static struct role_frames find_roles(struct tally *tally, uint32_t id)
{
    struct role_frames found = {0};

    for (int real = 0, all = 0; id && real < NEAR_REAL_FRAMES && all < NEAR_FRAMES; all++) {
        struct frame frame = frame_at(&tally->frames, id);

        found.of[role_of(tally, frame.function)] = id;
        real += !frame.inlined;
        id = frame.parent;
    }
    return found;
}

static uint32_t caller_of(const struct tally *tally, uint32_t frame)
{
    return frame_at(&tally->frames, frame).parent ?: frame;
}

static enum wait_kind kind_of_reason(enum trace_reason reason)
{
    switch (reason) {
    case TRACE_REASON_CPU:
    case TRACE_REASON_THROTTLED:
        return WAIT_RUNNABLE;
    case TRACE_REASON_POLL:
    case TRACE_REASON_SLEEP:
    case TRACE_REASON_CHILD:
    case TRACE_REASON_STOPPED:
        return WAIT_IDLE;
    default:
        return WAIT_CONTENDED;
    }
}

struct wait_meaning wait_meaning_of(struct tally *tally, uint32_t frame, enum trace_reason reason)
{
    const struct function *leaf = &tally->functions.items[frame_at(&tally->frames, frame).function];

    if (!reason && is_marker(leaf, TRACE_PREEMPTED))
        reason = TRACE_REASON_CPU;

    struct wait_meaning meaning = {reason, kind_of_reason(reason), .caller = frame};
    bool is_pause = reason == TRACE_REASON_POLL || reason == TRACE_REASON_SLEEP;
    if (meaning.kind == WAIT_RUNNABLE)
        meaning.caller = caller_of(tally, frame);
    if (reason && reason != TRACE_REASON_LOCK && !is_pause)
        return meaning;

    /* A caller's id is less than its callee's. */
    struct role_frames found = find_roles(tally, frame);
    uint32_t lock = found.of[WAIT_ROLE_LOCK];
    uint32_t idle = found.of[WAIT_ROLE_IDLE] ?: reason ? 0 : found.of[WAIT_ROLE_POLL];
    if (lock && (!idle || lock < idle))
        return (struct wait_meaning){reason, WAIT_CONTENDED, is_pause, caller_of(tally, lock)};
    if (idle && !found.of[WAIT_ROLE_MUTEX])
        meaning.kind = WAIT_IDLE;
    return meaning;
}

uint32_t wait_releaser_of(struct tally *tally, uint32_t frame)
{
    uint32_t release = find_roles(tally, frame).of[WAIT_ROLE_RELEASE];

    return release ? caller_of(tally, release) : frame;
}

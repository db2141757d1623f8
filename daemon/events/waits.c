#include "daemon/events/waits.h"

#include <sys/param.h>

#include "lib/base/units.h"

#define PLACE_LIFETIME (2 * SECOND)

/* A phase that lasts this long is always reported, chosen or not. */
#define ALWAYS_SEEN ((uint64_t)WAIT_HEAD + WAIT_TAIL_UNIT)

struct wait {
    unsigned references;           /* from `open` and `latest` */
    struct recorded_sample thread; /* its time is how far the wait has been charged */
    struct wait_reason why;        /* holds a reference */
    frames stack;                  /* holds references; the first frame is room for a marker */
    uint64_t since, scale;
    uint64_t woken; /* 0 while its blocked phase is open */
    bool began_throttled;
    uint64_t throttled; /* as far as that has been charged */
};

struct waking {
    struct recorded_sample waker;
    frames stack; /* holds references */
};

static void append_retained(frames *stack, const frames *more)
{
    vector_append(stack, more->items, more->count);
    vector_each (frame, more) {
        if (frame->code)
            code_retain(frame->code);
    }
}

static void release_stack(frames *stack)
{
    vector_each (frame, stack)
        code_release(frame->code);
    vector_deinit(stack);
}

static void release(struct wait *wait)
{
    if (!wait || --wait->references)
        return;
    release_stack(&wait->stack);
    code_release(wait->why.variable.code);
    free(wait);
}

static void forget_waking(struct waits *waits, pid_t tid)
{
    struct waking *waking = id_map_remove(&waits->wakings, tid);

    if (waking)
        release_stack(&waking->stack);
    free(waking);
}

static void put(struct id_map *map, uint64_t key, struct wait *wait)
{
    wait->references++;
    release(id_map_get(map, key));
    id_map_put(map, key, wait);
}

void waits_deinit(struct waits *waits)
{
    id_map_each (struct wait, wait, &waits->open)
        release(wait);
    id_map_each (struct wait, wait, &waits->latest)
        release(wait);
    id_map_each (struct waking, waking, &waits->wakings) {
        release_stack(&waking->stack);
        free(waking);
    }
    id_map_deinit(&waits->open);
    id_map_deinit(&waits->latest);
    id_map_deinit(&waits->wakings);
}

/* `owner` is a tid, or a negated pid. */
static uint64_t place_key(pid_t owner, uint32_t place)
{
    return (uint64_t)place << 32 | (uint32_t)owner;
}

void waits_begin(struct waits *waits, const struct recorded_sample *thread,
                 const struct event_sample *begin, struct wait_reason why, const frames *stack)
{
    struct wait *wait = allocate(1, sizeof(*wait));

    *wait = (struct wait){.thread = *thread,
                          .why = why,
                          .since = thread->time,
                          .scale = begin->weight,
                          .woken = begin->cause.woken <= thread->time ? begin->cause.woken : 0,
                          .began_throttled = begin->cause.flags & WAIT_THROTTLED};
    if (why.variable.code)
        code_retain(why.variable.code);
    vector_push(&wait->stack, (struct frame){0});
    append_retained(&wait->stack, stack);
    put(&waits->open, thread->tid, wait);
    put(&waits->latest, place_key(thread->tid, begin->place), wait);
    put(&waits->latest, place_key(-thread->pid, begin->place), wait);

    /* A scan has found it woken, and its waker was not looked at. */
    if (begin->cause.woken > thread->time && !id_map_get(&waits->wakings, thread->tid))
        waits_wake(waits, thread->tid, &(struct recorded_sample){.time = begin->cause.woken},
                   &(frames){0});
}

void waits_wake(struct waits *waits, pid_t tid, const struct recorded_sample *waker,
                const frames *stack)
{
    struct waking *waking = allocate(1, sizeof(*waking));

    waking->waker = *waker;
    append_retained(&waking->stack, stack);
    forget_waking(waits, tid);
    id_map_put(&waits->wakings, tid, waking);
}

static const struct waking *waking_since(const struct waits *waits, pid_t tid, uint64_t since)
{
    const struct waking *waking = id_map_get(&waits->wakings, tid);

    return waking && waking->waker.time >= since ? waking : NULL;
}

/* Some time of one phase, which ends at `until`. */
struct piece {
    enum wait_phase phase;
    uint64_t until, weight;
    struct recorded_wait wait;
    const struct waking *waking; /* or NULL */
};

/* The first frame of `stack` is room for a marker. */
static void record(struct waits *waits, struct recorded_sample thread, frames stack,
                   struct piece piece)
{
    if (!piece.weight && !piece.wait.count)
        return;
    if (piece.phase == PHASE_BLOCKED) {
        stack = (frames){stack.items + 1, stack.count - 1, 0};
    } else {
        bool ready = piece.phase == PHASE_READY;

        stack.items[0] = marker_frame(ready ? TRACE_PREEMPTED : TRACE_THROTTLED);
        piece.wait.why =
            (struct wait_reason){.reason = ready ? TRACE_REASON_CPU : TRACE_REASON_THROTTLED};
    }
    if (piece.waking)
        piece.wait.waker = piece.waking->waker;
    thread.time = piece.until;
    thread.weight = piece.weight;
    recorder_add_wait(waits->recorder, &thread, &stack, &piece.wait,
                      piece.waking ? &piece.waking->stack : &(frames){0});
}

/* Adds the wait's own time up to the piece's end, as far as that has not been charged. */
static void charge(struct waits *waits, struct wait *wait, struct piece piece)
{
    piece.until = MAX(piece.until, wait->thread.time);
    piece.weight += piece.until - wait->thread.time;
    piece.wait.why = wait->why;
    if (piece.phase == PHASE_THROTTLED)
        wait->throttled += piece.until - wait->thread.time;
    wait->thread.time = piece.until;
    record(waits, wait->thread, wait->stack, piece);
}

static uint64_t count_of(uint64_t length, uint64_t scale)
{
    return length >= ALWAYS_SEEN ? 1 : length ? scale : 0;
}

/* What the last message of a wait says of one phase, less the wait's own time. */
static struct piece last_piece(const struct waits *waits, const struct event *end,
                               enum wait_phase phase)
{
    const struct wait_outcome *outcome = &end->wait.outcome;
    uint64_t length = outcome->length[phase];
    struct piece piece = {phase, end->time, outcome->stands_for[phase],
                          .wait = {.length = length, .count = count_of(length, end->wait.scale)}};

    for (enum wait_phase later = phase + 1; later < PHASE_COUNT; later++)
        piece.until -= outcome->length[later];
    if (phase == PHASE_BLOCKED) {
        piece.waking = waking_since(waits, end->tid, piece.until - length);
        piece.wait.waker.weight = outcome->waker_scale;
    }
    return piece;
}

void waits_end(struct waits *waits, const struct event *end)
{
    struct wait *wait = id_map_remove(&waits->open, end->tid);

    for (enum wait_phase phase = PHASE_BLOCKED; wait && phase < PHASE_COUNT; phase++) {
        struct piece piece = last_piece(waits, end, phase);
        uint64_t length = piece.wait.length;

        if (phase == PHASE_BLOCKED && wait->woken)
            piece.wait.count = 0; /* it was counted as it was settled */
        if (phase == PHASE_THROTTLED)
            piece.until = MIN(end->time, wait->thread.time + length - MIN(length, wait->throttled));
        charge(waits, wait, piece);
    }
    release(wait);
    forget_waking(waits, end->tid);
}

void waits_add_tail(struct waits *waits, const struct recorded_sample *thread,
                    const struct event *tail, struct wait_reason why)
{
    const struct wait *like = id_map_get(&waits->latest, place_key(tail->tid, tail->wait.place));
    struct frame unknown[] = {{0}, marker_frame(TRACE_UNKNOWN), marker_frame(TRACE_TRUNCATED)};
    uint64_t began = tail->time;

    for (enum wait_phase phase = PHASE_BLOCKED; phase < PHASE_COUNT; phase++)
        began -= tail->wait.outcome.length[phase];
    waits_abandon(waits, tail->tid, began);
    if (!like)
        like = id_map_get(&waits->latest, place_key(-tail->pid, tail->wait.place));
    for (enum wait_phase phase = PHASE_BLOCKED; phase < PHASE_COUNT; phase++) {
        struct piece piece = last_piece(waits, tail, phase);

        piece.wait.why = why;
        record(waits, *thread, like ? like->stack : (frames){unknown, COUNT_OF(unknown), 0}, piece);
    }
    forget_waking(waits, tail->tid);
}

static void settle(struct waits *waits, struct wait *wait, uint64_t time)
{
    if (!wait->woken) {
        const struct waking *waking = waking_since(waits, wait->thread.tid, wait->since);
        uint64_t until = waking ? waking->waker.time : time;
        uint64_t length = until - MIN(until, wait->since);

        charge(waits, wait,
               (struct piece){PHASE_BLOCKED, until, .waking = waking,
                              .wait = {.goes_on = !waking,
                                       .length = length,
                                       .count = waking ? count_of(length, wait->scale) : 0}});
        wait->woken = waking ? until : 0;
    }
    if (wait->woken)
        charge(waits, wait,
               (struct piece){wait->began_throttled ? PHASE_THROTTLED : PHASE_READY, time,
                              .wait.length = time - MIN(time, wait->woken)});
}

void waits_abandon(struct waits *waits, pid_t tid, uint64_t time)
{
    struct wait *wait = id_map_remove(&waits->open, tid);
    const struct waking *waking = wait ? waking_since(waits, tid, wait->since) : NULL;

    if (waking && waking->waker.time < time)
        settle(waits, wait, waking->waker.time);
    release(wait);
}

void waits_settle(struct waits *waits, uint64_t time)
{
    id_map_each (struct wait, wait, &waits->open)
        settle(waits, wait, time);
    for (size_t slot = 0; slot < waits->latest.slot_count; slot++) {
        const struct wait *wait = waits->latest.slots[slot].value;

        if (wait && wait->thread.time + PLACE_LIFETIME < time)
            release(id_map_remove(&waits->latest, waits->latest.slots[slot].id));
    }
    for (size_t slot = 0; slot < waits->wakings.slot_count; slot++) {
        const struct waking *waking = waits->wakings.slots[slot].value;

        if (waking && waking->waker.time + PLACE_LIFETIME < time)
            forget_waking(waits, (pid_t)waits->wakings.slots[slot].id);
    }
}

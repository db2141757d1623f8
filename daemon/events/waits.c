#include "daemon/events/waits.h"

#include <sys/param.h>

#include "lib/base/units.h"

#define PLACE_LIFETIME (2 * SECOND)

struct wait {
    unsigned references;           /* from both maps */
    struct recorded_sample sample; /* its time is how far the wait has been charged */
    frames stack;                  /* holds references */
};

static void release(struct wait *wait)
{
    if (!wait || --wait->references)
        return;
    vector_each (frame, &wait->stack)
        code_release(frame->code);
    vector_deinit(&wait->stack);
    free(wait);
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
    id_map_deinit(&waits->open);
    id_map_deinit(&waits->latest);
}

/* `owner` is a tid, or a negated pid. */
static uint64_t place_key(pid_t owner, uint32_t place)
{
    return (uint64_t)place << 32 | (uint32_t)owner;
}

void waits_begin(struct waits *waits, const struct recorded_sample *sample, uint32_t place,
                 const frames *stack)
{
    struct wait *wait = allocate(1, sizeof(*wait));

    *wait = (struct wait){.sample = *sample};
    vector_append(&wait->stack, stack->items, stack->count);
    vector_each (frame, stack) {
        if (frame->code)
            code_retain(frame->code);
    }
    put(&waits->open, sample->tid, wait);
    put(&waits->latest, place_key(sample->tid, place), wait);
    put(&waits->latest, place_key(-sample->pid, place), wait);
}

static void charge(struct waits *waits, struct wait *wait, uint64_t time, uint64_t others)
{
    time = MAX(time, wait->sample.time);
    wait->sample.weight = time - wait->sample.time + others;
    wait->sample.time = time;
    if (wait->sample.weight)
        recorder_add_sample(waits->recorder, &wait->sample, &wait->stack);
}

void waits_end(struct waits *waits, pid_t tid, uint64_t time, uint64_t others)
{
    struct wait *wait = id_map_remove(&waits->open, tid);

    if (wait)
        charge(waits, wait, time, others);
    release(wait);
}

void waits_add_tail(struct waits *waits, const struct recorded_sample *sample, uint32_t place)
{
    const struct wait *like = id_map_get(&waits->latest, place_key(sample->tid, place));
    struct frame unknown[] = {marker_frame(TRACE_UNKNOWN), marker_frame(TRACE_TRUNCATED)};

    if (!like)
        like = id_map_get(&waits->latest, place_key(-sample->pid, place));
    recorder_add_sample(waits->recorder, sample,
                        like ? &like->stack : &(frames){unknown, COUNT_OF(unknown), 0});
}

void waits_abandon(struct waits *waits, pid_t tid)
{
    release(id_map_remove(&waits->open, tid));
}

void waits_settle(struct waits *waits, uint64_t time)
{
    id_map_each (struct wait, wait, &waits->open)
        charge(waits, wait, time, 0);
    for (size_t slot = 0; slot < waits->latest.slot_count; slot++) {
        const struct wait *wait = waits->latest.slots[slot].value;

        if (wait && wait->sample.time + PLACE_LIFETIME < time)
            release(id_map_remove(&waits->latest, waits->latest.slots[slot].id));
    }
}

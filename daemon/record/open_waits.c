#include "daemon/record/open_waits.h"

#include "bpf/events.h"

struct open_wait {
    struct recorded_sample sample; /* its time is how far the wait has been charged */
    uint64_t since, scale;
    frames stack; /* holds references */
};

void open_waits_abandon(struct open_waits *waits, pid_t tid)
{
    struct open_wait *wait = id_map_remove(&waits->by_tid, tid);

    if (!wait)
        return;
    vector_each (frame, &wait->stack)
        code_release(frame->code);
    vector_deinit(&wait->stack);
    free(wait);
}

void open_waits_deinit(struct open_waits *waits)
{
    id_map_each (struct open_wait, wait, &waits->by_tid)
        open_waits_abandon(waits, wait->sample.tid);
    id_map_deinit(&waits->by_tid);
}

void open_waits_begin(struct open_waits *waits, const struct recorded_sample *sample,
                      const frames *stack)
{
    struct open_wait *wait = allocate(1, sizeof(*wait));

    *wait = (struct open_wait){.sample = *sample, .since = sample->time, .scale = sample->weight};
    vector_append(&wait->stack, stack->items, stack->count);
    vector_each (frame, stack) {
        if (frame->code)
            code_retain(frame->code);
    }
    open_waits_abandon(waits, sample->tid);
    id_map_put(&waits->by_tid, sample->tid, wait);
}

/* What the wait stands for by `time`: see bpf/waits.h. */
static uint64_t weight_until(const struct open_wait *wait, uint64_t time)
{
    uint64_t length = time - wait->since;

    return length +
           (wait->scale - 1) * (length < SHORT_WAIT_NANOSECONDS ? length : SHORT_WAIT_NANOSECONDS);
}

static void charge(struct open_waits *waits, struct open_wait *wait, uint64_t time)
{
    if (time <= wait->sample.time)
        return;
    wait->sample.weight = weight_until(wait, time) - weight_until(wait, wait->sample.time);
    wait->sample.time = time;
    recorder_add_sample(waits->recorder, &wait->sample, &wait->stack);
}

void open_waits_end(struct open_waits *waits, pid_t tid, uint64_t time)
{
    struct open_wait *wait = id_map_get(&waits->by_tid, tid);

    if (wait) {
        charge(waits, wait, time);
        open_waits_abandon(waits, tid);
    }
}

void open_waits_charge(struct open_waits *waits, uint64_t time)
{
    id_map_each (struct open_wait, wait, &waits->by_tid)
        charge(waits, wait, time);
}

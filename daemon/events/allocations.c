#include "daemon/events/allocations.h"

#include <fcntl.h>
#include <math.h>
#include <sys/param.h>

#include "daemon/events/heap.h"
#include "lib/base/units.h"

#define MAX_HELD_BYTES (64 * MIB)
#define MAX_SIZE (UINT64_C(1) << 47) /* the target says what it likes */
#define MAX_PERIOD (UINT64_C(1) << 40)
#define WINDOW (100 * MILLISECOND)
#define AFTERLIFE SECOND

enum {
    COST_OF_HOLDING = 384,    /* beside its frames */
    RESIDENT_PRECISION = 128, /* a smaller change is not written */
};

struct change {
    struct heap_watcher watcher;
    struct allocations *allocations;
    uint64_t time; /* 0 to write nothing */
};

static void set_holding(struct allocations *self, uint32_t metric, uint64_t holding, uint64_t time,
                        uint64_t amount, uint64_t size)
{
    recorder_add_amount(self->recorder, &(struct recorded_sample){time, .weight = amount},
                        (struct recorded_amount){metric, size, holding}, &(frames){0});
}

static void write_change(struct heap_watcher *watcher, const struct block *block)
{
    struct change *change = CONTAINER_OF(watcher, struct change, watcher);

    if (change->time)
        set_holding(change->allocations, METRIC_LIVE, block->holding, change->time, block->amount,
                    block->size);
    change->allocations->held_bytes -= block->amount ? 0 : block->cost;
}

#define CHANGE_AT(self, time) (&(struct change){{write_change}, self, time}.watcher)

static void destroy_heap(struct allocations *self, struct heap *heap, uint64_t time)
{
    heap_clear(heap, CHANGE_AT(self, time));
    if (time && heap->resident_holding)
        set_holding(self, METRIC_RESIDENT, heap->resident_holding, time, 0, 0);
    free(heap);
}

void allocations_deinit(struct allocations *self)
{
    id_map_each (struct heap, heap, &self->heaps)
        destroy_heap(self, heap, 0);
    vector_each (heap, &self->ended)
        destroy_heap(self, *heap, 0);
    id_map_deinit(&self->heaps);
    vector_deinit(&self->ended);
}

static struct heap *heap_of(struct allocations *self, pid_t pid)
{
    if (!id_map_get(&self->heaps, pid))
        id_map_put(&self->heaps, pid, allocate(1, sizeof(struct heap)));
    return id_map_get(&self->heaps, pid);
}

/* Its size divided by its chance of being chosen. */
static double estimate(const struct allocation_facts *facts)
{
    return (double)facts->size / -expm1(-(double)facts->size / (double)facts->period);
}

static void hold(struct allocations *self, const struct recorded_sample *sample,
                 const struct allocation_facts *facts, const frames *stack)
{
    struct block block = {++self->last_holding, sample->weight, facts->size,
                          COST_OF_HOLDING + stack->count * sizeof(struct frame),
                          .address = facts->address};

    if (self->held_bytes + block.cost > MAX_HELD_BYTES)
        return recorder_lose_amounts(self->recorder, METRIC_LIVE, TRACE_LOST_UNTRACKED, 1);
    self->held_bytes += block.cost;
    (facts->kind == ALLOCATION_BLOCK ? heap_add_block : heap_add_mapping)(
        heap_of(self, sample->pid), memcpy(allocate(1, sizeof(block)), &block, sizeof(block)),
        CHANGE_AT(self, sample->time));
    recorder_add_amount(self->recorder, sample,
                        (struct recorded_amount){METRIC_LIVE, facts->size, block.holding}, stack);
}

void allocations_add(struct allocations *self, struct process *process,
                     const struct recorded_sample *sample, const struct allocation_facts *facts,
                     const frames *stack)
{
    frames callers = {stack->items + (stack->count > 1), stack->count - (stack->count > 1), 0};
    bool is_mapping = facts->kind == ALLOCATION_MAPPING || facts->kind == ALLOCATION_REMAPPED;
    struct heap *heap = heap_of(self, sample->pid);
    struct recorded_sample weighed = *sample;
    double amount;

    self->window_samples += facts->kind != ALLOCATION_REMAPPED;
    if (!facts->size || facts->size > MAX_SIZE || facts->address > 2 * MAX_SIZE)
        return;
    if (facts->kind == ALLOCATION_REMAPPED)
        amount = (double)heap_unmap(heap, facts->old_address, MIN(facts->old_size, MAX_SIZE),
                                    CHANGE_AT(self, sample->time)) *
                 (double)facts->size / (double)(facts->old_size ?: 1);
    else
        amount = facts->period - 1 < MAX_PERIOD ? estimate(facts) : 0;
    weighed.weight = fmin(amount * (double)sample->weight / WEIGHT_UNIT + 0.5, MAX_SIZE);

    enum allocation_use use = weighed.weight && process->stubs
                                  ? process->stubs->judge(process->stubs, &callers, is_mapping)
                                  : 0;
    if (use & USE_ALLOCATED)
        recorder_add_amount(
            self->recorder, &weighed,
            (struct recorded_amount){METRIC_ALLOCATED,
                                     .size = facts->kind == ALLOCATION_MANAGED ? 0 : facts->size},
            &callers);
    if (!use || facts->kind == ALLOCATION_MANAGED)
        return;
    heap_end_resize(heap, sample->tid, false, CHANGE_AT(self, sample->time));
    if ((use & USE_LOST_TO_LIVE) || facts->kind == ALLOCATION_UNTRACKED)
        recorder_lose_amounts(self->recorder, METRIC_LIVE, TRACE_LOST_UNTRACKED, 1);
    else
        hold(self, &weighed, facts, &callers);
}

void allocations_release(struct allocations *self, const struct event *event)
{
    const struct allocation_facts *facts = &event->release;
    struct heap *heap = id_map_get(&self->heaps, event->pid);
    struct heap_watcher *watcher = CHANGE_AT(self, event->time);

    if (!heap || facts->address > 2 * MAX_SIZE)
        return;
    if (facts->kind == ALLOCATION_FREED)
        heap_free(heap, facts->address, watcher);
    else if (facts->kind == ALLOCATION_RESIZING)
        heap_begin_resize(heap, event->tid, facts->address, watcher);
    else if (facts->kind == ALLOCATION_NOT_RESIZED)
        heap_end_resize(heap, event->tid, true, watcher);
    else
        heap_unmap(heap, facts->address, MIN(facts->size, MAX_SIZE), watcher);
}

/* Any block may be the one whose release was lost. */
void allocations_lose(struct allocations *self, const struct event *event)
{
    if (event->loss.of == EVENT_ALLOCATION) {
        self->window_samples += event->loss.count;
        recorder_lose_amounts(self->recorder, METRIC_ALLOCATED, event->loss.cause,
                              event->loss.count);
        recorder_lose_amounts(self->recorder, METRIC_LIVE, event->loss.cause, event->loss.count);
        return;
    }
    id_map_each (struct heap, heap, &self->heaps)
        recorder_lose_amounts(self->recorder, METRIC_LIVE, TRACE_LOST_UNTRACKED,
                              heap_clear(heap, CHANGE_AT(self, event->time)));
}

void allocations_forget(struct allocations *self, const struct process *process, uint64_t now)
{
    struct heap *heap = id_map_remove(&self->heaps, process->pid);

    if (!heap)
        return;
    if (!process->ended)
        return destroy_heap(self, heap, now);
    heap_settle(heap, CHANGE_AT(self, now));
    heap->ended = process->ended;
    vector_push(&self->ended, heap);
}

static uint64_t read_resident(pid_t pid)
{
    AUTO_CLOSE int fd = process_open(pid, "statm", O_RDONLY);
    char text[128] = "";

    (void)!read(fd, text, sizeof(text) - 1);
    return strtoull(text + strcspn(text, " "), NULL, 10) * getpagesize();
}

void allocations_note_resident(struct allocations *self, const struct recorded_sample *sample)
{
    struct heap *heap = heap_of(self, sample->pid);
    struct recorded_sample weighed = *sample;
    struct frame marker = marker_frame(TRACE_RESIDENT_MEMORY);
    uint64_t resident = weighed.weight = read_resident(sample->pid);

    if (!resident ||
        (uint64_t)llabs((int64_t)(resident - heap->resident)) <= resident / RESIDENT_PRECISION)
        return;
    heap->resident = resident;
    if (heap->resident_holding)
        return set_holding(self, METRIC_RESIDENT, heap->resident_holding, sample->time, resident,
                           resident);
    heap->resident_holding = ++self->last_holding;
    recorder_add_amount(self->recorder, &weighed,
                        (struct recorded_amount){METRIC_RESIDENT, resident, heap->resident_holding},
                        &(frames){&marker, 1, 0});
}

/* Up at once, and down by halves. */
static uint64_t next_period(struct allocations *self, uint64_t now)
{
    uint64_t elapsed = now - self->window_start;
    double load = (double)self->window_samples * SECOND / (double)self->frequency /
                  (double)MAX(elapsed, WINDOW);

    if (load <= 1 && elapsed < WINDOW)
        return self->period;
    self->window_start = now;
    self->window_samples = 0;
    if (load > 1)
        return fmin(MAX_PERIOD,
                    (double)self->period *
                        fmax(1.25, load * (double)MAX(elapsed, WINDOW) / (double)(elapsed + 1)));
    return load < 0.4 ? MAX(self->least_period, self->period / (load < 0.05 ? 16 : 2))
                      : self->period;
}

bool allocations_advance(struct allocations *self, uint64_t now)
{
    uint64_t before = self->period ?: self->least_period;

    id_map_each (struct heap, heap, &self->heaps)
        heap_settle(heap, CHANGE_AT(self, now));
    while (self->ended.count && self->ended.items[0]->ended + AFTERLIFE < now) {
        destroy_heap(self, self->ended.items[0], now);
        vector_remove(&self->ended, 0, 1);
    }
    self->period = before;
    self->window_start = self->window_start ?: now;
    if (self->frequency)
        self->period = next_period(self, now);
    return self->period != before;
}

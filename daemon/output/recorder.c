#include "daemon/output/recorder.h"

#include <errno.h>
#include <pthread.h>

#include "daemon/helper/downloads.h"
#include "daemon/output/amounts.h"
#include "daemon/output/entries.h"
#include "daemon/output/postponed.h"
#include "lib/base/clock.h"

#define MAX_BACKLOG (256 * MIB)
#define DOWNLOAD_PATIENCE SECOND /* for each file of the trace */

typedef VECTOR(struct entry *) entry_list;

struct batched_sample {
    struct recorded_sample sample;
    size_t depth;
    bool has_wait;
    struct recorded_amount amount;
};

struct batched_wait {
    struct recorded_wait wait;
    size_t waker_depth; /* that stack follows the sample's */
};

struct batch {
    VECTOR(struct batched_sample) samples;
    VECTOR(struct batched_wait) waits; /* of the samples that have one */
    frames stacks;                     /* one after another */
    VECTOR(struct code *) held;
    entry_list entries;
    uint64_t until;
    bool ends_file, ends_run;
};

struct recorder {
    /* The draining thread's. */
    struct batch filling;
    uint64_t batch_number;
    struct postponed postponed;

    /* The recorder's thread's. */
    pthread_t thread;
    struct symbolizer *symbolizer;
    struct trace_header header;
    entry_list standing;
    struct amounts amounts;
    struct restart_listener restart;

    struct warnings *warnings;
    struct command_lines *command_lines; /* or NULL */
    struct helpers helpers;
    struct downloads downloads;
    atomic_size_t backlog; /* bytes */
    atomic_bool failed;
    atomic_uint_fast64_t samples, lost;
    atomic_uint_fast64_t unreported_losses[TRACE_MAX_METRICS + 1][TRACE_LOSS_CAUSES];

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t handed_over, written;
    VECTOR(struct batch) batches;
    entry_list posted;
    struct symbolizer_totals totals;
};

static void repeat_levels(struct restart_listener *listener, uint64_t now)
{
    amounts_repeat(&CONTAINER_OF(listener, struct recorder, restart)->amounts, now);
}

struct recorder *recorder_create(struct output *output)
{
    struct recorder *recorder = allocate(1, sizeof(*recorder));

    recorder->restart.restarted = repeat_levels;
    recorder->amounts.symbolizer = recorder->symbolizer =
        symbolizer_create(output, &recorder->restart);
    recorder->warnings = warnings_create();
    recorder->helpers.tables = helper_create(recorder->warnings);
    recorder->helpers.names = helper_create(recorder->warnings);
    downloads_init(&recorder->downloads, recorder->warnings, DOWNLOAD_PATIENCE);
    helper_set_debug_source(recorder->helpers.names, &recorder->downloads.source);
    recorder->batch_number = 1;
    pthread_mutex_init(&recorder->lock, NULL);
    pthread_cond_init(&recorder->handed_over, NULL);
    pthread_cond_init(&recorder->written, NULL);
    return recorder;
}

static void destroy_entries(entry_list *entries)
{
    vector_each (entry, entries)
        (*entry)->destroy(*entry);
    vector_deinit(entries);
}

static void batch_deinit(struct batch *batch)
{
    vector_each (code, &batch->held)
        code_release(*code);
    vector_deinit(&batch->held);
    vector_deinit(&batch->samples);
    vector_deinit(&batch->waits);
    vector_deinit(&batch->stacks);
    destroy_entries(&batch->entries);
}

void recorder_destroy(struct recorder *recorder)
{
    postponed_flush(&recorder->postponed);
    batch_deinit(&recorder->filling);
    vector_deinit(&recorder->batches);
    destroy_entries(&recorder->posted);
    destroy_entries(&recorder->standing);
    amounts_deinit(&recorder->amounts);
    command_lines_destroy(recorder->command_lines);
    symbolizer_destroy(recorder->symbolizer);
    helper_destroy(recorder->helpers.tables);
    helper_destroy(recorder->helpers.names);
    downloads_deinit(&recorder->downloads);
    warnings_destroy(recorder->warnings);
    pthread_cond_destroy(&recorder->handed_over);
    pthread_cond_destroy(&recorder->written);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder);
}

struct command_lines *recorder_keep_command_lines(struct recorder *recorder)
{
    return recorder->amounts.commands = recorder->command_lines = command_lines_create();
}

static size_t batch_size(const struct batch *batch)
{
    return batch->samples.count * sizeof(struct batched_sample) +
           batch->waits.count * sizeof(struct batched_wait) +
           batch->stacks.count * sizeof(struct frame);
}

static void keep_standing(struct recorder *recorder, struct entry *entry)
{
    vector_each (earlier, &recorder->standing) {
        if (entry->name && (*earlier)->name && strcmp(entry->name, (*earlier)->name) == 0) {
            (*earlier)->destroy(*earlier);
            *earlier = entry;
            return;
        }
    }
    vector_push(&recorder->standing, entry);
}

static void write_entry(struct recorder *recorder, struct entry *entry)
{
    if (symbolizer_failure(recorder->symbolizer))
        return;
    entry->write(entry, recorder->symbolizer);
    symbolizer_pause(recorder->symbolizer);
}

static void begin_file(struct recorder *recorder, uint64_t now)
{
    recorder->header.start = wall_time_of(now);
    symbolizer_begin_file(recorder->symbolizer, &recorder->header, now);
    recorder->header.part++;
    helper_begin_round(recorder->helpers.names);
    vector_each (entry, &recorder->standing)
        write_entry(recorder, *entry);
}

/* A stack shares most of its outer frames with the one before. */
static void announce_frames(struct symbolizer *symbolizer, const struct batch *batch)
{
    const struct frame *stack = batch->stacks.items, *previous_end = stack;
    const struct batched_wait *wait = batch->waits.items;
    size_t previous_depth = 0;

    vector_each (batched, &batch->samples) {
        const struct frame *end = stack + batched->depth;
        size_t waker_depth = batched->has_wait ? wait++->waker_depth : 0;

        for (size_t i = 0; i < waker_depth; i++)
            symbolizer_expect(symbolizer, end[i]);
        for (size_t left = batched->depth; left; left--) {
            if (left > previous_depth || memcmp(end - left, previous_end - left, sizeof(*end)) != 0)
                symbolizer_expect(symbolizer, *(end - left));
        }
        previous_end = end;
        previous_depth = batched->depth;
        stack = end + waker_depth;
    }
}

/* Naming may have raised some, and there may be no later batch. */
static void write_warnings(struct recorder *recorder)
{
    for (char *text; (text = warnings_take(recorder->warnings)); free(text)) {
        struct entry *entry = note_entry(text);

        write_entry(recorder, entry);
        keep_standing(recorder, entry);
    }
}

static void write_batch(struct recorder *recorder, struct batch *batch)
{
    struct symbolizer *symbolizer = recorder->symbolizer;
    const struct batched_wait *next_wait = batch->waits.items;
    size_t first_frame = 0;

    vector_each (entry, &batch->entries) {
        write_entry(recorder, *entry);
        if ((*entry)->standing)
            keep_standing(recorder, *entry);
        else
            (*entry)->destroy(*entry);
    }
    batch->entries.count = 0;
    announce_frames(symbolizer, batch);
    vector_each (batched, &batch->samples) {
        const struct batched_wait *wait = batched->has_wait ? next_wait++ : NULL;
        frames stack = {batch->stacks.items + first_frame, batched->depth, 0};
        frames waker_stack = {stack.items + stack.count, wait ? wait->waker_depth : 0, 0};
        struct sample_parts parts = {&batched->sample, stack, wait ? &wait->wait : NULL,
                                     waker_stack, batched->amount};

        first_frame += stack.count + waker_stack.count;
        if (symbolizer_failure(symbolizer))
            continue;
        if (parts.amount.metric)
            amounts_write(&recorder->amounts, &parts);
        else
            write_sample(symbolizer, recorder->command_lines, &parts);
    }
    symbolizer_rest(symbolizer);
    write_warnings(recorder);
    if (batch->ends_file)
        symbolizer_end_file(symbolizer, batch->until);
    else
        symbolizer_advance(symbolizer, batch->until);
    if (batch->ends_file && !batch->ends_run)
        begin_file(recorder, batch->until);
}

static void *write_batches(void *argument)
{
    struct recorder *recorder = argument;

    pthread_setname_np(pthread_self(), "kiri-recorder");
    for (bool done = false; !done;) {
        pthread_mutex_lock(&recorder->lock);
        while (!recorder->batches.count)
            pthread_cond_wait(&recorder->handed_over, &recorder->lock);

        struct batch batch = recorder->batches.items[0];
        pthread_mutex_unlock(&recorder->lock);

        write_batch(recorder, &batch);
        done = batch.ends_run;
        recorder->backlog -= batch_size(&batch);
        recorder->failed = symbolizer_failure(recorder->symbolizer);
        batch_deinit(&batch);

        pthread_mutex_lock(&recorder->lock);
        vector_remove(&recorder->batches, 0, 1);
        recorder->totals = symbolizer_totals(recorder->symbolizer);
        pthread_mutex_unlock(&recorder->lock);
        pthread_cond_signal(&recorder->written);
    }
    return NULL;
}

static bool check_symbolizer(const struct recorder *recorder, struct error *error)
{
    const struct error *failure = symbolizer_failure(recorder->symbolizer);

    if (failure)
        *error = *failure;
    return !failure;
}

bool recorder_start(struct recorder *recorder, const struct trace_header *header, uint64_t began,
                    struct error *error)
{
    recorder->header = *header;
    begin_file(recorder, began);
    if (check_symbolizer(recorder, error)) {
        errno = pthread_create(&recorder->thread, NULL, write_batches, recorder);
        if (!errno)
            return true;
        error_set(error, "cannot start the recorder's thread: %m");
    }
    symbolizer_end_file(recorder->symbolizer, began);
    return false;
}

static void hold(struct recorder *recorder, struct code *code)
{
    if (code && code->held_by_batch != recorder->batch_number) {
        code->held_by_batch = recorder->batch_number;
        vector_push(&recorder->filling.held, code_retain(code));
    }
}

static void add_stack(struct recorder *recorder, const frames *stack)
{
    vector_each (frame, stack)
        hold(recorder, frame->code);
    vector_append(&recorder->filling.stacks, stack->items, stack->count);
}

static void add_to_batch(struct postponed *postponed, const struct sample_parts *parts)
{
    struct recorder *recorder = CONTAINER_OF(postponed, struct recorder, postponed);
    struct batch *batch = &recorder->filling;

    add_stack(recorder, &parts->stack);
    vector_push(&batch->samples, (struct batched_sample){*parts->sample, parts->stack.count,
                                                         parts->wait != NULL, parts->amount});
    if (!parts->wait)
        return;
    add_stack(recorder, &parts->waker_stack);
    hold(recorder, parts->wait->why.variable.code);
    vector_push(&batch->waits, (struct batched_wait){*parts->wait, parts->waker_stack.count});
}

void recorder_await_names(struct recorder *recorder, uint64_t patience)
{
    recorder->postponed = (struct postponed){add_to_batch, .patience = patience};
}

static void add_sample(struct recorder *recorder, const struct sample_parts *parts)
{
    if (recorder->backlog + batch_size(&recorder->filling) > MAX_BACKLOG) {
        recorder_add_loss(recorder, TRACE_LOST_RING_FULL, 1);
        return;
    }
    if (!postponed_take(&recorder->postponed, parts))
        add_to_batch(&recorder->postponed, parts);
    atomic_fetch_add_explicit(&recorder->samples, 1, memory_order_relaxed);
}

void recorder_add_sample(struct recorder *recorder, const struct recorded_sample *sample,
                         const frames *stack)
{
    add_sample(recorder, &(struct sample_parts){sample, .stack = *stack});
}

void recorder_add_wait(struct recorder *recorder, const struct recorded_sample *sample,
                       const frames *stack, const struct recorded_wait *wait,
                       const frames *waker_stack)
{
    add_sample(recorder, &(struct sample_parts){sample, *stack, wait, .waker_stack = *waker_stack});
}

/* It cannot wait for better names, or its release might pass it. */
void recorder_add_amount(struct recorder *recorder, const struct recorded_sample *sample,
                         struct recorded_amount amount, const frames *stack)
{
    frames named = {0};

    if (stack->count && recorder->backlog + batch_size(&recorder->filling) > MAX_BACKLOG)
        return recorder_lose_amounts(recorder, amount.metric, TRACE_LOST_RING_FULL, 1);
    vector_each (frame, stack) {
        const struct late_naming *late = frame->code ? frame->code->operations->late_naming : NULL;

        vector_push(&named, late ? late->settle(*frame, sample->time) : *frame);
    }
    add_to_batch(&recorder->postponed, &(struct sample_parts){sample, named, .amount = amount});
    vector_deinit(&named);
}

static void post_losses(struct recorder *recorder, uint64_t now)
{
    for (uint32_t metric = 0; metric <= recorder->header.metric_count; metric++) {
        for (int cause = 0; cause < TRACE_LOSS_CAUSES; cause++) {
            uint64_t count = atomic_exchange(&recorder->unreported_losses[metric][cause], 0);

            if (count)
                recorder_post(recorder,
                              loss_entry(&(struct trace_loss){now, cause, count, metric}));
        }
    }
}

bool recorder_advance(struct recorder *recorder, uint64_t now)
{
    postponed_advance(&recorder->postponed, now);

    struct batch batch = recorder->filling;
    post_losses(recorder, now);
    batch.until = now;
    recorder->filling = (struct batch){0};
    recorder->batch_number++;
    recorder->backlog += batch_size(&batch);

    pthread_mutex_lock(&recorder->lock);
    batch.entries = recorder->posted;
    recorder->posted = (entry_list){0};
    vector_push(&recorder->batches, batch);
    pthread_mutex_unlock(&recorder->lock);
    pthread_cond_signal(&recorder->handed_over);
    return !recorder->failed;
}

void recorder_catch_up(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    while (recorder->batches.count)
        pthread_cond_wait(&recorder->written, &recorder->lock);
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_rotate(struct recorder *recorder, uint64_t now)
{
    postponed_flush(&recorder->postponed);
    recorder->filling.ends_file = true;
    recorder_advance(recorder, now);
}

bool recorder_finish(struct recorder *recorder, uint64_t now, struct error *error)
{
    recorder->filling.ends_run = true;
    recorder_rotate(recorder, now);
    pthread_join(recorder->thread, NULL);
    return check_symbolizer(recorder, error);
}

void recorder_post(struct recorder *recorder, struct entry *entry)
{
    pthread_mutex_lock(&recorder->lock);
    vector_push(&recorder->posted, entry);
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_lose_amounts(struct recorder *recorder, uint32_t metric, enum trace_loss_cause cause,
                           uint64_t count)
{
    if (cause != TRACE_CUT_BY_MAX_STACK)
        recorder->lost += count;
    recorder->unreported_losses[metric][cause] += count;
}

void recorder_add_loss(struct recorder *recorder, enum trace_loss_cause cause, uint64_t count)
{
    recorder_lose_amounts(recorder, 0, cause, count);
}

void recorder_add_table(struct recorder *recorder, const struct trace_table *table)
{
    recorder_post(recorder, table_entry(table));
}

struct warnings *recorder_warnings(struct recorder *recorder)
{
    return recorder->warnings;
}

const struct helpers *recorder_helpers(struct recorder *recorder)
{
    return &recorder->helpers;
}

struct recorder_progress recorder_progress(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    struct symbolizer_totals totals = recorder->totals;
    pthread_mutex_unlock(&recorder->lock);

    return (struct recorder_progress){recorder->samples, recorder->lost, totals.bytes,
                                      totals.stacks, totals.locations};
}

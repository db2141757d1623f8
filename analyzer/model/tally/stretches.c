#include "analyzer/model/tally/stretches.h"

#include <math.h>
#include <sys/param.h>

#include "analyzer/model/tally/tally.h"

/* A thread that others preempt goes unsampled for a while, and is still in the same call. */
#define LONGEST_GAP (50 * MILLISECOND)

enum {
    LEAST_PERIODS = 5, /* of a stall, and of a gap that ends one */
    MAX_DEPTH = 512,   /* frames below count as their caller, which bounds a sample's work */
    KEPT_OF_A_PATH = 100,
    MAX_KEPT = 200000,
    CLASSES_AN_OCTAVE = 4,
    OCTAVES = 44, /* up to five hours */
    LENGTH_CLASSES = OCTAVES * CLASSES_AN_OCTAVE + 1,
};

#define LONGEST_CLASS (UINT64_C(1) << OCTAVES)

enum sum_kind {
    SUM_BY_THREAD,
    SUM_BY_LENGTH,
};

/* The frames from `depth` down to the next opening all came with one sample. */
struct opening {
    uint32_t depth;
    uint64_t since;
    struct activity before;
};

void stretches_deinit(struct stretches *stretches)
{
    vector_each (thread, &stretches->threads)
        vector_deinit(&thread->openings);
    vector_deinit(&stretches->paths);
    vector_deinit(&stretches->path_of_frame);
    vector_deinit(&stretches->threads);
    vector_deinit(&stretches->kept);
    vector_deinit(&stretches->sums);
    intern_deinit(&stretches->path_ids);
    intern_deinit(&stretches->sum_ids);
}

static void add_path_of_frame(struct tally *tally, uint32_t id)
{
    struct stretches *self = &tally->stretches;
    struct frame frame = frame_at(&tally->frames, id);
    uint32_t parent = id ? self->path_of_frame.items[frame.parent] : 0, path = parent;
    struct stretch_path above = id ? self->paths.items[parent] : (struct stretch_path){0};
    bool is_marker = tally->functions.items[frame.function].kind == TRACE_MARKER, added = false;

    /* To be preempted is no change of stack. */
    if (above.depth < MAX_DEPTH && !(is_marker && parent)) {
        uint32_t key[] = {parent, frame.function, frame.inlined};

        path = intern(&self->path_ids, key, sizeof(key), &added);
    }
    if (added)
        vector_push(&self->paths,
                    (struct stretch_path){parent, above.depth + (id != 0), id,
                                          .is_rootless = parent ? above.is_rootless : is_marker});
    vector_push(&self->path_of_frame, path);
}

static uint32_t length_class(uint64_t time)
{
    return (uint32_t)(CLASSES_AN_OCTAVE * log2((double)MIN(time, LONGEST_CLASS)));
}

static void add_to_sum(struct stretches *self, enum sum_kind kind, uint32_t which,
                       const struct stretch *stretch)
{
    uint32_t key[] = {kind, which, stretch->path};
    uint32_t id = intern(&self->sum_ids, key, sizeof(key), NULL);

    vector_resize(&self->sums, intern_count(&self->sum_ids));
    self->sums.items[id].count++;
    self->sums.items[id].time += stretch->activity.all;
}

static struct length_sum find_sum(const struct stretches *self, enum sum_kind kind, uint32_t which,
                                  uint32_t path)
{
    uint32_t key[] = {kind, which, path}, id;

    return intern_find(&self->sum_ids, key, sizeof(key), &id) ? self->sums.items[id]
                                                              : (struct length_sum){0};
}

/* Idle time counts for little, or long pauses would push a function's real stalls out. */
static uint64_t interest(const struct stretch *stretch)
{
    return stretch->activity.all - stretch->activity.idle + stretch->activity.idle / 1024;
}

static int compare_interest(const void *left, const void *right)
{
    const struct stretch *first = left, *second = right;

    return COMPARE(interest(second), interest(first))
               ?: COMPARE(first->span.from, second->span.from);
}

static void prune(struct stretches *self)
{
    AUTO_FREE uint8_t *counts = allocate(self->paths.count, sizeof(*counts));
    size_t kept = 0;

    vector_sort(&self->kept, compare_interest);
    vector_each (stretch, &self->kept) {
        if (kept == MAX_KEPT || counts[stretch->path] == KEPT_OF_A_PATH)
            continue;
        if (++counts[stretch->path] == KEPT_OF_A_PATH)
            self->paths.items[stretch->path].least_kept = interest(stretch);
        self->kept.items[kept++] = *stretch;
    }
    self->kept.count = kept;
}

static void count_stretch(struct stretches *self, const struct stretch *stretch)
{
    struct stretch_path *path = &self->paths.items[stretch->path];

    if (stretch->activity.all < LEAST_PERIODS * self->period) {
        path->brief.count++;
        path->brief.time += stretch->activity.all;
        return;
    }
    add_to_sum(self, SUM_BY_THREAD, stretch->thread, stretch);
    add_to_sum(self, SUM_BY_LENGTH, length_class(stretch->activity.all), stretch);
    if (interest(stretch) > path->least_kept)
        vector_push(&self->kept, *stretch);
    if (self->kept.count / 2 == MAX_KEPT)
        prune(self);
}

static struct activity activity_since(struct activity now, struct activity before)
{
    return (struct activity){now.all - before.all, now.waiting - before.waiting,
                             now.idle - before.idle, now.contended - before.contended,
                             now.changes - before.changes};
}

/* Ends the stretches of the thread's frames that are not on `next`, which may be 0. */
static void leave_for(struct stretches *self, uint32_t id, uint32_t next)
{
    struct followed_thread *thread = &self->threads.items[id];
    const struct stretch_path *paths = self->paths.items;

    while (thread->path != next) {
        if (paths[next].depth > paths[thread->path].depth) {
            next = paths[next].parent;
            continue;
        }

        struct opening opening = thread->openings.items[thread->openings.count - 1];
        count_stretch(self, &(struct stretch){id,
                                              thread->path,
                                              {opening.since, thread->span.to},
                                              activity_since(thread->activity, opening.before)});
        thread->openings.count -= opening.depth == paths[thread->path].depth;
        thread->path = paths[thread->path].parent;
    }
}

static void add_activity(struct tally *tally, struct activity *activity,
                         const struct stretch_sample *sample, uint64_t time)
{
    activity->all += time;
    if (!sample->wait)
        return;

    struct wait_meaning meaning = wait_meaning_of(tally, sample->frame, sample->wait->reason);
    activity->waiting += time;
    if (meaning.kind == WAIT_CONTENDED && meaning.reason)
        activity->contended += time;
    if (meaning.kind == WAIT_IDLE && meaning.reason != TRACE_REASON_SLEEP)
        activity->idle += time;
}

void stretches_add(struct tally *tally, const struct stretch_sample *sample)
{
    struct stretches *self = &tally->stretches;

    while (self->path_of_frame.count <= sample->frame)
        add_path_of_frame(tally, self->path_of_frame.count);
    vector_resize(&self->threads, tally->threads.count);
    self->period = sample->period;

    struct followed_thread *thread = &self->threads.items[sample->thread];
    uint32_t path = self->path_of_frame.items[sample->frame];
    uint64_t gap = MAX(LONGEST_GAP, LEAST_PERIODS * sample->period);
    struct span span = sample->span;

    /* One truncated stack does not say that the thread left its callers. */
    bool is_stray = self->paths.items[path].is_rootless && !thread->was_rootless &&
                    span.to - span.from < LEAST_PERIODS * sample->period;
    thread->was_rootless = self->paths.items[path].is_rootless;
    if (is_stray)
        return;

    /* Samples that waited for a JIT's names come late. */
    if (span.from > thread->span.to + gap || span.to + gap < thread->span.to)
        leave_for(self, sample->thread, 0);
    else if (span.to < thread->span.to)
        return;
    else
        span.from = MAX(span.from, thread->span.to);

    bool changes = thread->path != path;
    leave_for(self, sample->thread, path);
    thread->activity.changes += changes;
    if (thread->path != path)
        vector_push(&thread->openings, (struct opening){self->paths.items[thread->path].depth + 1,
                                                        span.from, thread->activity});
    thread->path = path;
    thread->span = (struct span){MIN(thread->span.from ?: span.from, span.from), span.to};
    add_activity(tally, &thread->activity, sample, span.to - span.from);
}

void stretches_finish(struct stretches *stretches)
{
    for (uint32_t id = 0; id < stretches->threads.count; id++)
        leave_for(stretches, id, 0);
    prune(stretches);
}

struct length_sum stretches_in_thread(const struct stretches *stretches,
                                      const struct stretch *stretch)
{
    return find_sum(stretches, SUM_BY_THREAD, stretch->thread, stretch->path);
}

struct length_sum stretches_usual(const struct stretches *stretches, const struct stretch *stretch)
{
    struct length_sum classes[1 + LENGTH_CLASSES] = {stretches->paths.items[stretch->path].brief};
    uint32_t own = length_class(stretch->activity.all);
    uint64_t count = classes[0].count, passed = 0;

    for (uint32_t i = 0; i < LENGTH_CLASSES; i++) {
        classes[1 + i] = find_sum(stretches, SUM_BY_LENGTH, i, stretch->path);
        if (i == own) {
            classes[1 + i].count--;
            classes[1 + i].time -= stretch->activity.all;
        }
        count += classes[1 + i].count;
    }
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        passed += classes[i].count;
        if (classes[i].count && 2 * passed >= count)
            return (struct length_sum){count, MAX(1, classes[i].time / classes[i].count)};
    }
    return (struct length_sum){0};
}

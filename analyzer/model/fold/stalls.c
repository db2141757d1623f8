#include "analyzer/model/fold/stalls.h"

#include <sys/param.h>

#include "analyzer/model/fold/patterns.h"

enum {
    MANY_STRETCHES = 5, /* enough to say what is usual */
    OUTLIER_FACTOR = 10,
    MAX_STALLS = 1000,
};

/* Shares of a thread's time from which a path only holds its loop. */
static const double HOLDS_IF_MANY = 0.97, HOLDS_IF_FEW = 0.85, HOLDS_AT_AN_END = 0.5;
static const double NEAR_AN_END = 0.05; /* of the thread's life */

static const double SAME_STALL = 0.8; /* a callee with so much of its caller's stretch */
static const double MOSTLY = 0.9;

struct candidate {
    const struct stretch *stretch;
    uint32_t depth;
    uint64_t usual;
    bool is_outlier, is_idle, is_replaced;
};

typedef VECTOR(struct candidate) candidate_list;

static bool at_least(uint64_t part, double share, uint64_t whole)
{
    return (double)part >= share * (double)whole;
}

/* What it is ranked by. */
static uint64_t time_of(const struct candidate *candidate)
{
    const struct activity *activity = &candidate->stretch->activity;

    return candidate->is_idle ? activity->all : activity->all - activity->idle;
}

static bool holds_the_loop(const struct stretches *stretches, const struct candidate *candidate)
{
    const struct stretch *stretch = candidate->stretch;
    const struct followed_thread *thread = &stretches->threads.items[stretch->thread];
    struct length_sum here = stretches_in_thread(stretches, stretch);
    uint64_t life = thread->span.to - MIN(thread->span.to, thread->span.from);
    uint64_t to_an_end = MIN(stretch->span.from - thread->span.from,
                             thread->span.to - MIN(thread->span.to, stretch->span.to));

    /* A thread that hangs in one wait is in no loop. */
    if (candidate->is_outlier ||
        (stretch->activity.changes <= 2 &&
         at_least(stretch->activity.contended, MOSTLY, stretch->activity.all)))
        return false;
    if (here.count >= MANY_STRETCHES)
        return at_least(here.time, HOLDS_IF_MANY, thread->activity.all);
    return at_least(here.time, HOLDS_IF_FEW, thread->activity.all) ||
           (at_least(stretch->activity.all, HOLDS_AT_AN_END, thread->activity.all) &&
            !at_least(to_an_end, NEAR_AN_END, life));
}

static candidate_list find_candidates(const struct trails *trails, const uint8_t *marks)
{
    const struct stretches *stretches = &trails->draft->tally->stretches;
    const struct selection *selection = trails->draft->selection;
    uint8_t wanted = selection->focus.count ? MARK_FOCUS : 0;
    candidate_list candidates = {0};

    vector_each (stretch, &stretches->kept) {
        const struct stretch_path *path = &stretches->paths.items[stretch->path];
        const struct activity *activity = &stretch->activity;

        if ((trails->has_owners && trails->owners[path->frame] != path->frame) ||
            (marks[path->frame] & (MARK_FOCUS | MARK_IGNORE)) != wanted)
            continue;

        struct length_sum usual = stretches_usual(stretches, stretch);
        struct candidate candidate = {stretch, path->depth, usual.time,
                                      .is_idle = at_least(activity->idle, 0.5, activity->all)};
        candidate.is_outlier = usual.count >= MANY_STRETCHES &&
                               (activity->all - activity->idle) / OUTLIER_FACTOR >= usual.time;
        if (!holds_the_loop(stretches, &candidate))
            vector_push(&candidates, candidate);
    }
    return candidates;
}

static bool contains(const struct candidate *outer, const struct candidate *inner)
{
    return outer->stretch->thread == inner->stretch->thread && outer->depth < inner->depth &&
           outer->stretch->span.from <= inner->stretch->span.from &&
           inner->stretch->span.to <= outer->stretch->span.to;
}

static int compare_outer_first(const void *left, const void *right)
{
    const struct candidate *first = left, *second = right;

    return COMPARE(first->stretch->thread, second->stretch->thread)       ?:
           COMPARE(first->stretch->span.from, second->stretch->span.from) ?:
           COMPARE(first->depth, second->depth);
}

/*
 * A slow call makes a stretch of each of its callers. The innermost function names them all, and
 * it is as rare as it is for any: a command that is always slow is still rare for the dispatcher.
 */
static void merge_nested(candidate_list *candidates)
{
    VECTOR(struct candidate *) open = {0};

    vector_sort(candidates, compare_outer_first);
    vector_each (inner, candidates) {
        while (open.count && !contains(open.items[open.count - 1], inner))
            open.count--;

        struct candidate *outer = open.count ? open.items[open.count - 1] : NULL;
        if (outer && outer->is_idle == inner->is_idle &&
            at_least(time_of(inner), SAME_STALL, time_of(outer))) {
            outer->is_replaced = true;
            inner->is_outlier |= outer->is_outlier;
            if (outer->usual && (!inner->usual || outer->usual < inner->usual))
                inner->usual = outer->usual;
        }
        vector_push(&open, inner);
    }
    vector_deinit(&open);
}

/* The time beyond the usual, and a little of the rest, so that length decides among usual ones. */
static double score(const struct candidate *candidate)
{
    return (double)time_of(candidate) - MOSTLY * (double)MIN(candidate->usual, time_of(candidate));
}

static int compare_rank(const void *left, const void *right)
{
    const struct candidate *first = left, *second = right;

    return COMPARE(first->is_replaced, second->is_replaced) ?:
           COMPARE(first->is_idle, second->is_idle)         ?:
           COMPARE(score(second), score(first))             ?: compare_outer_first(left, right);
}

/* A long phase must not hide the one slow request in it. */
static bool is_told_by(const candidate_list *chosen, const struct candidate *candidate)
{
    vector_each (earlier, chosen) {
        if (contains(candidate, earlier) ||
            (contains(earlier, candidate) && (earlier->is_outlier || !candidate->is_outlier)))
            return true;
    }
    return false;
}

static struct stall as_stall(const struct trails *trails, const struct candidate *candidate)
{
    const struct tally *tally = trails->draft->tally;
    const struct stretch *stretch = candidate->stretch;
    const struct thread *thread = &tally->threads.items[stretch->thread].thread;

    return (struct stall){
        .pid = thread->pid,
        .tid = thread->tid,
        .thread_name = thread->name,
        .host = thread->host,
        .trail = trails_follow(trails, tally->stretches.paths.items[stretch->path].frame),
        .since = stretch->span.from,
        .until = stretch->span.to,
        .running = stretch->activity.all - stretch->activity.waiting,
        .waiting = stretch->activity.waiting,
        .usual = candidate->usual,
        .is_idle = candidate->is_idle,
    };
}

void fold_stalls(const struct trails *trails, const uint8_t *marks)
{
    candidate_list candidates = find_candidates(trails, marks), chosen = {0};

    merge_nested(&candidates);
    vector_sort(&candidates, compare_rank);
    vector_each (candidate, &candidates) {
        if (candidate->is_replaced || chosen.count == MAX_STALLS)
            break;
        if (is_told_by(&chosen, candidate))
            continue;
        vector_push(&chosen, *candidate);
        vector_push(&trails->draft->profile->delays.stalls, as_stall(trails, candidate));
    }
    vector_deinit(&candidates);
    vector_deinit(&chosen);
}

#include "analyzer/model/fold/waits.h"

#include <sys/param.h>

#include "lib/base/text.h"

/* A sum over several stacks, and the heaviest of them. */
struct part {
    uint32_t row;   /* for a lock or a waker */
    uint32_t which; /* a lock of the tally, or a waker's function */
    double time, most;
    uint32_t frame;
    const char *thread_name;
};

struct parts {
    struct intern_table ids;
    VECTOR(struct part) list;
};

static void parts_deinit(struct parts *parts)
{
    intern_deinit(&parts->ids);
    vector_deinit(&parts->list);
}

static void parts_add(struct parts *parts, struct part more)
{
    uint32_t key[] = {more.row, more.which};
    uint32_t id = intern(&parts->ids, key, sizeof(key), NULL);

    vector_resize(&parts->list, intern_count(&parts->ids));

    struct part *part = &parts->list.items[id];
    double sum = part->time + more.time;
    if (more.time >= part->most) {
        *part = more;
        part->most = more.time;
    }
    part->time = sum;
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *first = left, *second = right;

    return COMPARE(second->time, first->time) ?: COMPARE(first->which, second->which);
}

static int compare_rows(const void *left, const void *right)
{
    const struct wait_row *first = left, *second = right;

    return COMPARE(first->kind, second->kind)         ?:
           COMPARE(second->time, first->time)         ?:
           COMPARE(first->function, second->function) ?: COMPARE(first->reason, second->reason);
}

static uint32_t add_to_row(const struct trails *trails, struct intern_table *row_ids,
                           uint32_t group, const struct wait_sum *sum)
{
    struct delays *delays = &trails->draft->profile->delays;
    struct wait_meaning meaning = sum->meaning;
    uint32_t key[] = {group, trails_function(trails, meaning.caller), meaning.kind, meaning.reason};
    bool added;
    uint32_t id = intern(row_ids, key, sizeof(key), &added);

    if (added)
        vector_push(&delays->waits, (struct wait_row){group, key[1], meaning.kind, meaning.reason,
                                                      .under_lock_call = meaning.under_lock_call});

    struct wait_row *row = &delays->waits.items[id];
    row->time += sum->time;
    row->count = MIN(row->count + sum->count, MAX_AMOUNT);
    row->longest = MAX(row->longest, sum->longest);
    return id;
}

static void list_locks(struct draft *draft, struct parts *locks)
{
    struct profile *profile = draft->profile;

    vector_sort(&locks->list, compare_parts);
    vector_each (lock, &locks->list) {
        char *name = text_printable(intern_key(&draft->tally->waits.locks, lock->which - 1, NULL));

        vector_push(&profile->delays.waits.items[lock->row].locks,
                    (struct lock_share){profile_keep(profile, name),
                                        divide_rounded((uint64_t)lock->time, profile->passes)});
    }
}

/* `rows` has the row of each of the tally's sums plus one, or 0 if it is not selected. */
static void list_wakers(const struct trails *trails, const uint32_t *rows)
{
    CLEANUP(parts_deinit) struct parts wakers = {0};

    vector_each (sum, &trails->draft->tally->waits.wakers) {
        if (rows[sum->wait] && sum->time > 0)
            parts_add(&wakers,
                      (struct part){rows[sum->wait] - 1, trails_function(trails, sum->releaser),
                                    sum->time, 0, sum->frame, sum->thread_name});
    }
    vector_sort(&wakers.list, compare_parts);
    vector_each (waker, &wakers.list) {
        struct wait_row *row = &trails->draft->profile->delays.waits.items[waker->row];

        vector_push(&row->wakers, (struct waker){waker->which, waker->time, waker->thread_name,
                                                 trails_follow(trails, waker->frame)});
        row->wakers_time += waker->time;
    }
}

void fold_waits(const struct trails *trails, const uint32_t *groups)
{
    struct draft *draft = trails->draft;
    const struct wait_sums *sums = &draft->tally->waits;
    struct delays *delays = &draft->profile->delays;
    uint64_t passes = draft->selection->passes;
    AUTO_FREE uint32_t *rows = allocate(sums->waits.count, sizeof(*rows));
    CLEANUP(intern_deinit) struct intern_table row_ids = {0};
    CLEANUP(parts_deinit) struct parts stacks = {0}, locks = {0};

    vector_each (sum, &sums->waits) {
        const struct stack *stack = &draft->stacks.items[sum->stack];

        if (!stack->node)
            continue;

        uint32_t row = add_to_row(trails, &row_ids, groups[stack->thread], sum);
        rows[sum - sums->waits.items] = row + 1;
        parts_add(&stacks, (struct part){row, .time = (double)sum->time, .frame = stack->node});
        if (sum->lock)
            parts_add(&locks, (struct part){row, sum->lock, .time = (double)sum->time});
    }
    vector_each (stack, &stacks.list)
        delays->waits.items[stack->row].trail = trails_follow(trails, stack->frame);
    list_locks(draft, &locks);
    list_wakers(trails, rows);
    vector_each (row, &delays->waits) {
        row->time = divide_rounded(row->time, passes);
        row->count = (row->count + passes - 1) / passes;
        delays->time_by_kind[row->kind] += row->time;
    }
    vector_sort(&delays->waits, compare_rows);
}

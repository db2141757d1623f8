#include "analyzer/model/tally/wait_sums.h"

#include <sys/param.h>

#include "analyzer/model/tally/tally.h"

enum {
    MAX_LOCKS = 100000, /* a program may have one in every object; further ones go unnamed */
};

/* A long wait comes in pieces, and only the last has its waker. */
struct open_wait {
    bool is_open;
    uint32_t wait;
    uint64_t time;
};

void wait_sums_deinit(struct wait_sums *sums)
{
    vector_deinit(&sums->waits);
    vector_deinit(&sums->wakers);
    vector_deinit(&sums->open);
    intern_deinit(&sums->wait_ids);
    intern_deinit(&sums->waker_ids);
    intern_deinit(&sums->locks);
    *sums = (struct wait_sums){0};
}

static uint32_t lock_id(struct tally *tally, const char *name)
{
    struct intern_table *locks = &tally->waits.locks;
    size_t length = name ? strlen(name) : 0;
    uint32_t id;

    tally->work_left -= (int64_t)length;
    if (!length)
        return 0;
    if (intern_count(locks) < MAX_LOCKS && locks->bytes.count < MAX_NAME_BYTES)
        return intern(locks, name, length, NULL) + 1;
    return intern_find(locks, name, length, &id) ? id + 1 : 0;
}

static uint32_t find_sum(struct tally *tally, const struct wait_piece *piece)
{
    struct wait_sums *sums = &tally->waits;
    uint32_t key[] = {piece->stack, lock_id(tally, piece->wait->lock), piece->wait->reason};
    bool added;
    uint32_t id = intern(&sums->wait_ids, key, sizeof(key), &added);

    if (added) {
        struct wait_meaning meaning =
            wait_meaning_of(tally, tally->stacks.items[piece->stack].node, piece->wait->reason);

        vector_push(&sums->waits, (struct wait_sum){key[0], key[1], .meaning = meaning});
    }
    return id;
}

static void add_waker(struct tally *tally, const struct open_wait *ended,
                      const struct wait_piece *piece)
{
    struct wait_sums *sums = &tally->waits;
    const char *name = tally->threads.items[piece->waker_thread].thread.name;
    uint64_t key[] = {(uint64_t)ended->wait << 32 | piece->waker_frame, (uintptr_t)name};
    bool added;
    uint32_t id = intern(&sums->waker_ids, key, sizeof(key), &added);

    if (added) {
        uint32_t releaser = wait_releaser_of(tally, piece->waker_frame);

        vector_push(&sums->wakers,
                    (struct waker_sum){ended->wait, piece->waker_frame, releaser, name, 0});
    }
    sums->wakers.items[id].time += (double)ended->time * (double)piece->wait->waker_scale;
}

bool wait_sums_is_open(const struct wait_sums *sums, uint32_t thread)
{
    return thread < sums->open.count && sums->open.items[thread].is_open;
}

void wait_sums_end(struct tally *tally, const struct wait_piece *piece)
{
    struct open_wait *open = &tally->waits.open.items[piece->thread];

    if (piece->wait->goes_on)
        return;
    if (piece->wait->waker_scale &&
        tally->waits.waits.items[open->wait].meaning.reason == piece->wait->reason)
        add_waker(tally, open, piece);
    open->is_open = false;
}

void wait_sums_add(struct tally *tally, const struct wait_piece *piece)
{
    struct wait_sums *sums = &tally->waits;
    uint32_t id = find_sum(tally, piece);
    struct wait_sum *sum = &sums->waits.items[id];
    uint64_t count = piece->wait->goes_on ? 1 : MIN(piece->wait->count, MAX_AMOUNT);

    vector_resize(&sums->open, tally->threads.count);

    /* A wait is counted as it begins, since it may never end. */
    struct open_wait *open = &sums->open.items[piece->thread];
    if (open->is_open && open->wait == id)
        count -= count != 0;
    else
        *open = (struct open_wait){true, id, 0};
    open->time += piece->time;
    sum->time += piece->time;
    sum->count = MIN(sum->count + count, MAX_AMOUNT);
    sum->longest = MAX(sum->longest, piece->length);
    wait_sums_end(tally, piece);
}

#include "daemon/inject/tables/keeper.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/random.h>

#include "bpf/tables.h"
#include "daemon/core/bpf_object.h"
#include "daemon/inject/tables/replay.h"
#include "lib/base/clock.h"
#include "lib/base/embed.h"
#include "lib/base/id_map.h"

EMBED_GENERATED(tables_object, "tables.bpf.o");

#define TICK MILLISECOND
#define REPLAY_PERIOD (100 * MILLISECOND)
#define LONGEST_GAIN (UINT64_C(1) << 48) /* the target writes what it likes */

enum {
    REST_AFTER_REPLAY = 9, /* times as long as it took */
    PLACE_BITS = 48,
};

struct kept_table {
    struct table_view view;
    const struct table_hook *hook;
    uint64_t token, replayed_at;
    struct replay replay;
    union figure_words collected;
};

struct kept_tables {
    struct keeper *keeper;
    size_t count;
    struct kept_table items[];
};

struct keeper {
    struct bpf_programs bpf;
    struct ring_buffer *ring;
    pthread_t thread;
    atomic_bool is_running;

    pthread_mutex_t lock;
    struct id_map tables;            /* by token */
    uint64_t lost_calls[MAX_TABLES]; /* that have been collected */
    uint64_t rests_until;
    size_t taken; /* bytes of messages, this time */
};

static void look_up(struct kept_table *table, const struct table_message *message)
{
    uint64_t time = message->time, losses = message->losses;
    struct table_call call = {message->place ? message->place ^ losses << PLACE_BITS : 0, &time};
    uint64_t hashes[MAX_TABLE_STEPS];

    memcpy(hashes, message->hashes, sizeof(hashes));
    if (!message->is_exit)
        table_enter(table->view, call, hashes, message->is_read ? table->hook->key->step_count : 0);
    else
        table_leave(table->view, call,
                    !message->is_read     ? RESULT_UNREAD
                    : message->step_count ? RESULT_READ
                                          : RESULT_NOT_WANTED,
                    hashes[0]);
}

static int take_message(void *context, void *data, size_t size)
{
    struct keeper *self = context;
    const struct table_message *message = data;
    struct kept_table *table = id_map_get(&self->tables, message->token);

    if (table)
        look_up(table, message);
    self->taken += size;
    return self->taken < TABLE_RING_SIZE ? 0 : -1;
}

/* At most what the ring held, as many threads may fill it faster. */
static void take_messages(struct keeper *self)
{
    self->taken = 0;
    ring_buffer__consume(self->ring);
}

static void replay_table(struct kept_table *table)
{
    replay_catch_up(&table->replay, table->view, table->hook->key->step_count);
    table->replayed_at = monotonic_now();
}

static bool is_due(const struct kept_table *table, uint64_t now)
{
    uint64_t backlog = replay_backlog(&table->replay, table->view);

    return backlog >= log_size(table->view.levels) / 2 ||
           (backlog && now >= table->replayed_at + REPLAY_PERIOD);
}

static void tick(struct keeper *self, uint64_t now)
{
    struct kept_table *neediest = NULL;

    id_map_each (struct kept_table, table, &self->tables) {
        __atomic_store_n(&table->view.memory->clock, now, __ATOMIC_RELAXED);
        if (now >= self->rests_until && is_due(table, now) &&
            (!neediest || table->replayed_at < neediest->replayed_at))
            neediest = table;
    }
    take_messages(self);
    if (!neediest)
        return;

    uint64_t began = monotonic_now();
    replay_table(neediest);
    self->rests_until = began + (1 + REST_AFTER_REPLAY) * (neediest->replayed_at - began);
}

static void *keep(void *argument)
{
    struct keeper *self = argument;

    for (; self->is_running; sleep_for(TICK)) {
        pthread_mutex_lock(&self->lock);
        tick(self, monotonic_now());
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

static bool listen_to_bell(struct keeper *self, int bell, struct error *error)
{
    if (!bpf_programs_open(&self->bpf, tables_object, tables_object_end, error) ||
        !bpf_programs_load(&self->bpf, error))
        return false;
    self->ring =
        ring_buffer__new(bpf_map__fd(bpf_map_named(&self->bpf, "ring")), take_message, self, NULL);
    return (self->ring && bpf_programs_probe(&self->bpf, "on_lookup", bell, table_bell_offset)) ||
           fail(error, "cannot set its uprobe: %m%s",
                errno == EPERM || errno == EACCES ? "; it needs sudo, or CAP_SYS_ADMIN" : "");
}

struct keeper *keeper_start(int bell, struct error *error)
{
    struct keeper *self = allocate(1, sizeof(*self));

    pthread_mutex_init(&self->lock, NULL);
    if (listen_to_bell(self, bell, error)) {
        self->is_running = true;
        if (!(errno = pthread_create(&self->thread, NULL, keep, self)))
            return self;
        self->is_running = false;
        error_set(error, "cannot start a thread: %m");
    }
    keeper_stop(self);
    return NULL;
}

void keeper_stop(struct keeper *self)
{
    if (!self)
        return;
    if (atomic_exchange(&self->is_running, false))
        pthread_join(self->thread, NULL);
    ring_buffer__free(self->ring);
    bpf_programs_close(&self->bpf);
    id_map_deinit(&self->tables);
    free(self);
}

struct kept_tables *keeper_take(struct keeper *self, const struct patch *patch)
{
    const struct counter_layout *layout = &patch->counters->layout;
    size_t count = patch->stubs->tables.count;

    if (!count)
        return NULL;

    struct kept_tables *kept = allocate(1, sizeof(*kept) + count * sizeof(*kept->items));
    *kept = (struct kept_tables){self, count};
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < count; i++) {
        struct kept_table *table = &kept->items[i];
        void *memory = patch->counters->memory + layout->memos_offset + i * layout->memo_size;

        *table = (struct kept_table){{memory, layout->memo_levels},
                                     .hook = &patch->stubs->tables.items[i]};
        (void)!getrandom(&table->token, sizeof(table->token), 0);
        table->view.memory->token = table->token;
        table->view.memory->clock = monotonic_now();
        id_map_put(&self->tables, table->token, table);
    }
    pthread_mutex_unlock(&self->lock);
    return kept;
}

void keeper_release(struct kept_tables *kept)
{
    if (!kept)
        return;
    pthread_mutex_lock(&kept->keeper->lock);
    for (size_t i = 0; i < kept->count; i++) {
        id_map_remove(&kept->keeper->tables, kept->items[i].token);
        replay_deinit(&kept->items[i].replay);
    }
    pthread_mutex_unlock(&kept->keeper->lock);
    free(kept);
}

/* From the last figure to the first, so that none is read ahead of the count that it is part of. */
static struct table_gain take_gain(struct keeper *self, struct kept_table *table)
{
    const uint64_t *counts = (const uint64_t *)&table->view.memory->counts;
    unsigned index = table->hook->table;
    struct table_gain gain = {index, table_capacity(table->view.levels),
                              .figures.named.caches = table->replay.figures};

    for (size_t i = sizeof(struct table_counts) / sizeof(*counts); i-- > 0;)
        gain.figures.words[i] = __atomic_load_n(&counts[i], __ATOMIC_ACQUIRE);
    for (size_t i = 0; i < TABLE_FIGURE_COUNT; i++) {
        uint64_t *word = &gain.figures.words[i];

        *word = MIN(*word - MIN(*word, table->collected.words[i]), LONGEST_GAIN);
        table->collected.words[i] += *word;
    }

    const struct table_losses *losses = self->bpf.variables;
    uint64_t lost = losses->calls[index] - self->lost_calls[index];
    gain.figures.named.counts.unread += lost;
    self->lost_calls[index] += lost;
    return gain;
}

void keeper_collect(struct kept_tables *kept, bool is_last, table_gain_list *gains)
{
    if (!kept)
        return;
    pthread_mutex_lock(&kept->keeper->lock);
    take_messages(kept->keeper);
    for (struct kept_table *table = kept->items; table < kept->items + kept->count; table++) {
        if (is_last)
            replay_table(table);
        vector_push(gains, take_gain(kept->keeper, table));
    }
    pthread_mutex_unlock(&kept->keeper->lock);
}

#include "daemon/inject/guardian/counted_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/param.h>

#include "daemon/inject/guardian/news.h"
#include "daemon/inject/patch/shared_memory.h"
#include "lib/base/clock.h"

#define CLAIM_PATIENCE (2 * SECOND)
#define CLAIM_NAP (500 * MICROSECOND)
#define RETIREMENT SECOND /* by then every child that was forked with a patch has been seen */

struct counted_process *counted_process_create(struct roster *roster, pid_t pid)
{
    int pidfd = syscall(SYS_pidfd_open, pid, 0);

    if (pidfd < 0)
        return NULL;

    struct counted_process *self = allocate(1, sizeof(*self));
    *self = (struct counted_process){pid, pidfd, roster, .is_heir = true, .claim = -1};
    borrower_init(&self->borrower, pid, pidfd);
    return self;
}

static void destroy_patch(struct counted_patch *patch)
{
    keeper_release(patch->tables);
    patch_deinit(&patch->patch);
    free(patch);
}

void counted_process_destroy(struct counted_process *self)
{
    vector_each (patch, &self->patches)
        destroy_patch(*patch);
    vector_deinit(&self->patches);
    erlang_destroy(self->erlang);
    vector_deinit(&self->loaded);
    address_space_deinit(&self->space);
    process_memory_close(&self->borrower.memory);
    counted_process_unclaim(self);
    close(self->pidfd);
    free(self);
}

bool counted_process_has_ended(const struct counted_process *self)
{
    return poll(&(struct pollfd){self->pidfd, POLLIN, 0}, 1, 0) > 0;
}

bool counted_process_is_ending(const struct counted_process *self)
{
    return !process_has_memory(self->pid) || counted_process_has_ended(self);
}

void counted_process_answer(struct counted_process *self)
{
    if (self->unanswered.pid)
        news_post(NEWS_READY, &self->unanswered, sizeof(self->unanswered), NULL, 0);
    self->unanswered.pid = 0;
}

bool counted_process_claim(struct counted_process *self, bool waits, struct error *error)
{
    if (self->claim >= 0)
        return true;

    AUTO_FREE char *folder = format_string("/proc/%d", self->pid);
    AUTO_CLOSE int claim = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    uint64_t deadline = monotonic_now() + (waits ? CLAIM_PATIENCE : 0);

    if (claim < 0)
        return fail(error, "it has ended");
    for (; flock(claim, LOCK_EX | LOCK_NB) != 0; sleep_for(CLAIM_NAP)) {
        if (monotonic_now() > deadline)
            return fail(error, "another kiri-sampled has patched it; wait for it to end");
    }
    self->claim = take_fd(&claim);
    return true;
}

void counted_process_unclaim(struct counted_process *self)
{
    close_variable(&self->claim);
    self->claim = -1;
}

bool counted_process_is_twin(const struct counted_process *self)
{
    bool is_twin = false;

    pthread_mutex_lock(&self->roster->lock);
    for (struct counted_process **other = self->roster->processes.items; *other != self; other++)
        is_twin =
            is_twin || ((*other)->is_wanted && processes_share_memory(self->pid, (*other)->pid));
    pthread_mutex_unlock(&self->roster->lock);
    return is_twin;
}

static struct call_row describe(const struct counted_process *self,
                                const struct counted_patch *patch, const struct increase *increase)
{
    struct call_row row = {increase->stub, .count = increase->count,
                           .by_caller = increase->by_caller};
    const struct mapping *mapping =
        increase->by_caller && !patch->retired
            ? address_space_find(&self->space, increase->return_address - 1)
            : NULL;

    if (mapping) {
        row.caller_file = plans_file_number(&self->roster->plans, mapping->object);
        row.caller = increase->return_address - 1 - mapping->bias;
    }
    return row;
}

static void report_tables(const struct counted_process *self, struct counted_patch *patch)
{
    table_gain_list gains = {0};

    if (!self->roster->has_reported_all)
        keeper_collect(patch->tables, self->roster->is_leaving || patch->retired, &gains);
    if (gains.count)
        news_post(NEWS_TABLES, &patch->plan->number, sizeof(patch->plan->number), gains.items,
                  gains.count * sizeof(*gains.items));
    vector_deinit(&gains);
}

/* A process that is counted says so even if it has made no call. */
static void report_patch(const struct counted_process *self, struct counted_patch *patch,
                         uint64_t now)
{
    struct calls_news news = {self->pid, patch->plan->number, patch->reported,
                              MAX(now, patch->reported)};
    increase_list increases = {0};
    VECTOR(struct call_row) rows = {0};

    if (!patch->plan->stubs.counts || self->roster->has_reported_all)
        return;
    patch->reported = news.time;
    if (!patch->is_inherited)
        counters_take(patch->patch.counters, &increases);
    vector_each (increase, &increases)
        vector_push(&rows, describe(self, patch, increase));
    if (rows.count || !patch->retired)
        news_post(NEWS_CALLS, &news, sizeof(news), rows.items, rows.count * sizeof(*rows.items));
    vector_deinit(&increases);
    vector_deinit(&rows);
}

void counted_process_report(struct counted_process *self, uint64_t now)
{
    size_t kept = 0;

    if (!self->ended)
        erlang_report(self->erlang, now);
    vector_each (each, &self->patches) {
        struct counted_patch *patch = *each;
        bool is_unused = patch->retired && patch->retired + RETIREMENT < now &&
                         (patch->is_inherited || patch->patch.counters->references == 1);

        report_patch(self, patch, now);
        report_tables(self, patch);
        if (is_unused)
            destroy_patch(patch);
        else
            self->patches.items[kept++] = patch;
    }
    self->patches.count = kept;
}

static struct patch_news news_of(const struct counted_process *self,
                                 const struct counted_patch *patch, uint64_t now)
{
    return (struct patch_news){
        self->pid,         patch->plan->number,     now,
        patch->patch.bias, patch->patch.arena.code, arena_bell(&patch->patch.arena)};
}

/* Callers can be named only while `space` is still the patch's. */
static void retire(struct counted_process *self, struct counted_patch *patch, uint64_t now)
{
    struct patch_news news = news_of(self, patch, now);

    if (patch->retired)
        return;
    report_patch(self, patch, now);
    patch->retired = now;
    news_post(NEWS_RETIRED, &news, sizeof(news), NULL, 0);
}

void counted_process_retire(struct counted_process *self, uint64_t now)
{
    erlang_report(self->erlang, now);
    vector_each (patch, &self->patches)
        retire(self, *patch, now);
}

void counted_process_add_patch(struct counted_process *self, struct counted_patch *patch)
{
    uint64_t now = monotonic_now();
    struct patch_news news = news_of(self, patch, patch->is_inherited ? 0 : now);

    patch->reported = now;
    counters_set_period(patch->patch.counters, self->roster->period);
    if (!patch->is_inherited)
        patch->tables = keeper_take(self->roster->keeper, &patch->patch);
    news_post(NEWS_PATCH, &news, sizeof(news), patch->patch.troubles.items,
              patch->patch.troubles.count);
    pthread_mutex_lock(&self->roster->lock);
    vector_push(&self->patches, patch);
    pthread_mutex_unlock(&self->roster->lock);
}

/* The main thread frees only retired ones. */
static struct counted_patch *find_patch(const struct counted_process *self,
                                        bool (*matches)(const struct counted_patch *, uint64_t),
                                        uint64_t key)
{
    struct counted_patch *found = NULL;

    pthread_mutex_lock(&self->roster->lock);
    vector_each (patch, &self->patches) {
        if (!(*patch)->retired && matches(*patch, key))
            found = *patch;
    }
    pthread_mutex_unlock(&self->roster->lock);
    return found;
}

static bool is_at(const struct counted_patch *patch, uint64_t code)
{
    return patch->patch.arena.code == code;
}

struct counted_patch *counted_process_patch_at(const struct counted_process *self, uint64_t code)
{
    return find_patch(self, is_at, code);
}

static bool counts(const struct counted_patch *patch, uint64_t unused)
{
    (void)unused;
    return patch->plan->stubs.counts;
}

bool counted_process_counts(const struct counted_process *self)
{
    return find_patch(self, counts, 0);
}

static bool has_loader_gate(const struct counted_patch *patch, uint64_t unused)
{
    (void)unused;
    return patch->plan->stubs.has_loader_gate;
}

struct loader_guard counted_process_guard(const struct counted_process *self, uint64_t *arena)
{
    const struct counted_patch *patch = find_patch(self, has_loader_gate, 0);
    uint64_t state = patch ? patch->plan->table.loader_state : 0;

    if (arena)
        *arena = patch ? patch->patch.arena.code : 0;
    return (struct loader_guard){patch ? patch->patch.counters : NULL,
                                 self->roster->is_leaving ? GATES_OFF : GATES_IN_USE,
                                 state ? patch->patch.bias + state : 0};
}

static bool is_seed(const arena_list *arenas, const struct mapped_file *region)
{
    vector_each (arena, arenas) {
        if (region->start == arena_seed(arena) || region->start == arena->scratch.start)
            return true;
    }
    return false;
}

/* The loader first maps a whole library as it wants the first segment, and then the rest over it.
 */
static bool is_fully_mapped(const struct mapping *mapping)
{
    vector_each (segment, &mapping->object->summary.code) {
        if (mapping->end <= round_up(mapping->bias + segment->address + segment->size, page_size()))
            return true;
    }
    return false;
}

static void find_objects(struct counted_process *self, const arena_list *arenas,
                         struct address_space *space)
{
    struct process process = {self->pid, .root_fd = process_open(self->pid, "root", O_PATH)};

    vector_each (region, &self->borrower.memory.maps.mappings) {
        if (region->access[2] != 'x' || !region->inode || is_seed(arenas, region))
            continue;

        struct object *object = plans_object(&self->roster->plans, &process, region);
        struct mapping mapping = {region->start, region->start + region->size,
                                  object_bias(object, region->start, region->size, region->offset),
                                  object};
        if (object->file.fd >= 0 && is_fully_mapped(&mapping))
            address_space_insert(space, mapping);
        code_release(&object->code);
    }
    close_variable(&process.root_fd);
}

static const struct arena *connected_arena(const struct counted_process *self,
                                           const arena_list *arenas, const struct patch *patch)
{
    const struct process_memory *memory = &self->borrower.memory;

    vector_each (arena, arenas) {
        if (arena->code == patch->arena.code && counters_are_in(patch->counters, arena, memory) &&
            arena_link(arena, memory) == ARENA_CONNECTED)
            return arena;
    }
    return NULL;
}

static bool is_mapped(const struct address_space *space, const struct loaded_object *loaded)
{
    vector_each (mapping, &space->mappings) {
        if (mapping->object == loaded->plan->object && mapping->bias == loaded->bias)
            return true;
    }
    return false;
}

/* Takes over `space`. */
static void drop_what_has_gone(struct counted_process *self, const arena_list *arenas,
                               struct address_space *space)
{
    uint64_t now = monotonic_now();
    size_t kept = 0;

    pthread_mutex_lock(&self->roster->lock);
    vector_each (patch, &self->patches) {
        if (!(*patch)->retired && !connected_arena(self, arenas, &(*patch)->patch))
            retire(self, *patch, now);
    }

    /* Callers in a library that has gone can be named only by the earlier look. */
    if (self->roster->plans.callers && space->mappings.count < self->space.mappings.count)
        counted_process_report(self, now);
    address_space_deinit(&self->space);
    self->space = *space;
    pthread_mutex_unlock(&self->roster->lock);

    vector_each (loaded, &self->loaded) {
        if (loaded->arena ? counted_process_patch_at(self, loaded->arena) != NULL
                          : is_mapped(&self->space, loaded))
            self->loaded.items[kept++] = *loaded;
    }
    self->loaded.count = kept;
}

/* A copy of the patch, of any process, that has counted in the arena's counters; or NULL. */
static struct counted_patch *copy_owner(const struct counted_process *self,
                                        const struct arena *arena)
{
    struct counted_patch *copy = NULL;

    pthread_mutex_lock(&self->roster->lock);
    vector_each (other, &self->roster->processes) {
        vector_each (each, &(*other)->patches) {
            const struct patch *patch = &(*each)->patch;

            if (copy || patch->arena.code != arena->code ||
                !counters_are_in(patch->counters, arena, &self->borrower.memory))
                continue;
            patch->counters->references++;
            copy = allocate(1, sizeof(*copy));
            *copy = (struct counted_patch){
                {patch->stubs, patch->object, patch->bias, *arena, .counters = patch->counters},
                (*each)->plan,
                .is_inherited = true};
            vector_append(&copy->patch.troubles, patch->troubles.items, patch->troubles.count);
        }
    }
    pthread_mutex_unlock(&self->roster->lock);
    return copy;
}

static void inherit(struct counted_process *self, const arena_list *arenas)
{
    bool is_heir = false;

    vector_each (arena, arenas) {
        struct counted_patch *patch = counted_process_patch_at(self, arena->code);

        if (!patch && arena_link(arena, &self->borrower.memory) == ARENA_CONNECTED &&
            (patch = copy_owner(self, arena))) {
            vector_push(&self->loaded,
                        (struct loaded_object){patch->plan, patch->patch.bias, arena->code});
            counted_process_add_patch(self, patch);
            self->is_wanted = true;
        }
        is_heir |= patch && patch->is_inherited;
    }
    self->is_heir = is_heir;
}

bool counted_process_look(struct counted_process *self, struct error *error)
{
    struct address_space space = {0};
    arena_list arenas = {0};

    injector_finish(&self->borrower.injector);
    if (!process_memory_open(&self->borrower.memory, self->pid, error))
        return false;
    arenas_find(&self->borrower.memory, &arenas);
    if (arenas.count || self->is_wanted)
        find_objects(self, &arenas, &space);
    drop_what_has_gone(self, &arenas, &space);
    inherit(self, &arenas);
    vector_deinit(&arenas);
    return true;
}

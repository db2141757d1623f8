/* Leaves a process as it was. */
#include "daemon/inject/guardian/jobs.h"
#include "daemon/inject/guardian/news.h"
#include "daemon/inject/patch/removal.h"
#include "lib/base/clock.h"

#define DETACH_PATIENCE (300 * MILLISECOND) /* then the daemon may leave */
#define YIELDING_TIME (2 * MILLISECOND)

enum {
    MAX_ATTEMPTS = 3
};

/* Between its tries it lets another guardian take over, which then removes what is ours. */
static enum patience patience_of_restoring(struct borrower *borrower, uint64_t waited)
{
    struct counted_process *self = CONTAINER_OF(borrower, struct counted_process, borrower);
    struct error ignored;

    if (waited < DETACH_PATIENCE && !self->is_lingering)
        return PATIENCE_WAIT;
    if (!self->is_lingering)
        news_post_text(NEWS_NOTICE,
                       "pid %d cannot be stopped now without disturbing it; it runs on correctly, "
                       "and " GUARDIAN_NAME " restores its code as soon as it can",
                       self->pid);
    self->is_lingering = true;
    if (borrower->stop.tid)
        return PATIENCE_LET_GO;
    counted_process_unclaim(self);
    sleep_for(YIELDING_TIME);
    return counted_process_claim(self, false, &ignored) ? PATIENCE_WAIT : PATIENCE_OVER;
}

static bool restore(struct counted_process *self, uint64_t *kept, struct error *error)
{
    struct removal removal = {.borrower = &self->borrower};
    arena_list arenas = {0};
    struct error ignored;

    if (!counted_process_look(self, &ignored) || counted_process_is_twin(self))
        return true;
    arenas_find(&self->borrower.memory, &arenas);
    removal.guard = counted_process_guard(self, &removal.loader_arena);

    /* What is in a process that another guardian has claimed is that one's to remove. */
    bool is_ours = arenas.count && self->is_wanted && counted_process_claim(self, false, &ignored);
    bool is_done = !is_ours || arenas_remove(&removal, &arenas, error) || self->claim < 0;
    self->had_arenas |= is_ours;
    *kept = removal.kept;
    vector_deinit(&arenas);
    return is_done;
}

void job_restore(struct counted_process *self)
{
    bool is_done = false;
    uint64_t kept = 0;
    struct error error;

    self->borrower.patience = patience_of_restoring;
    self->borrower.outwaits_debuggers = true;
    for (int i = 0; i < MAX_ATTEMPTS && !is_done; i++)
        is_done = restore(self, &kept, &error);
    if (!is_done && process_memory_is_current(&self->borrower.memory))
        news_post_text(
            NEWS_FAILURE,
            "cannot restore the code of pid %d: %s; it runs on correctly with the stubs, "
            "which the next --calls removes",
            self->pid, error.message);
    else if (kept)
        news_post_text(NEWS_NOTICE,
                       "pid %d keeps %s of stubs, as a thread or a signal handler may yet return "
                       "into them",
                       self->pid, format_size(kept).text);
    counted_process_unclaim(self);
}

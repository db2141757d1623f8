#include "daemon/inject/patch/removal.h"

#include "daemon/inject/patch/shared_memory.h"
#include "daemon/inject/patch/signal_returns.h"
#include "daemon/inject/patch/stub_pool.h"
#include "lib/base/clock.h"
#include "lib/base/range.h"

#define THREAD_PATIENCE SECOND /* for one to get a CPU, or to leave a stub */
#define THREAD_NAP (100 * MICROSECOND)
#define SEARCH_PATIENCE (200 * MILLISECOND) /* for handlers to return, or their traces to fade */
#define SEARCH_NAP (10 * MILLISECOND)

struct leaving {
    struct arena arena;
    edit_list relays; /* to undo */
    bool is_entered;  /* by a site that stays */
    bool is_in_use, is_relay_in_use;
};

struct work {
    struct removal *removal;
    struct borrower *borrower;
    VECTOR(struct leaving) arenas;
};

static struct text_swap swap_for(const struct work *work, struct leaving *leaving)
{
    struct text_swap swap = {&leaving->arena, .borrower = work->borrower};

    if (leaving->arena.code != work->removal->loader_arena)
        swap.guard = work->removal->guard;
    return swap;
}

static bool is_orphaned(const struct work *work, const struct leaving *leaving)
{
    return arena_link(&leaving->arena, &work->borrower->memory) == ARENA_ORPHANED;
}

/* That its library was unloaded meanwhile is no failure. */
static bool undo(const struct work *work, struct leaving *leaving, const edit_list *edits,
                 struct error *error)
{
    struct text_swap swap = swap_for(work, leaving);
    struct error ignored;

    return text_swap_apply(&swap, edits, error) ||
           (process_memory_look(&work->borrower->memory, &ignored) &&
            !code_window_shows(&(struct code_window){0}, &work->borrower->memory, edits->items,
                               edits->items->original));
}

static bool undo_sites(const struct work *work, struct leaving *leaving, struct error *error)
{
    struct text_swap swap = swap_for(work, leaving);
    edit_list all = {0}, sites = {0};

    borrower_release(work->borrower);
    if (!process_memory_look(&work->borrower->memory, error))
        return false;
    if (leaving->arena.pool_owner)
        leaving->is_entered = !stub_pool_disconnect(&leaving->arena, &work->borrower->memory);
    else if (!is_orphaned(work, leaving))
        leaving->is_entered = !undo_log_load(&leaving->arena, &work->borrower->memory, &all);
    vector_each (edit, &all) {
        if (!text_swap_reaches(&swap, edit))
            leaving->is_entered = true;
        else
            vector_push(edit_is_relay(edit) ? &leaving->relays : &sites, *edit);
    }

    bool is_undone = undo(work, leaving, &sites, error);
    vector_deinit(&all);
    vector_deinit(&sites);
    return is_undone;
}

/* Returns whether the pc is in something that is to go. If `marks`, that must stay. */
static bool find_user(struct work *work, uint64_t pc, bool marks)
{
    vector_each (leaving, &work->arenas) {
        size_t count = count_up_to(&leaving->relays, pc);
        bool is_at_relay = count && leaving->relays.items[count - 1].address == pc;

        if (!is_at_relay && !range_holds(arena_first_part(&leaving->arena), pc) &&
            !range_holds(arena_second_part(&leaving->arena), pc))
            continue;
        leaving->is_in_use |= marks;
        leaving->is_relay_in_use |= marks && is_at_relay;
        return true;
    }
    return false;
}

static void mark_all(struct work *work, bool is_in_use)
{
    vector_each (leaving, &work->arenas)
        leaving->is_in_use = leaving->is_relay_in_use = is_in_use;
}

static void await_thread(struct work *work, pid_t tid)
{
    struct borrower *borrower = work->borrower;

    for (uint64_t deadline = monotonic_now() + THREAD_PATIENCE;; sleep_for(THREAD_NAP)) {
        struct thread_state state;
        bool is_held = borrower_hold_if_running(borrower, tid, THREAD_PATIENCE, &state);
        uint64_t pc = is_held ? THREAD_PC(borrower->stop.registers) : state.pc;
        bool is_last = monotonic_now() > deadline || state.activity == ACTIVITY_STOPPED;

        borrower_release(borrower);
        if (!is_held && state.activity == ACTIVITY_RUNNING) {
            if (is_last)
                return mark_all(work, true);
        } else if (!find_user(work, pc, is_last) || is_last) {
            return;
        }
    }
}

static void await_threads(struct work *work)
{
    pid_list tids = {0};

    shared_memory_list_threads(work->borrower->stop.pid, &tids);
    vector_each (tid, &tids)
        await_thread(work, *tid);
    vector_deinit(&tids);
}

/* One that has left the slow path's count is in the arena, or has gone for good. */
static void await_hooks(struct work *work)
{
    bool has_hooks = false;

    vector_each (leaving, &work->arenas) {
        has_hooks |= leaving->arena.hooks_size > 0;
        leaving->is_in_use |= arena_awaits_return(&leaving->arena, &work->borrower->memory);
    }
    if (has_hooks)
        await_threads(work);
}

/* A handler that returns while we search leaves its thread in a stub, hence the second look. */
static bool find_users(struct work *work)
{
    struct process_memory *memory = &work->borrower->memory;
    address_list returns = {0};
    struct error ignored;
    bool is_vacant = true;

    mark_all(work, false);
    await_threads(work);
    if (!process_memory_look(memory, &ignored) ||
        !signal_returns_find(&(struct return_search){memory, .deadline = UINT64_MAX}, &returns))
        mark_all(work, true);
    vector_each (pc, &returns)
        find_user(work, *pc, true);
    vector_deinit(&returns);
    await_threads(work);
    await_hooks(work);
    vector_each (leaving, &work->arenas)
        is_vacant &= !leaving->is_in_use;
    return is_vacant;
}

static bool finish(struct work *work, struct leaving *leaving, struct error *error)
{
    struct borrower *borrower = work->borrower;

    borrower_yield(borrower);
    if (!process_memory_look(&borrower->memory, error))
        return false;
    if (!leaving->is_entered && !leaving->is_relay_in_use &&
        !undo(work, leaving, &leaving->relays, error))
        return false;
    if (!leaving->is_entered && !leaving->is_in_use)
        return arena_unmap(&leaving->arena, borrower, error);
    work->removal->kept += leaving->arena.code_size;
    return true;
}

/* The loader's goes last, as its gate guards the others. Until then threads may enter its stubs. */
static bool remove_some(struct removal *removal, const arena_list *arenas, bool of_loader,
                        struct error *error)
{
    struct work work = {removal, .borrower = removal->borrower};
    bool is_done = true;

    vector_each (arena, arenas) {
        if ((arena->code == removal->loader_arena) == of_loader)
            vector_push(&work.arenas, (struct leaving){.arena = *arena});
    }
    vector_each (leaving, &work.arenas)
        is_done = is_done && undo_sites(&work, leaving, error);

    uint64_t deadline = monotonic_now() + SEARCH_PATIENCE;
    while (is_done && work.arenas.count && !find_users(&work) && monotonic_now() < deadline)
        sleep_for(SEARCH_NAP);
    vector_each (leaving, &work.arenas) {
        is_done = is_done && finish(&work, leaving, error);
        vector_deinit(&leaving->relays);
    }
    vector_deinit(&work.arenas);
    return is_done;
}

bool arenas_remove(struct removal *removal, const arena_list *arenas, struct error *error)
{
    bool is_done =
        remove_some(removal, arenas, false, error) && remove_some(removal, arenas, true, error);

    borrower_release(removal->borrower);
    return is_done;
}

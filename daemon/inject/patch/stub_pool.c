#include "daemon/inject/patch/stub_pool.h"

#include <sys/mman.h>

#include "daemon/inject/patch/budget.h"
#include "daemon/inject/patch/undo_log.h"

enum {
    LEAST_CAPACITY = 16 /* where a jump reaches only small gaps */
};

static struct stub_places places_of(const struct arena *arena)
{
    return (struct stub_places){0, arena->code, arena_private_page(arena), arena_counters(arena)};
}

static struct counter_layout size_arena(struct arena *arena, uint32_t capacity, bool callers,
                                        uint64_t budget)
{
    struct counter_layout layout = counter_layout_plan(capacity, callers, budget);

    arena->edit_count = capacity;
    arena->counters_size = layout.size;
    arena->code_size = round_up(beam_stub_offset(capacity) + undo_log_size(capacity), page_size());
    return layout;
}

bool stub_pool_create(struct stub_pool *pool, struct range near, bool callers, uint32_t gate_spins,
                      struct borrower *borrower, struct error *error)
{
    uint64_t budget = counter_budget(borrower->stop.pid);
    struct arena *arena = &pool->arena;
    CLEANUP(stubs_deinit) struct stubs routine = {0};
    struct error ignored;

    *pool = (struct stub_pool){.arena.pool_owner = borrower->stop.pid};

    struct counter_layout layout = size_arena(arena, POOL_CAPACITY, callers, budget);
    while (arena->edit_count > LEAST_CAPACITY && !arena_fits(*arena, near, &borrower->memory))
        layout = size_arena(arena, arena->edit_count * 3 / 4, callers, budget);
    if (!arena_place(arena, near, borrower, error))
        return false;
    beam_routine_write(&routine, &layout, places_of(arena), gate_spins);
    if (process_memory_write(&borrower->memory, arena->code, routine.code.items, routine.code.count,
                             error) &&
        arena_store(arena, &borrower->memory, error) &&
        borrower_call(borrower,
                      SYSTEM_CALL(mmap, arena_seed(arena), page_size(), PROT_READ,
                                  MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, UINT64_MAX),
                      NULL, error) &&
        (pool->counters = counters_create(arena, layout, borrower, error)))
        return true;
    arena_unmap(arena, borrower, &ignored);
    return false;
}

bool stub_pool_serves(const struct stub_pool *pool, struct range code)
{
    return pool->used < pool->arena.edit_count &&
           code.start - pool->arena.code + JUMP_REACH <= 2 * JUMP_REACH &&
           code.end - pool->arena.code + JUMP_REACH <= 2 * JUMP_REACH;
}

bool stub_pool_add(struct stub_pool *pool, const struct beam_entry *entry,
                   const struct process_memory *memory, struct code_edit *edit)
{
    uint32_t number = pool->used++;
    uint64_t address = pool->arena.code + beam_stub_offset(number);
    CLEANUP(stubs_deinit) struct stubs stub;
    struct error ignored;

    beam_stub_write(&stub, &pool->counters->layout, places_of(&pool->arena), number, entry);
    *edit = beam_entry_edit(entry, address);
    return process_memory_write(memory, address, stub.code.items, stub.code.count, &ignored) &&
           process_memory_write(memory, undo_log_address(&pool->arena) + number * sizeof(*edit),
                                edit, sizeof(*edit), &ignored);
}

bool stub_pool_disconnect(const struct arena *arena, const struct process_memory *memory)
{
    AUTO_FREE struct code_edit *log = allocate(POOL_CAPACITY, sizeof(*log));
    CLEANUP(code_alias_close) struct code_alias alias = {0};
    bool is_done =
        arena->pool_owner == memory->pid && arena->edit_count <= POOL_CAPACITY &&
        process_memory_read(memory, undo_log_address(arena), log, arena->edit_count * sizeof(*log));

    for (size_t i = 0; i < arena->edit_count && is_done; i++) {
        struct code_edit undo = {log[i].address, .size = log[i].size};

        memcpy(undo.original, log[i].patched, MAX_EDIT_SIZE);
        memcpy(undo.patched, log[i].original, MAX_EDIT_SIZE);
        if (!undo.size || undo.size > MAX_EDIT_SIZE)
            continue;
        if (code_alias_reach(&alias, memory, undo.address))
            code_alias_edit(&alias, &undo);
        else
            is_done = !code_window_shows(&(struct code_window){0}, memory, &undo, undo.original);
    }
    return is_done;
}

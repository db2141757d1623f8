#include "daemon/inject/patch/text_swap.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "lib/base/clock.h"

#define LOADER_NAP (200 * MICROSECOND)
#define LOADER_PATIENCE (2 * SECOND)

enum memory_lock {
    LOCK_NONE,
    LOCK_WHOLE,
    LOCK_ON_FAULT,
};

static enum memory_lock lock_of(const struct process_memory *memory, uint64_t start)
{
    if (!status_number(memory->pid, "VmLck", 10))
        return LOCK_NONE;

    FILE *file = fdopen(process_open(memory->pid, "smaps", O_RDONLY), "r");
    enum memory_lock lock = LOCK_NONE;
    AUTO_FREE char *line = NULL;
    uint64_t low = 0, high = 0, first, last;

    for (size_t capacity = 0; file && low <= start && getline(&line, &capacity, file) > 0;) {
        if (sscanf(line, "%" SCNx64 "-%" SCNx64, &first, &last) == 2) {
            low = first;
            high = last;
        } else if (start < high && strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " lo")) {
            lock = strstr(line, " lf") ? LOCK_ON_FAULT : LOCK_WHOLE;
        }
    }
    if (file)
        fclose(file);
    return lock;
}

static bool set_lock(struct borrower *borrower, const struct mapped_file *region,
                     enum memory_lock lock, struct error *error)
{
    return !lock || borrower_call(borrower,
                                  SYSTEM_CALL(mlock2, region->start, region->size,
                                              lock == LOCK_ON_FAULT ? MLOCK_ONFAULT : 0),
                                  NULL, error);
}

/* Cloning would unlock the whole original. Locking it first shows that it can be locked again. */
static bool clone_page(struct borrower *borrower, const struct mapped_file *region, uint64_t page,
                       uint64_t *place, struct error *error)
{
    enum memory_lock lock = lock_of(&borrower->memory, region->start);
    uint64_t flags = MREMAP_MAYMOVE | MREMAP_DONTUNMAP | (*place ? MREMAP_FIXED : 0);
    struct error ignored;

    if (lock &&
        !(set_lock(borrower, region, lock, error) &&
          borrower_call(borrower, SYSTEM_CALL(munlock, region->start, region->size), NULL, error)))
        return false;

    bool is_cloned = borrower_call(
        borrower, SYSTEM_CALL(mremap, page, page_size(), page_size(), flags, *place), place, error);
    return set_lock(borrower, region, lock, is_cloned ? error : &ignored) && is_cloned;
}

static uint64_t first_unchanged_page(const struct process_memory *memory,
                                     const struct mapped_file *region)
{
    page_flags own = {0};
    size_t first = 0;

    process_memory_own_pages(memory, region->start, region->size / page_size(), &own);
    while (first < own.count && own.items[first])
        first++;

    uint64_t page = first < own.count ? region->start + first * page_size() : 0;
    vector_deinit(&own);
    return page;
}

uint64_t text_swap_find_seed(const struct process_memory *memory, const struct mapped_file *region)
{
    const struct mapped_file *before = region > memory->maps.mappings.items ? region - 1 : region;
    uint64_t page = first_unchanged_page(memory, region);
    bool is_header = before->inode == region->inode && before->device == region->device &&
                     before->offset < region->offset && strcmp(before->access, "r--p") == 0;

    return page != region->start && is_header ? first_unchanged_page(memory, before) ?: page : page;
}

bool text_swap_reaches(const struct text_swap *swap, const struct code_edit *edit)
{
    const struct process_memory *memory = &swap->borrower->memory;
    const struct mapped_file *region = process_memory_region_at(memory, edit->address);

    return region_is_plain_code(region) && arena_serves(swap->arena, memory, region) &&
           edit->address + edit->size <= region->start + region->size &&
           edit->site - region->start < region->size &&
           edit->address - region->start + region->offset >=
               process_memory_region_at(memory, arena_seed(swap->arena))->offset;
}

/* A page with bytes that are neither the file's nor ours, as a debugger's or a probe's. */
struct foreign_page {
    uint64_t address;
    uint8_t bytes[MAX_PAGE_SIZE];
};

/* The change of one mapping. */
struct change {
    struct text_swap *swap;
    struct mapped_file region; /* with no path */
    struct range part;         /* of it that the seed serves */
    uint64_t copy;             /* of that part */
    page_flags own;            /* for its pages */
    VECTOR(struct foreign_page) foreign;
};

/* The copy begins at the seed's place in the file, which may be that of an earlier mapping. */
static bool map_copy(struct change *change, struct error *error)
{
    struct borrower *borrower = change->swap->borrower;
    struct arena *arena = change->swap->arena;
    const struct mapped_file *seed = process_memory_region_at(&borrower->memory, arena_seed(arena));
    const struct mapped_file *region = &change->region;
    uint64_t size = region->offset + region->size - seed->offset, start = 0;
    uint64_t skipped = seed->offset > region->offset ? seed->offset - region->offset : 0;
    bool is_code = region_is_plain_code(seed);

    change->part = (struct range){region->start + skipped, region->start + region->size, 0};
    if (!arena_unmap_scratch(arena, borrower, error) ||
        !clone_page(borrower, seed, seed->start, &start, error))
        return false;
    arena->scratch = (struct range){start, start + page_size(), 0};
    if (!borrower_call(borrower, SYSTEM_CALL(mremap, start, page_size(), size, MREMAP_MAYMOVE),
                       &start, error))
        return false;
    arena->scratch = (struct range){start, start + size, 0};
    change->copy = arena->scratch.end - (change->part.end - change->part.start);
    return arena_store(arena, &borrower->memory, error) &&
           (is_code ||
            borrower_call(borrower, SYSTEM_CALL(mprotect, start, size, PROT_READ | PROT_EXEC), NULL,
                          error));
}

static void overlay(uint8_t page[MAX_PAGE_SIZE], uint64_t address, const struct code_edit *edit)
{
    for (size_t i = 0; i < edit->size; i++) {
        if (edit->address + i - address < page_size())
            page[edit->address + i - address] = edit->patched[i];
    }
}

static bool fill_page(struct change *change, uint64_t address, const struct code_edit *first,
                      const struct code_edit *end, struct error *error)
{
    const struct process_memory *memory = &change->swap->borrower->memory;
    uint64_t offset = address - change->part.start;
    bool is_own = change->own.items[offset / page_size()];
    struct foreign_page current = {.address = address};
    uint8_t in_file[MAX_PAGE_SIZE], wanted[MAX_PAGE_SIZE];

    if (!is_own && first == end)
        return true;
    if (!process_memory_read(memory, change->copy + offset, in_file, page_size()) ||
        (is_own && !process_memory_read(memory, address, current.bytes, page_size())))
        return fail(error, "cannot read its code: %m");
    memcpy(wanted, is_own ? current.bytes : in_file, page_size());
    for (const struct code_edit *edit = first; edit < end; edit++)
        overlay(wanted, address, edit);
    if (memcmp(wanted, in_file, page_size()) == 0)
        return true;
    if (is_own)
        vector_push(&change->foreign, current);
    return process_memory_write(memory, change->copy + offset, wanted, page_size(), error);
}

static bool fill_copy(struct change *change, const struct code_edit *first,
                      const struct code_edit *end, struct error *error)
{
    struct borrower *borrower = change->swap->borrower;
    struct range part = change->part;

    if (!process_memory_own_pages(&borrower->memory, part.start,
                                  (part.end - part.start) / page_size(), &change->own))
        return fail(error, "cannot tell which of its pages are changed: %m");
    for (uint64_t address = part.start; address < part.end; address += page_size()) {
        const struct code_edit *last;

        while (first < end && first->address + first->size <= address)
            first++;
        for (last = first; last < end && last->address < address + page_size();)
            last++;
        if (!fill_page(change, address, first, last, error))
            return false;
        borrower_yield(borrower);
    }
    return true;
}

static bool has_same_bytes(const struct change *change)
{
    struct borrower *borrower = change->swap->borrower;
    uint8_t bytes[MAX_PAGE_SIZE];
    page_flags own = {0};
    bool is_same =
        process_memory_own_pages(&borrower->memory, change->part.start, change->own.count, &own) &&
        memcmp(own.items, change->own.items, own.count) == 0;

    vector_deinit(&own);
    vector_each (page, &change->foreign) {
        is_same = is_same &&
                  process_memory_read(&borrower->memory, page->address, bytes, page_size()) &&
                  memcmp(bytes, page->bytes, page_size()) == 0;
        borrower_yield(borrower);
    }
    return is_same;
}

static bool is_in_place(const struct text_swap *swap, const struct mapped_file *before)
{
    const struct mapped_file *now =
        process_memory_region_at(&swap->borrower->memory, before->start);

    return now && strcmp(now->access, before->access) == 0 && now->start == before->start &&
           now->size == before->size && now->offset == before->offset &&
           now->inode == before->inode && now->device == before->device;
}

bool loader_is_busy(const struct loader_guard *guard, const struct process_memory *memory)
{
    int state = 0;

    if (guard->state)
        process_memory_read(memory, guard->state, &state, sizeof(state));
    return state;
}

/* Afterwards a thread is held, and one that sets out to unload a library waits at the gate. */
static bool await_loader(const struct text_swap *swap, struct error *error)
{
    uint64_t deadline = monotonic_now() + LOADER_PATIENCE;

    while (borrower_hold(swap->borrower, error)) {
        if (swap->guard.gates)
            counters_set_gates(swap->guard.gates, GATES_IN_USE);
        if (!loader_is_busy(&swap->guard, &swap->borrower->memory))
            return true;
        counters_set_gates(swap->guard.gates, GATES_OFF);
        borrower_release(swap->borrower);
        if (monotonic_now() > deadline)
            return fail(error, "it does not finish loading a library");
        sleep_for(LOADER_NAP);
    }
    return false;
}

static void rest_gates(const struct text_swap *swap)
{
    if (swap->guard.gates)
        counters_set_gates(swap->guard.gates, swap->guard.at_rest);
}

bool text_swap_plant_seed(const struct text_swap *swap, const struct mapped_file *region,
                          uint64_t page, struct error *error)
{
    struct process_memory *memory = &swap->borrower->memory;
    uint64_t place = arena_seed(swap->arena);
    bool is_planted = await_loader(swap, error) && process_memory_look(memory, error) &&
                      (is_in_place(swap, region) || fail(error, "its code changed meanwhile")) &&
                      clone_page(swap->borrower, region, page, &place, error);

    rest_gates(swap);
    return is_planted && process_memory_look(memory, error);
}

static bool commit(struct change *change, struct error *error)
{
    struct text_swap *swap = change->swap;
    struct borrower *borrower = swap->borrower;
    enum memory_lock lock = lock_of(&borrower->memory, change->region.start);
    uint64_t size = change->part.end - change->part.start;
    bool is_same = has_same_bytes(change);

    borrower_yield(borrower);
    if (!await_loader(swap, error) || !process_memory_look(&borrower->memory, error) ||
        !set_lock(borrower, &change->region, is_in_place(swap, &change->region) ? lock : LOCK_NONE,
                  error))
        return false;
    if (!is_same || !is_in_place(swap, &change->region))
        return fail(error, "its code changed meanwhile");

    bool is_swapped = (!swap->admit || swap->admit(swap, error)) &&
                      borrower_call(borrower,
                                    SYSTEM_CALL(mremap, change->copy, size, size,
                                                MREMAP_MAYMOVE | MREMAP_FIXED, change->part.start),
                                    NULL, error);
    if (swap->conclude)
        swap->conclude(swap);
    if (!is_swapped)
        return false;
    swap->arena->scratch.end = change->copy;
    return set_lock(borrower, &change->region, lock, error);
}

static void drop_scratch(const struct text_swap *swap)
{
    struct range scratch = swap->arena->scratch;
    struct error ignored;

    if (scratch.end > scratch.start &&
        !borrower_call(swap->borrower,
                       SYSTEM_CALL(munmap, scratch.start, scratch.end - scratch.start), NULL,
                       &ignored))
        return;
    swap->arena->scratch = (struct range){0};
    arena_store(swap->arena, &swap->borrower->memory, &ignored);
}

static bool change_region(struct text_swap *swap, const struct mapped_file *region,
                          const struct code_edit *first, const struct code_edit *end,
                          struct error *error)
{
    struct change change = {swap, .region = *region};

    change.region.path = "";

    bool is_done =
        map_copy(&change, error) && fill_copy(&change, first, end, error) && commit(&change, error);
    rest_gates(swap);
    drop_scratch(swap);
    vector_deinit(&change.own);
    vector_deinit(&change.foreign);
    return is_done;
}

bool text_swap_apply(struct text_swap *swap, const edit_list *edits, struct error *error)
{
    for (size_t first = 0, end = 0; first < edits->count; first = end) {
        const struct mapped_file *region =
            process_memory_region_at(&swap->borrower->memory, edits->items[first].address);

        if (!text_swap_reaches(swap, &edits->items[first]))
            return fail(error, "its code is no longer in place");
        while (end < edits->count && edits->items[end].address < region->start + region->size)
            end++;
        if (!change_region(swap, region, edits->items + first, edits->items + end, error))
            return false;
    }
    return true;
}

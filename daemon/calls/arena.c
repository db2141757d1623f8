#include "daemon/calls/arena.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#define NO_FILE UINT64_MAX

struct arena *arena_create(struct object *object, uint64_t bias)
{
    struct arena *arena = allocate(1, sizeof(*arena));

    code_retain(&object->code);
    arena->object = object;
    arena->bias = bias;
    return arena;
}

void arena_destroy(struct arena *arena)
{
    counters_close(&arena->counters);
    stubs_deinit(&arena->stubs);
    vector_deinit(&arena->footprint.patches);
    vector_deinit(&arena->candidates);
    code_release(&arena->object->code);
    free(arena->refusals);
    free(arena);
}

static void include(struct range *range, uint64_t address)
{
    range->start = address < range->start ? address : range->start;
    range->end = address > range->end ? address : range->end;
}

/* All that the stubs must reach. */
static struct range find_span(const struct arena *arena)
{
    struct range span = {.start = UINT64_MAX};

    vector_each (candidate, &arena->candidates) {
        const struct site *site = &(*candidate)->site;

        include(&span, arena->bias + site->address);
        for (int i = 0; i < site->count; i++) {
            if (site->instructions[i].target)
                include(&span, arena->bias + site->instructions[i].target);
        }
    }
    return span;
}

/* Executable from the start, as a process may be forbidden to make memory so later. */
static bool map_private(struct arena *arena, struct injector *injector, struct image *image,
                        struct error *error)
{
    struct footprint_trailer *trailer = &arena->footprint.trailer;
    uint64_t size = trailer->code_size + trailer->private_size;
    uint64_t place = image_find_room(&image->maps, find_span(arena), size);
    uint64_t flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

    if (!place)
        return fail(error, "there is no room within a jump's reach of %s",
                    arena->object->file.path);
    if (!inject(injector,
                SYSTEM_CALL(mmap, place, size, PROT_READ | PROT_EXEC, flags | MAP_FIXED_NOREPLACE,
                            NO_FILE),
                NULL, error))
        return false;
    trailer->code = place;
    image_add_region(image, place, size);
    place += trailer->code_size;
    return inject(injector,
                  SYSTEM_CALL(mmap, place, trailer->private_size, PROT_READ | PROT_WRITE,
                              flags | MAP_FIXED, NO_FILE),
                  NULL, error) &&
           inject(injector, SYSTEM_CALL(madvise, place, trailer->private_size, MADV_WIPEONFORK),
                  NULL, error);
}

static bool map_shared(struct arena *arena, struct injector *injector, struct image *image,
                       struct error *error)
{
    struct footprint_trailer *trailer = &arena->footprint.trailer;
    struct error ignored;
    uint64_t fd;

    if (!inject(injector,
                SYSTEM_CALL(memfd_create, injector->name, MFD_CLOEXEC | MFD_ALLOW_SEALING), &fd,
                error))
        return false;

    bool ok =
        counters_open(&arena->counters, &arena->layout, injector->thread->tid, fd, error) &&
        inject(injector,
               SYSTEM_CALL(mmap, 0, trailer->shared_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd),
               &trailer->shared_memory, error);
    if (ok)
        image_add_region(image, trailer->shared_memory, trailer->shared_size);
    trailer->shared_inode = arena->counters.inode;
    return inject(injector, SYSTEM_CALL(close, fd), NULL, ok ? error : &ignored) && ok;
}

static bool fill(struct arena *arena, const struct image *image, struct error *error)
{
    const struct footprint_trailer *trailer = &arena->footprint.trailer;
    struct places places = {arena->bias, trailer->code, trailer->code + trailer->code_size,
                            trailer->shared_memory};
    AUTO_FREE struct slot *slots = allocate(1, arena->layout.scratch_offset);

    stubs_write(&arena->stubs, arena->candidates.items, &arena->layout, places);
    layout_fill_slots(&arena->layout, places.private_memory, places.shared_memory, slots);
    if (!image_write(image, places.private_memory, slots, arena->layout.scratch_offset) ||
        !image_write(image, places.code, arena->stubs.code.items, arena->stubs.code.count))
        return fail(error, "cannot write to its memory: %m");
    return footprint_store(&arena->footprint, image, error);
}

bool arena_build(struct arena *arena, struct injector *injector, struct image *image,
                 const struct conditions *conditions, struct error *error)
{
    struct footprint_trailer *trailer = &arena->footprint.trailer;
    size_t count = arena->candidates.count;
    struct error ignored;

    arena->layout = layout_plan(count, conditions->callers, conditions->counter_budget);
    stubs_write(&arena->stubs, arena->candidates.items, &arena->layout, (struct places){0});
    trailer->code_size =
        round_up(arena->stubs.code.count + footprint_stored_size(count), CODE_PAGE_SIZE);
    trailer->private_size = arena->layout.private_size;
    trailer->shared_size = arena->layout.shared_size;
    if (map_private(arena, injector, image, error) && map_shared(arena, injector, image, error) &&
        fill(arena, image, error))
        return true;
    if (trailer->code)
        footprint_unmap(&arena->footprint, injector, &ignored);
    return false;
}

/* Reads the target a page at a time, for sites in ascending order. */
struct window {
    uint64_t address;
    ssize_t size;
    uint8_t bytes[CODE_PAGE_SIZE + MAX_DISPLACED];
};

static bool is_as_in_file(const struct image *image, struct window *window, uint64_t address,
                          const struct site *site)
{
    ssize_t offset = address % CODE_PAGE_SIZE;
    ssize_t size = site->size > JUMP_SIZE ? site->size : JUMP_SIZE;

    if (window->address != address - offset) {
        window->address = address - offset;
        window->size = pread(image->memory, window->bytes, sizeof(window->bytes), window->address);
    }
    return offset + size <= window->size && memcmp(window->bytes + offset, site->bytes, size) == 0;
}

static bool is_objects_code(const struct arena *arena, const struct image *image, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&image->space, address);

    return mapping && mapping->object == arena->object && mapping->bias == arena->bias &&
           region_is_plain_code(image_region_at(image, address));
}

/* Returns false if some thread stands in the middle of an instruction, or cannot be moved. */
static bool move_threads(const struct arena *arena, size_t number, struct halt *halt)
{
    const struct site *site = &arena->candidates.items[number]->site;
    struct error ignored;

    vector_each (thread, &halt->threads) {
        uint64_t pc = THREAD_PC(thread->registers);

        if (pc - (arena->bias + site->address + 1) >= JUMP_SIZE - 1)
            continue;
        if (!site_has_boundary(site, pc - arena->bias))
            return false;
        THREAD_PC(thread->registers) = stubs_moved_address(&arena->stubs, number, pc);
        if (!halt_store_registers(thread, &ignored))
            return false;
    }
    return true;
}

bool arena_connect(struct arena *arena, struct halt *halt, const struct image *image,
                   const struct resumptions *resumptions, const struct conditions *conditions,
                   struct error *error)
{
    struct window window = {0};

    arena->refusals = allocate(arena->candidates.count, sizeof(*arena->refusals));
    for (size_t i = 0; i < arena->candidates.count; i++) {
        const struct site *site = &arena->candidates.items[i]->site;
        struct patch patch = {.address = arena->bias + site->address};

        if (!is_objects_code(arena, image, patch.address))
            arena->refusals[i] = "its code is writable, shared or not in place";
        else if (!is_as_in_file(image, &window, patch.address, site))
            arena->refusals[i] = "a probe, a breakpoint or the program has changed its first bytes";
        else if (conditions->shadow_stack && site_displaces_call(site))
            arena->refusals[i] = "starts with a call, which a shadow stack does not let us move";
        else if (resumptions_within(resumptions, patch.address + 1, patch.address + JUMP_SIZE))
            arena->refusals[i] = "a signal handler may return into its first bytes";
        else if (!resumptions->has_all_stacks && site->count > 1)
            arena->refusals[i] =
                "the stacks are too large to rule out a return into its first bytes";
        else if (!move_threads(arena, i, halt))
            arena->refusals[i] = "a thread was within its first bytes";
        if (arena->refusals[i])
            continue;
        memcpy(patch.original, site->bytes, JUMP_SIZE);
        stubs_jump(&arena->stubs, i, site, patch.jump);
        vector_push(&arena->footprint.patches, patch);
        arena->footprint.trailer.inode = image_region_at(image, patch.address)->inode;
        arena->has_gate |= arena->candidates.items[i]->gate != GATE_NONE;
    }
    return footprint_store(&arena->footprint, image, error) &&
           footprint_write_jumps(&arena->footprint, image, error);
}

bool arena_is_connected(const struct arena *arena, const struct image *image)
{
    vector_each (patch, &arena->footprint.patches) {
        uint8_t bytes[JUMP_SIZE];

        if (!is_objects_code(arena, image, patch->address))
            continue;
        if (image_read(image, patch->address, bytes, JUMP_SIZE) &&
            memcmp(bytes, patch->jump, JUMP_SIZE) == 0)
            return true;
    }
    return !arena->footprint.patches.count;
}

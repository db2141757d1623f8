#include "daemon/inject/patch/arena.h"

#include <errno.h>
#include <sys/mman.h>

#define MAGIC "kiri-calls/5"
#define NO_FILE UINT64_MAX

enum {
    MAX_PLACEMENTS = 10
};

static uint64_t size_of(struct range part)
{
    return part.end - part.start;
}

static bool is_in_one_piece(const struct arena *arena)
{
    return arena->private_page == arena_first_part(arena).end;
}

static bool map(struct borrower *borrower, struct range part, uint64_t access, uint64_t placing,
                struct error *error)
{
    return borrower_call(borrower,
                         SYSTEM_CALL(mmap, part.start, size_of(part), access,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placing,
                                     NO_FILE),
                         NULL, error);
}

static bool unmap(struct borrower *borrower, struct range part, struct error *error)
{
    return borrower_call(borrower, SYSTEM_CALL(munmap, part.start, size_of(part)), NULL, error);
}

static struct range piece_with_code(const struct arena *arena)
{
    struct range piece = arena_first_part(arena);

    if (is_in_one_piece(arena))
        piece.end = arena_second_part(arena).end;
    return piece;
}

/* Executable from the start, as a process may be forbidden to make memory so later. */
static bool map_at_code(const struct arena *arena, struct borrower *borrower, struct error *error)
{
    struct range own = {arena_private_page(arena), arena_counters(arena), 0};
    struct error ignored;

    if (!map(borrower, piece_with_code(arena), PROT_READ | PROT_EXEC, MAP_FIXED_NOREPLACE, error))
        return false;
    if (!is_in_one_piece(arena) &&
        !map(borrower, arena_second_part(arena), PROT_NONE, MAP_FIXED_NOREPLACE, error)) {
        unmap(borrower, piece_with_code(arena), &ignored);
        return false;
    }
    if (map(borrower, own, PROT_READ | PROT_WRITE, MAP_FIXED, error) &&
        borrower_call(borrower, SYSTEM_CALL(madvise, own.start, size_of(own), MADV_WIPEONFORK),
                      NULL, error))
        return true;
    arena_unmap(arena, borrower, &ignored);
    return false;
}

static bool choose_places(struct arena *arena, struct range near,
                          const struct process_memory *memory)
{
    uint64_t first = size_of(arena_first_part(arena)), second = size_of(arena_second_part(arena));
    struct room_request request = {near, JUMP_REACH, .size = first + second};

    arena->code = process_memory_find_room(memory, request);
    arena->private_page = arena->code + first;
    if (arena->code)
        return true;
    request.size = first;
    arena->code = process_memory_find_room(memory, request);
    arena->private_page = process_memory_find_room(
        memory, (struct room_request){arena_first_part(arena), DATA_REACH, second,
                                      .taken = arena_first_part(arena)});
    return arena->code && arena->private_page;
}

bool arena_fits(struct arena arena, struct range near, const struct process_memory *memory)
{
    return choose_places(&arena, near, memory);
}

/* The process's own threads may take the room first. */
bool arena_place(struct arena *arena, struct range near, struct borrower *borrower,
                 struct error *error)
{
    for (int i = 0; i < MAX_PLACEMENTS; i++) {
        if (!borrower_hold(borrower, error) || !process_memory_look(&borrower->memory, error))
            return false;
        if (!choose_places(arena, near, &borrower->memory))
            return fail(error, "there is no room within a jump's reach of its code");
        if (map_at_code(arena, borrower, error))
            return true;
        if (error->number != EEXIST)
            break;
    }
    return false;
}

static bool has_scratch(const struct arena *arena, const struct process_memory *memory)
{
    const struct mapped_file *region = process_memory_region_at(memory, arena->scratch.start);

    return arena_serves(arena, memory, region) && region->start == arena->scratch.start &&
           region->size == arena->scratch.end - arena->scratch.start;
}

bool arena_unmap_scratch(const struct arena *arena, struct borrower *borrower, struct error *error)
{
    return !has_scratch(arena, &borrower->memory) || unmap(borrower, arena->scratch, error);
}

bool arena_unmap(const struct arena *arena, struct borrower *borrower, struct error *error)
{
    return arena_unmap_scratch(arena, borrower, error) &&
           unmap(borrower, piece_with_code(arena), error) &&
           (is_in_one_piece(arena) || unmap(borrower, arena_second_part(arena), error));
}

bool arena_awaits_return(const struct arena *arena, const struct process_memory *memory)
{
    struct hook_lane lanes[1 << HOOK_LANE_BITS];
    uint64_t inside = 0;

    if (!arena->hooks_size)
        return false;
    if (!process_memory_read(memory, arena_hooks(arena), lanes, sizeof(lanes)))
        return true;
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        inside |= lanes[i].inside;
    return inside;
}

bool arena_store(struct arena *arena, const struct process_memory *memory, struct error *error)
{
    memcpy(arena->magic, MAGIC, sizeof(MAGIC));
    return process_memory_write(memory, arena_seed(arena) - sizeof(*arena), arena, sizeof(*arena),
                                error);
}

static bool load(struct arena *arena, const struct process_memory *memory,
                 const struct mapped_file *code, const struct mapped_file *seed)
{
    return !code->inode && region_is_plain_code(code) && seed->inode &&
           seed->start == code->start + code->size && seed->size == page_size() &&
           process_memory_read(memory, seed->start - sizeof(*arena), arena, sizeof(*arena)) &&
           memcmp(arena->magic, MAGIC, sizeof(MAGIC)) == 0 && arena_seed(arena) == seed->start &&
           arena->code_size <= code->size && arena->witness.size <= MAX_EDIT_SIZE &&
           arena->edit_count < arena->code_size / sizeof(struct code_edit);
}

void arenas_find(const struct process_memory *memory, arena_list *found)
{
    const struct mapped_file *regions = memory->maps.mappings.items;
    struct arena arena;

    for (size_t i = 1; i < memory->maps.mappings.count; i++) {
        if (load(&arena, memory, &regions[i - 1], &regions[i]))
            vector_push(found, arena);
    }
}

bool arena_serves(const struct arena *arena, const struct process_memory *memory,
                  const struct mapped_file *region)
{
    const struct mapped_file *seed = process_memory_region_at(memory, arena_seed(arena));

    return seed && region && seed->inode && region->inode == seed->inode &&
           region->device == seed->device;
}

/* A program may have moved its code to other memory, and a debugger may own the first byte. */
enum arena_link arena_link(const struct arena *arena, const struct process_memory *memory)
{
    const struct code_edit *witness = &arena->witness;
    uint8_t bytes[MAX_EDIT_SIZE];

    if (arena->pool_owner == memory->pid)
        return ARENA_CONNECTED;
    if (!witness->size)
        return ARENA_IDLE;
    if (process_memory_read(memory, witness->address, bytes, witness->size) &&
        memcmp(bytes + 1, witness->patched + 1, witness->size - 1) == 0 &&
        memcmp(bytes, witness->original, witness->size) != 0)
        return ARENA_CONNECTED;
    return arena_serves(arena, memory, process_memory_region_at(memory, witness->address))
               ? ARENA_IDLE
               : ARENA_ORPHANED;
}

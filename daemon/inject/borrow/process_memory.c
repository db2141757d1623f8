#include "daemon/inject/borrow/process_memory.h"

#include <fcntl.h>

#include "lib/base/units.h"
#include "machine/patch.h"

#define LOWEST_ROOM MIB /* a null pointer with an offset must still fault */
#define HEAP_GROWTH (1024 * MIB)
#define STACK_GROWTH (1024 * MIB)

/* In /proc/PID/pagemap. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61)

bool process_memory_open(struct process_memory *memory, pid_t pid, struct error *error)
{
    process_memory_close(memory);
    memory->pid = pid;
    memory->fd = process_open(pid, "mem", O_RDWR);
    if (memory->fd < 0)
        return fail(error, "cannot open its memory: %m; run as root");
    return process_memory_look(memory, error);
}

void process_memory_close(struct process_memory *memory)
{
    close_variable(&memory->fd);
    maps_deinit(&memory->maps);
    *memory = PROCESS_MEMORY_CLOSED;
}

bool process_memory_look(struct process_memory *memory, struct error *error)
{
    maps_deinit(&memory->maps);
    if (!maps_read_all(&memory->maps, memory->pid))
        return fail(error, "cannot read its mappings: %m");
    return process_memory_is_current(memory) || fail(error, "it has ended or called exec");
}

/* An address that is not mapped gives an error; memory that is gone gives the end of the file. */
bool process_memory_is_current(const struct process_memory *memory)
{
    char byte;

    return memory->fd >= 0 && pread(memory->fd, &byte, 1, 0) != 0;
}

bool process_memory_read(const struct process_memory *memory, uint64_t address, void *bytes,
                         size_t size)
{
    return pread(memory->fd, bytes, size, address) == (ssize_t)size;
}

bool process_memory_write(const struct process_memory *memory, uint64_t address, const void *bytes,
                          size_t size, struct error *error)
{
    return pwrite(memory->fd, bytes, size, address) == (ssize_t)size ||
           fail(error, "cannot write to its memory: %m");
}

bool process_memory_own_pages(const struct process_memory *memory, uint64_t start, size_t count,
                              page_flags *own)
{
    AUTO_CLOSE int pagemap = process_open(memory->pid, "pagemap", O_RDONLY);
    AUTO_FREE uint64_t *entries = allocate(count + 1, sizeof(*entries));
    ssize_t size = count * sizeof(*entries);

    if (pread(pagemap, entries, size, start / CODE_PAGE_SIZE * sizeof(*entries)) != size)
        return false;
    vector_resize(own, count);
    for (size_t i = 0; i < count; i++)
        own->items[i] =
            (entries[i] & (PAGE_PRESENT | PAGE_SWAPPED)) && !(entries[i] & PAGE_OF_FILE);
    return true;
}

const struct mapped_file *process_memory_region_at(const struct process_memory *memory,
                                                   uint64_t address)
{
    size_t count = count_up_to(&memory->maps.mappings, address);
    const struct mapped_file *region = count ? &memory->maps.mappings.items[count - 1] : NULL;

    return region && address - region->start < region->size ? region : NULL;
}

static uint64_t less(uint64_t number, uint64_t amount)
{
    return number > amount ? number - amount : 0;
}

/*
 * The nearest place below the code, or failing that the farthest above, since a program's heap
 * grows upwards from its end.
 */
uint64_t process_memory_find_room(const struct process_memory *memory, struct range near,
                                  uint64_t size)
{
    uint64_t lowest = less(near.end, JUMP_REACH), highest = near.start + JUMP_REACH;
    uint64_t below = 0, above = 0, gap_start = LOWEST_ROOM;
    bool after_heap = false;

    vector_each (region, &memory->maps.mappings) {
        uint64_t gap_end = region->start;

        if (strcmp(region->path, "[stack]") == 0)
            gap_end = less(gap_end, STACK_GROWTH);

        uint64_t place = less(gap_end < highest ? gap_end : highest, size) & -CODE_PAGE_SIZE;
        if (place >= gap_start + (after_heap ? HEAP_GROWTH : 0) && place >= lowest)
            *(place < near.start ? &below : &above) = place;
        if (strcmp(region->path, "[stack]") == 0)
            break;
        if (region->start + region->size > gap_start)
            gap_start = region->start + region->size;
        after_heap = strcmp(region->path, "[heap]") == 0;
    }
    return below ? below : above;
}

uint64_t status_number(pid_t tid, const char *field, int base)
{
    AUTO_FREE char *text = process_status(tid, field);

    return text ? strtoull(text, NULL, base) : 0;
}

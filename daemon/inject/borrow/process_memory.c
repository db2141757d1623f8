#include "daemon/inject/borrow/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "lib/base/units.h"

#define LOWEST_ROOM MIB /* a null pointer with an offset must still fault */
#define HEAP_GROWTH (1024 * MIB)
#define STACK_GROWTH (256 * MIB)

enum {
    STAT_HEAP_START = 47
};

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
        return fail(error, "cannot open its memory: %m%s",
                    errno == EACCES || errno == EPERM ? "; run as root" : "");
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

    if (pread(pagemap, entries, size, start / page_size() * sizeof(*entries)) != size)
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

/* What the heap has, or may come to need. It has no mapping until it is first used. */
static struct range heap_of(const struct process_memory *memory)
{
    struct range heap = {.start = process_stat_number(memory->pid, STAT_HEAP_START)};

    heap.end = heap.start;
    vector_each (region, &memory->maps.mappings) {
        if (strcmp(region->path, "[heap]") == 0)
            heap.end = region->start + region->size;
    }
    heap.end += HEAP_GROWTH;
    return heap;
}

/* The same of the main stack, which cannot grow past the mapping below it, and all above. */
static struct range stack_of(const struct process_memory *memory)
{
    uint64_t last_end = 0;

    vector_each (region, &memory->maps.mappings) {
        if (strcmp(region->path, "[stack]") == 0)
            return (struct range){MAX(less(region->start, STACK_GROWTH), last_end), UINT64_MAX, 0};
        last_end = region->start + region->size;
    }
    return (struct range){0};
}

/* The nearest place below the code, or failing that the nearest above. */
uint64_t process_memory_find_room(const struct process_memory *memory, struct room_request request)
{
    uint64_t lowest = MAX(less(request.near.end, request.reach), LOWEST_ROOM);
    uint64_t highest = request.near.start + request.reach, below = 0, above = 0;
    range_list used = {0};

    vector_push(&used, heap_of(memory));
    vector_push(&used, request.taken);
    vector_push(&used, stack_of(memory));
    vector_each (region, &memory->maps.mappings)
        vector_push(&used, (struct range){region->start, region->start + region->size, 0});
    vector_sort(&used, compare_by_start);
    vector_each (next, &used) {
        uint64_t first = roundup(lowest, page_size());
        uint64_t last = less(MIN(next->start, highest), request.size) & -page_size();

        if (first && first <= last && last < request.near.start)
            below = last;
        else if (first && first <= last)
            above = above ?: first;
        lowest = MAX(lowest, next->end);
    }
    vector_deinit(&used);
    return below ?: above;
}

uint64_t status_number(pid_t tid, const char *field, int base)
{
    AUTO_FREE char *text = process_status(tid, field);

    return text ? strtoull(text, NULL, base) : 0;
}

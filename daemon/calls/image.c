#include "daemon/calls/image.h"

#include <fcntl.h>

#include "daemon/calls/site.h"
#include "lib/base/clock.h"

#define REACH (2000 * MIB)
#define LOWEST_ROOM MIB /* a null pointer with an offset must still fault */
#define HEAP_GROWTH (1024 * MIB)
#define STACK_GROWTH (1024 * MIB)

bool image_open(struct image *image, const struct process *process, struct object_store *objects,
                struct error *error)
{
    *image = (struct image){process->pid, .memory = process_open(process->pid, "mem", O_RDWR)};
    if (image->memory < 0 || !maps_read_all(&image->maps, process->pid))
        return fail(error, "cannot open its memory: %m; run as root");

    vector_each (region, &image->maps.mappings) {
        if (region->access[2] != 'x' || (!region->inode && strcmp(region->path, "[vdso]") != 0))
            continue;

        struct object *object = object_store_get(objects, process, region);
        uint64_t bias = object_bias(object, region->start, region->size, region->offset);
        address_space_insert(
            &image->space,
            (struct mapping){region->start, region->start + region->size, bias, object});
        code_release(&object->code);
    }
    return true;
}

void image_close(struct image *image)
{
    close_variable(&image->memory);
    image->memory = -1;
    maps_deinit(&image->maps);
    address_space_deinit(&image->space);
}

/* An address that is not mapped gives an error; memory that is gone gives the end of the file. */
bool image_is_current(const struct image *image)
{
    char byte;

    return image->memory >= 0 && pread(image->memory, &byte, 1, 0) != 0;
}

bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size)
{
    return pread(image->memory, bytes, size, address) == (ssize_t)size;
}

bool image_write(const struct image *image, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(image->memory, bytes, size, address) == (ssize_t)size;
}

const struct mapped_file *image_region_at(const struct image *image, uint64_t address)
{
    size_t count = count_up_to(&image->maps.mappings, address);
    const struct mapped_file *region = count ? &image->maps.mappings.items[count - 1] : NULL;

    return region && address - region->start < region->size ? region : NULL;
}

bool region_is_plain_code(const struct mapped_file *region)
{
    return region && strcmp(region->access + 1, "-xp") == 0;
}

static uint64_t less(uint64_t number, uint64_t amount)
{
    return number > amount ? number - amount : 0;
}

/*
 * The nearest place below the code, or failing that the farthest above, since a program's heap
 * grows upwards from its end.
 */
uint64_t image_find_room(const struct maps *maps, struct range near, uint64_t size)
{
    uint64_t lowest = less(near.end, REACH), highest = near.start + REACH;
    uint64_t below = 0, above = 0, gap_start = LOWEST_ROOM;
    bool after_heap = false;

    vector_each (region, &maps->mappings) {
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

void image_add_region(struct image *image, uint64_t start, uint64_t size)
{
    size_t index = count_up_to(&image->maps.mappings, start);

    vector_resize(&image->maps.mappings, image->maps.mappings.count + 1);

    struct mapped_file *region = &image->maps.mappings.items[index];
    memmove(region + 1, region, (image->maps.mappings.count - 1 - index) * sizeof(*region));
    *region = (struct mapped_file){.start = start, .size = size, .path = "", .access = "---p"};
}

uint64_t image_status_number(const struct image *image, const char *field, int base)
{
    AUTO_FREE char *text = process_status(image->pid, field);

    return text ? strtoull(text, NULL, base) : 0;
}

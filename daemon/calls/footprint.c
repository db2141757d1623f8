#include "daemon/calls/footprint.h"

#include <sys/syscall.h>

#include "daemon/calls/layout.h"

#define MAGIC "kiri-calls/1"

size_t footprint_stored_size(size_t patch_count)
{
    return patch_count * sizeof(struct patch) + sizeof(struct footprint_trailer);
}

static uint64_t code_end(const struct footprint_trailer *trailer)
{
    return trailer->code + trailer->code_size;
}

bool footprint_store(struct footprint *footprint, const struct image *image, struct error *error)
{
    struct footprint_trailer *trailer = &footprint->trailer;
    size_t count = footprint->patches.count;

    memcpy(trailer->magic, MAGIC, sizeof(MAGIC));
    trailer->patch_count = count;
    return (image_write(image, code_end(trailer) - footprint_stored_size(count),
                        footprint->patches.items, count * sizeof(struct patch)) &&
            image_write(image, code_end(trailer) - sizeof(*trailer), trailer, sizeof(*trailer))) ||
           fail(error, "cannot write to its memory: %m");
}

/* A forged one only makes the process change or unmap its own memory. */
static bool load(struct footprint *footprint, const struct image *image, uint64_t end)
{
    struct footprint_trailer *trailer = &footprint->trailer;

    if (!image_read(image, end - sizeof(*trailer), trailer, sizeof(*trailer)) ||
        memcmp(trailer->magic, MAGIC, sizeof(MAGIC)) != 0 || code_end(trailer) != end ||
        trailer->patch_count > MAX_STUBS)
        return false;
    vector_resize(&footprint->patches, trailer->patch_count);
    return image_read(image, end - footprint_stored_size(trailer->patch_count),
                      footprint->patches.items, trailer->patch_count * sizeof(struct patch));
}

void footprints_find(const struct image *image, footprint_list *found)
{
    size_t patches_left = 64 * MAX_STUBS;

    vector_each (region, &image->maps.mappings) {
        struct footprint footprint = {0};

        if (!region->inode && !*region->path && region_is_plain_code(region) &&
            load(&footprint, image, region->start + region->size) &&
            footprint.patches.count <= patches_left) {
            patches_left -= footprint.patches.count;
            vector_push(found, footprint);
        } else {
            vector_deinit(&footprint.patches);
        }
    }
}

void footprints_deinit(footprint_list *footprints)
{
    vector_each (footprint, footprints)
        vector_deinit(&footprint->patches);
    vector_deinit(footprints);
}

/* One write for each page, which a fatal signal cannot cut in two. */
static bool change_page(struct footprint *footprint, const struct image *image,
                        const struct patch *first, const struct patch *end, bool to_jumps)
{
    uint64_t address = first->address & -CODE_PAGE_SIZE;
    const struct mapped_file *region = image_region_at(image, address);
    size_t changed_start = CODE_PAGE_SIZE, changed_end = 0;
    uint8_t page[CODE_PAGE_SIZE];

    /* The library is gone, and another may have its place. */
    if (!region || region->inode != footprint->trailer.inode)
        return true;
    if (!image_read(image, address, page, sizeof(page)))
        return false;
    for (const struct patch *patch = first; patch < end; patch++) {
        const uint8_t *old = to_jumps ? patch->original : patch->jump;
        const uint8_t *new = to_jumps ? patch->jump : patch->original;
        size_t offset = patch->address - address;

        if (offset + JUMP_SIZE > sizeof(page) || memcmp(page + offset, new, JUMP_SIZE) == 0)
            continue;
        if (memcmp(page + offset, old, JUMP_SIZE) != 0) {
            footprint->foreign_bytes = true;
            continue;
        }
        memcpy(page + offset, new, JUMP_SIZE);
        changed_start = offset < changed_start ? offset : changed_start;
        changed_end = offset + JUMP_SIZE;
    }
    return changed_end <= changed_start ||
           image_write(image, address + changed_start, page + changed_start,
                       changed_end - changed_start);
}

static bool change_pages(struct footprint *footprint, const struct image *image, bool to_jumps,
                         struct error *error)
{
    const struct patch *patches = footprint->patches.items;
    bool ok = true;

    for (size_t first = 0, end = 0; first < footprint->patches.count; first = end) {
        while (end < footprint->patches.count &&
               patches[end].address / CODE_PAGE_SIZE == patches[first].address / CODE_PAGE_SIZE)
            end++;
        if (!change_page(footprint, image, patches + first, patches + end, to_jumps))
            ok = fail(error, "cannot change its code: %m");
    }
    return ok;
}

bool footprint_write_jumps(struct footprint *footprint, const struct image *image,
                           struct error *error)
{
    return change_pages(footprint, image, true, error);
}

bool footprint_restore(struct footprint *footprint, const struct image *image, struct error *error)
{
    return change_pages(footprint, image, false, error);
}

bool footprint_holds_thread(const struct footprint *footprint, const struct halt *halt)
{
    vector_each (thread, &halt->threads) {
        if (THREAD_PC(thread->registers) - footprint->trailer.code < footprint->trailer.code_size)
            return true;
    }
    return false;
}

bool footprint_is_vacant(const struct footprint *footprint, const struct halt *halt,
                         const struct resumptions *resumptions)
{
    return !footprint->foreign_bytes && !footprint_holds_thread(footprint, halt) &&
           resumptions->complete &&
           !resumptions_within(resumptions, footprint->trailer.code, code_end(&footprint->trailer));
}

/* The trailer goes last, so that a daemon that dies between the two leaves the rest findable. */
bool footprint_unmap(const struct footprint *footprint, struct injector *injector,
                     struct error *error)
{
    const struct footprint_trailer *trailer = &footprint->trailer;
    const struct mapped_file *shared = image_region_at(injector->image, trailer->shared_memory);

    if (shared && shared->start == trailer->shared_memory && shared->size == trailer->shared_size &&
        shared->inode == trailer->shared_inode &&
        !inject(injector, SYSTEM_CALL(munmap, shared->start, shared->size), NULL, error))
        return false;
    return inject(injector,
                  SYSTEM_CALL(munmap, trailer->code, trailer->code_size + trailer->private_size),
                  NULL, error);
}

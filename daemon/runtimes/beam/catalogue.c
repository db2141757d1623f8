#include "daemon/runtimes/beam/catalogue.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/base/units.h"

enum {
    DESCRIPTOR_VERSION = 1,
    MAX_DESCRIPTOR_ACTION = 2,
    MAX_SEARCHED = 4 << 20,
    EMULATOR_RECORD_SIZE = 32,
    MAX_ODD_READINGS = 3,
    MAX_ENTRIES = 1 << 17,
    MAX_RECORD_SIZE = 64 << 20,
    MAX_READ_AT_ONCE = 256 << 20,
    MAX_PLACED = 512 << 20,
};

/* How long after it was last seen listed a module's addresses are still taken to be its own. */
#define GRACE (250 * MILLISECOND)

struct descriptor {
    uint32_t version, action;
    uint64_t changed_entry, first_entry;
};

struct list_entry {
    uint64_t next, previous, record, size;
};

typedef VECTOR(struct beam_module *) beam_modules;

void beam_catalogue_deinit(struct beam_catalogue *catalogue)
{
    jit_map_deinit(&catalogue->jit_map);
}

static bool read_exactly(const struct beam_catalogue *catalogue, uint64_t address, void *to,
                         size_t size)
{
    return memory_read_exactly(catalogue->memory, address, to, size);
}

static bool is_descriptor(const struct beam_catalogue *catalogue, struct descriptor descriptor)
{
    struct list_entry first;
    uint32_t kind;

    return descriptor.version == DESCRIPTOR_VERSION && descriptor.action &&
           descriptor.action <= MAX_DESCRIPTOR_ACTION &&
           read_exactly(catalogue, descriptor.first_entry, &first, sizeof(first)) &&
           !first.previous && first.size >= EMULATOR_RECORD_SIZE && first.size <= MAX_RECORD_SIZE &&
           read_exactly(catalogue, first.record, &kind, sizeof(kind)) && kind <= BEAM_RECORD_MODULE;
}

bool beam_catalogue_locate(struct beam_catalogue *catalogue, uint64_t start, uint64_t end)
{
    size_t size = end - start < MAX_SEARCHED ? end - start : MAX_SEARCHED;
    AUTO_FREE uint8_t *bytes = allocate(size + 1, 1);
    struct descriptor descriptor;

    size = memory_read(catalogue->memory, start, bytes, size);
    for (size_t at = 0; at + sizeof(descriptor) <= size; at += sizeof(uint64_t)) {
        memcpy(&descriptor, bytes + at, sizeof(descriptor));
        if (size == sizeof(descriptor) ? descriptor.first_entry != 0
                                       : is_descriptor(catalogue, descriptor)) {
            catalogue->descriptor = start + at;
            return true;
        }
    }
    return false;
}

static struct beam_module *module_at(const struct beam_catalogue *catalogue, uint64_t address,
                                     uint64_t time)
{
    const struct placement *placed = jit_map_find(&catalogue->jit_map, address, time);

    return placed ? CONTAINER_OF(placed->code, struct beam_module, code) : NULL;
}

/* The module that is held to be loaded now, if its record is this very one. */
static struct beam_module *loaded_twin(const struct beam_catalogue *catalogue, uint64_t base,
                                       const struct beam_listing *listing)
{
    struct beam_module *module = module_at(catalogue, base, UINT64_MAX);

    return module && module->listing.hash == listing->hash ? module : NULL;
}

/* Reads down to the first entry that is known. False if the list makes no sense. */
static bool read_new_modules(struct beam_catalogue *catalogue, uint64_t address,
                             beam_modules *modules)
{
    struct list_entry entry;

    for (uint64_t count = 0, total = 0; address; address = entry.next) {
        if (++count > MAX_ENTRIES || !read_exactly(catalogue, address, &entry, sizeof(entry)) ||
            entry.size > MAX_RECORD_SIZE || (total += entry.size) > MAX_READ_AT_ONCE)
            return false;

        AUTO_FREE uint8_t *record = allocate(entry.size + EMULATOR_RECORD_SIZE, 1);
        if (!read_exactly(catalogue, entry.record, record, entry.size))
            return false;

        struct cursor header = cursor_over(record, EMULATOR_RECORD_SIZE);
        uint32_t kind = cursor_integer(&header, sizeof(uint64_t));
        uint64_t base = cursor_integer(&header, sizeof(uint64_t));
        if (kind == BEAM_RECORD_EMULATOR && entry.size == EMULATOR_RECORD_SIZE) {
            catalogue->normal_exit = cursor_integer(&header, sizeof(uint64_t));
            continue;
        }

        struct beam_listing listing = {address, entry.next, entry.record,
                                       .hash = XXH3_64bits(record, entry.size)};
        struct beam_module *module = loaded_twin(catalogue, base, &listing);
        if (module && module->listing.entry == address && module->listing.next_entry == entry.next)
            return true;
        if (!(module = beam_module_parse(cursor_over(record, entry.size), catalogue->object)))
            return false;
        module->listing = listing;
        catalogue->placed_bytes += entry.size;
        vector_push(modules, module);
    }
    return true;
}

static void place(struct beam_catalogue *catalogue, struct beam_module *module, uint64_t now)
{
    struct beam_module *twin = loaded_twin(catalogue, module->base, &module->listing);
    struct placement placement = {module->base, module->base + module->size, catalogue->read_at,
                                  now, &module->code};

    module->listing.placed_at = module->listing.checked_at = module->listing.listed_at = now;
    if (twin) {
        twin->listing = module->listing;
        return;
    }
    code_retain(&module->code);
    jit_map_add(&catalogue->jit_map, placement);
    catalogue->notice(catalogue, module);
}

static bool read_first_entry(const struct beam_catalogue *catalogue, uint64_t *address)
{
    return read_exactly(catalogue, catalogue->descriptor + offsetof(struct descriptor, first_entry),
                        address, sizeof(*address));
}

bool beam_catalogue_update(struct beam_catalogue *catalogue, uint64_t now)
{
    beam_modules modules = {0};
    uint64_t first;

    if (catalogue->odd_readings == MAX_ODD_READINGS)
        return false;
    if (!read_first_entry(catalogue, &first))
        return true; /* the process has ended */

    /* Nothing says which modules are gone, so once in a long while all are read afresh. */
    if (catalogue->placed_bytes > MAX_PLACED) {
        jit_map_deinit(&catalogue->jit_map);
        catalogue->placed_bytes = 0;
    }

    bool is_sound = read_new_modules(catalogue, first, &modules);
    for (size_t i = modules.count; i-- > 0;) {
        if (is_sound)
            place(catalogue, modules.items[i], now);
        code_release(&modules.items[i]->code);
    }
    vector_deinit(&modules);
    if (is_sound) {
        catalogue->read_at = now;
        catalogue->odd_readings = 0;
    } else if (++catalogue->odd_readings == MAX_ODD_READINGS) {
        jit_map_deinit(&catalogue->jit_map);
        return false;
    }
    return true;
}

/* Freeing a record overwrites its start. */
static bool is_still_listed(const struct beam_catalogue *catalogue,
                            const struct beam_module *module)
{
    struct {
        uint32_t kind;
        uint64_t base;
    } header;

    return !read_exactly(catalogue, module->listing.record, &header, sizeof(header)) ||
           (header.kind == BEAM_RECORD_MODULE && header.base == module->base);
}

/* A module that came and went between two readings was never seen, but may have run here. */
struct beam_module *beam_catalogue_find(struct beam_catalogue *catalogue, uint64_t address,
                                        uint64_t time)
{
    struct beam_module *module = module_at(catalogue, address, time);

    if (!module)
        return NULL;

    struct beam_listing *listing = &module->listing;
    if (listing->checked_at != catalogue->read_at && is_still_listed(catalogue, module))
        listing->listed_at = catalogue->read_at;
    listing->checked_at = catalogue->read_at;
    return listing->listed_at == listing->checked_at || time < listing->listed_at + GRACE ? module
                                                                                          : NULL;
}

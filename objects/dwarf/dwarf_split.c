#include "objects/dwarf/dwarf_split.h"

#include <limits.h>

#include "lib/base/memory.h"
#include "objects/dwarf/dwarf_attribute.h"
#include "objects/elf/debug_file.h"

enum {
    MAX_COLUMNS = 16,
    MAX_PROBES = 256,
    MAX_TYPE_UNITS = 64 * 1024,
};

struct index_header {
    uint32_t version, column_count, unit_count, slot_count;
};

void dwarf_package_deinit(struct dwarf_package *package)
{
    dwarf_sections_deinit(&package->sections);
    free(package->index);
}

static void read_package(const struct object_file *object, struct dwarf_package *package)
{
    AUTO_FREE char *name = format_string("%s.dwp", basename(object->path));
    struct elf_file *file = debug_file_open_beside(object, name);

    package->is_read = true;
    if (!file)
        return;
    package->sections = dwarf_sections_read(file, ".dwo");
    package->index =
        elf_section_read(file, elf_file_section(file, ".debug_cu_index"), &package->index_size);
    elf_file_close(file);
}

static uint64_t table_item(struct cursor table, uint64_t index, size_t size)
{
    cursor_take(&table, index * size);
    return cursor_integer(&table, size);
}

/* Rows count from 1; 0 if the unit is not there. */
static uint64_t find_row(struct cursor *index, uint64_t slot_count, uint64_t id)
{
    struct cursor ids = cursor_split(index, slot_count * 8);
    struct cursor rows = cursor_split(index, slot_count * 4);

    for (uint64_t probe = 0; probe < MAX_PROBES; probe++) {
        uint64_t slot = (id + probe * (id >> 32 | 1)) & (slot_count - 1);
        uint64_t row = table_item(rows, slot, 4);

        if (!row || table_item(ids, slot, 8) == id)
            return row;
    }
    return 0;
}

static enum dwarf_section section_of_column(uint32_t kind, uint32_t version)
{
    switch (kind) {
    case DW_SECT_INFO:
        return DWARF_INFO;
    case DW_SECT_ABBREV:
        return DWARF_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return DWARF_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return version >= 5 ? DWARF_RNGLISTS : DWARF_SECTION_COUNT;
    default:
        return DWARF_SECTION_COUNT;
    }
}

/* One unit's share of each section. libdw learnt to read packages only in version 0.191. */
static struct dwarf_sections slice_package(const struct dwarf_package *package, uint64_t id)
{
    struct cursor index = cursor_over(package->index, package->index_size);
    struct dwarf_sections slices = {.bytes[DWARF_STR] = package->sections.bytes[DWARF_STR]};
    struct index_header header;

    cursor_copy(&index, &header, sizeof(header));

    uint64_t row = find_row(&index, header.slot_count, id), columns = header.column_count;
    for (uint64_t i = 0; row && columns <= MAX_COLUMNS && i < columns; i++) {
        enum dwarf_section which = section_of_column(table_item(index, i, 4), header.version);
        uint64_t offset = table_item(index, row * columns + i, 4);
        uint64_t size = table_item(index, (header.unit_count + row) * columns + i, 4);

        if (which == DWARF_SECTION_COUNT)
            continue;

        struct cursor rest = bytes_from(package->sections.bytes[which], offset);
        slices.bytes[which] = cursor_split(&rest, size);
    }
    return slices;
}

/* Lends the skeleton's tables to the split unit, and checks that the two belong together. */
static struct dwarf_image *join(struct dwarf_sections sections, const struct dwarf_image *whole,
                                Dwarf_Die *skeleton, uint64_t id, Dwarf_Die *root)
{
    uint64_t addresses = attribute_number(skeleton, DW_AT_addr_base)
                             ?: attribute_number(skeleton, DW_AT_GNU_addr_base);

    sections.bytes[DWARF_ADDR] = bytes_from(whole->sections.bytes[DWARF_ADDR], addresses);
    sections.bytes[DWARF_RANGES] = bytes_from(whole->sections.bytes[DWARF_RANGES],
                                              attribute_number(skeleton, DW_AT_GNU_ranges_base));

    struct dwarf_image *image = dwarf_image_create(sections);
    Dwarf_CU *unit = NULL;
    for (int i = 0; image && i < MAX_TYPE_UNITS; i++) {
        uint64_t found_id;
        uint8_t type;

        if (dwarf_get_units(image->dwarf, unit, &unit, NULL, NULL, NULL, NULL) != 0 ||
            dwarf_cu_info(unit, NULL, &type, root, NULL, &found_id, NULL, NULL) != 0)
            break;
        if (type == DW_UT_split_compile && found_id == id)
            return image;
    }
    dwarf_image_close(image);
    return NULL;
}

struct dwarf_image *dwarf_split_open(const struct object_file *object,
                                     const struct dwarf_image *whole, struct dwarf_package *package,
                                     Dwarf_Die *skeleton, Dwarf_Die *root)
{
    const char *name = attribute_string(skeleton, DW_AT_dwo_name)
                           ?: attribute_string(skeleton, DW_AT_GNU_dwo_name);
    const char *folder = attribute_string(skeleton, DW_AT_comp_dir) ?: ".";
    uint64_t id;

    if (!name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
        return NULL;
    if (!package->is_read)
        read_package(object, package);

    struct dwarf_image *image = join(slice_package(package, id), whole, skeleton, id, root);
    AUTO_FREE char *as_built = format_string("%.*s/%.*s", PATH_MAX, folder, PATH_MAX, name);
    const char *paths[] = {name[0] == '/' ? name : as_built, basename(name)};
    for (size_t i = 0; !image && i < COUNT_OF(paths); i++) {
        struct elf_file *file = debug_file_open_beside(object, paths[i]);

        if (file)
            image = join(dwarf_sections_read(file, ".dwo"), whole, skeleton, id, root);
        elf_file_close(file);
    }
    return image;
}

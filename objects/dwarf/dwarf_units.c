#include "objects/dwarf/dwarf_units.h"

#include "objects/dwarf/dwarf_split.h"
#include "objects/elf/debug_file.h"

enum {
    RANGES_FOR_EACH_BYTE = 4,
    ARANGES_VERSION = 2,
    BYTES_BETWEEN_RELEASES = 2 << 20,
};

struct dwarf_unit {
    struct dwarf_units *units;
    Dwarf_Die root; /* the skeleton, if it is split */
    struct dwarf_image *split;
    struct scopes *scopes;
    struct source_lines *lines;
};

struct dwarf_units {
    const struct object_file *object;
    struct dwarf_image *own, *shared;
    struct dwarf_package package;
    struct range_reader reader;
    VECTOR(Dwarf_CU *) handles; /* of `own` */
    range_list ranges;          /* whose owners are in `handles` */
    struct intern_table opened; /* handles */
    VECTOR(struct dwarf_unit *) by_opened;
};

static void allow_ranges(struct dwarf_units *units, const struct dwarf_image *image)
{
    units->reader.ranges_left += RANGES_FOR_EACH_BYTE * image->sections.bytes[DWARF_INFO].left;
}

static struct dwarf_image *open_image(struct dwarf_sections sections)
{
    /* dwz may have shared only strings, and libdw takes no file that has nothing else. */
    if (!sections.bytes[DWARF_INFO].left)
        sections.bytes[DWARF_FRAME] = cursor_over("", 1);
    return dwarf_image_create(sections);
}

/*
 * Takes the next set of .debug_aranges if it is this unit's, which spares libdw the unit's
 * abbreviations. clang and Go write no such sets.
 */
static bool read_listed_ranges(struct dwarf_units *units, struct cursor *sets, Dwarf_Die *root)
{
    struct cursor rest = *sets, set = cursor_split(&rest, cursor_integer(&rest, 4));
    size_t before = units->ranges.count;

    if (cursor_integer(&set, 2) != ARANGES_VERSION ||
        cursor_integer(&set, 4) != dwarf_dieoffset(root) - dwarf_cuoffset(root) ||
        cursor_integer(&set, 2) != sizeof(uint64_t))
        return false;
    *sets = rest;
    for (cursor_take(&set, 4); set.left;) {
        uint64_t start = cursor_integer(&set, 8), end = start + cursor_integer(&set, 8);

        if (start < end && elf_file_code_at(units->reader.file, start))
            vector_push(&units->ranges, (struct range){start, end, units->handles.count});
    }
    return units->ranges.count > before;
}

struct dwarf_units *dwarf_units_open(const struct object_file *object, const struct elf_file *file,
                                     bool with_locations)
{
    struct dwarf_image *own = open_image(dwarf_sections_map(file, with_locations));

    if (!own)
        return NULL;

    struct dwarf_units *units = allocate(1, sizeof(*units));
    *units = (struct dwarf_units){.object = object, .own = own, .reader.file = file};
    allow_ranges(units, own);

    struct elf_file *shared = debug_file_find_shared(object, file);
    units->shared = shared ? open_image(dwarf_sections_read(shared, "")) : NULL;
    elf_file_close(shared);
    if (units->shared)
        dwarf_setalt(own->dwarf, units->shared->dwarf);

    size_t size;
    AUTO_FREE void *listed =
        elf_section_read(file, elf_file_section(file, ".debug_aranges"), &size);
    struct cursor sets = cursor_over(listed, size);
    Dwarf_CU *handle = NULL;
    Dwarf_Off released_at = 0;
    for (Dwarf_Die root;
         dwarf_get_units(own->dwarf, handle, &handle, NULL, NULL, &root, NULL) == 0;) {
        if (!read_listed_ranges(units, &sets, &root))
            range_reader_read(&units->reader, &root, 0, units->handles.count, &units->ranges);
        vector_push(&units->handles, handle);
        if (dwarf_dieoffset(&root) - released_at >= BYTES_BETWEEN_RELEASES) {
            released_at = dwarf_dieoffset(&root);
            dwarf_units_rest(units);
        }
    }
    range_list_sort(&units->ranges);
    return units;
}

void dwarf_units_close(struct dwarf_units *units)
{
    if (!units)
        return;
    /* A split unit is listed again, later, under its other half's handle. */
    for (size_t i = units->by_opened.count; i-- > 0;) {
        struct dwarf_unit *unit = units->by_opened.items[i];

        if (*(Dwarf_CU *const *)intern_key(&units->opened, i, NULL) != unit->root.cu)
            continue;
        scopes_free(unit->scopes);
        source_lines_close(unit->lines);
        dwarf_image_close(unit->split);
        free(unit);
    }
    vector_deinit(&units->by_opened);
    intern_deinit(&units->opened);
    vector_deinit(&units->ranges);
    vector_deinit(&units->handles);
    dwarf_package_deinit(&units->package);
    dwarf_image_close(units->own);
    dwarf_image_close(units->shared);
    free(units);
}

void dwarf_units_rest(const struct dwarf_units *units)
{
    dwarf_sections_release_pages(&units->own->sections);
}

const struct elf_file *dwarf_units_file(const struct dwarf_units *units)
{
    return units->reader.file;
}

struct dwarf_unit *dwarf_units_of(struct dwarf_units *units, Dwarf_CU *handle)
{
    bool added;
    uint32_t id = intern(&units->opened, &handle, sizeof(handle), &added);

    if (added) {
        struct dwarf_unit *unit = allocate(1, sizeof(*unit));

        unit->units = units;
        dwarf_cu_die(handle, &unit->root, NULL, NULL, NULL, NULL, NULL, NULL);
        vector_push(&units->by_opened, unit);
    }
    return units->by_opened.items[id];
}

struct dwarf_unit *dwarf_units_nth(struct dwarf_units *units, size_t index)
{
    return index < units->handles.count ? dwarf_units_of(units, units->handles.items[index]) : NULL;
}

struct dwarf_unit *dwarf_units_at(struct dwarf_units *units, uint64_t address)
{
    const struct range *found = range_list_find(&units->ranges, address);

    return found ? dwarf_units_nth(units, found->owner) : NULL;
}

struct dwarf_unit *dwarf_units_starting_at(struct dwarf_units *units, uint64_t address,
                                           size_t index)
{
    size_t count = count_up_to(&units->ranges, address);
    const struct range *range = index < count ? &units->ranges.items[count - 1 - index] : NULL;

    return range && range->start == address ? dwarf_units_nth(units, range->owner) : NULL;
}

struct scopes *dwarf_unit_scopes(struct dwarf_unit *unit)
{
    struct dwarf_units *units = unit->units;
    Dwarf_Addr base = 0;
    Dwarf_Die root = {0};

    if (unit->scopes)
        return unit->scopes;
    if (dwarf_cu_getdwarf(unit->root.cu) == units->own->dwarf)
        unit->split =
            dwarf_split_open(units->object, units->own, &units->package, &unit->root, &root);
    if (unit->split) {
        intern(&units->opened, &root.cu, sizeof(root.cu), NULL);
        vector_push(&units->by_opened, unit);
        allow_ranges(units, unit->split);
        dwarf_lowpc(&unit->root, &base);
    }
    unit->scopes = scopes_read(unit->split ? root : unit->root, base, &units->reader);
    return unit->scopes;
}

struct source_lines *dwarf_unit_lines(struct dwarf_unit *unit)
{
    const struct dwarf_units *units = unit->units;
    Dwarf *dwarf = dwarf_cu_getdwarf(unit->root.cu);

    if (!unit->lines)
        unit->lines = source_lines_open(
            units->reader.file,
            units->shared && dwarf == units->shared->dwarf ? units->shared : units->own,
            unit->root);
    return unit->lines;
}

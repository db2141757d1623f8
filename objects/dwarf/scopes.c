#include "objects/dwarf/scopes.h"

#include "objects/dwarf/dwarf_attribute.h"

enum {
    MAX_DEPTH = 512,
};

Dwarf_Die die_behind(Dwarf_Die die, unsigned reference)
{
    Dwarf_Attribute attribute;
    Dwarf_Die next;

    for (int i = 0; i < MAX_REFERENCES; i++) {
        if (!attribute_target(dwarf_attr(&die, reference, &attribute), &next))
            break;
        die = next;
    }
    return die;
}

void range_reader_read(struct range_reader *reader, Dwarf_Die *die, uint64_t base, uint32_t owner,
                       range_list *ranges)
{
    Dwarf_Addr start, end;
    ptrdiff_t next = 0;

    /* libdw takes a split unit's base for 0, and so yields offsets where addresses are meant. */
    for (Dwarf_Addr current = 0; reader->ranges_left; reader->ranges_left--) {
        next = dwarf_ranges(die, next, &current, &start, &end);
        if (next <= 0)
            break;

        uint64_t missing = !current && !elf_file_code_at(reader->file, start) ? base : 0;
        if (start < end && elf_file_code_at(reader->file, start + missing))
            vector_push(ranges, (struct range){start + missing, end + missing, owner});
    }
}

Dwarf_Die scopes_die(const struct scopes *scopes, uint32_t scope)
{
    return (Dwarf_Die){.addr = (void *)scopes->tree.items[scope].position, .cu = scopes->unit};
}

static bool is_scope(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

static uint32_t add_scope(struct scopes *scopes, Dwarf_Die *die, int tag, uint32_t parent)
{
    uint32_t scope = scopes->tree.count;

    vector_push(&scopes->tree,
                (struct scope){.position = (uintptr_t)die->addr, .parent = parent, .tag = tag});
    if (tag == DW_TAG_subprogram &&
        (dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)))
        range_reader_read(scopes->reader, die, scopes->base, scope, &scopes->bodies);
    return scope;
}

/*
 * Reads `die` and its later siblings, and returns the null entry that ends them, or NULL. Going on
 * from there keeps the pass linear: asking libdw for a parent's sibling would read its children
 * again.
 */
static uint8_t *read_siblings(struct scopes *scopes, Dwarf_Die die, uint32_t parent, int depth,
                              const uint8_t *unit_end)
{
    for (;;) {
        int tag = dwarf_tag(&die);
        uint32_t scope = is_scope(tag) ? add_scope(scopes, &die, tag, parent) : parent;
        Dwarf_Die other;
        uint8_t *next;

        if ((is_scope(tag) || tag == DW_TAG_lexical_block) && depth < MAX_DEPTH &&
            dwarf_child(&die, &other) == 0) {
            next = read_siblings(scopes, other, scope, depth + 1, unit_end);
            next = next && next + 1 < unit_end ? next + 1 : NULL;
        } else {
            next = dwarf_siblingof(&die, &other) >= 0 ? other.addr : NULL;
        }
        scopes->tree.items[scope].end = scopes->tree.count;
        if (!next || !*next)
            return next;
        die = (Dwarf_Die){.addr = next, .cu = die.cu};
    }
    return NULL;
}

struct scopes *scopes_read(Dwarf_Die root, uint64_t base, struct range_reader *reader)
{
    struct scopes *scopes = allocate(1, sizeof(*scopes));
    Dwarf_Off offset = dwarf_dieoffset(&root), end;
    Dwarf_Die first;

    *scopes = (struct scopes){.unit = root.cu, .reader = reader, .base = base};
    add_scope(scopes, &root, DW_TAG_compile_unit, 0);

    /* Asking for the last byte's DIE checks the unit's stated length against the section. */
    Dwarf *dwarf = dwarf_cu_getdwarf(root.cu);
    if (dwarf_nextcu(dwarf, offset - dwarf_cuoffset(&root), &end, NULL, NULL, NULL, NULL) == 0 &&
        dwarf_offdie(dwarf, end - 1, &first) && dwarf_child(&root, &first) == 0)
        read_siblings(scopes, first, 0, 0, (uint8_t *)root.addr + (end - offset));
    range_list_sort(&scopes->bodies);
    return scopes;
}

void scopes_free(struct scopes *scopes)
{
    if (!scopes)
        return;
    vector_deinit(&scopes->tree);
    vector_deinit(&scopes->bodies);
    vector_deinit(&scopes->inlined);
    intern_deinit(&scopes->origins);
    vector_deinit(&scopes->origin_addresses);
    free(scopes);
}

uint32_t scopes_find(const struct scopes *scopes, const Dwarf_Die *die)
{
    size_t count = count_up_to(&scopes->tree, (uintptr_t)die->addr);

    return count && scopes->tree.items[count - 1].position == (uintptr_t)die->addr ? count - 1 : 0;
}

uint32_t scopes_body_at(const struct scopes *scopes, uint64_t address)
{
    const struct range *found = range_list_find(&scopes->bodies, address);

    return found ? found->owner : 0;
}

static void read_inlined_ranges(struct scopes *scopes, uint32_t index)
{
    struct scope *body = &scopes->tree.items[index];

    body->first_range = scopes->inlined.count;
    for (uint32_t i = index + 1; i < body->end;) {
        Dwarf_Die die = scopes_die(scopes, i);

        if (scopes->tree.items[i].tag == DW_TAG_inlined_subroutine)
            range_reader_read(scopes->reader, &die, scopes->base, i++, &scopes->inlined);
        else
            i = scopes->tree.items[i].end;
    }
    body->range_count = scopes->inlined.count - body->first_range;
    body->has_ranges = true;
}

uint32_t scopes_innermost_at(struct scopes *scopes, uint64_t address)
{
    uint32_t index = scopes_body_at(scopes, address);
    const struct scope *body = &scopes->tree.items[index];

    if (index && !body->has_ranges)
        read_inlined_ranges(scopes, index);
    /* Callees follow their callers, so the last match is the innermost. */
    for (uint32_t i = body->range_count; i-- > 0;) {
        const struct range *range = &scopes->inlined.items[body->first_range + i];

        if (range->start <= address && address < range->end)
            return range->owner;
    }
    return index;
}

static void read_origins(struct scopes *scopes)
{
    vector_each (range, &scopes->bodies) {
        Dwarf_Die origin = die_behind(scopes_die(scopes, range->owner), DW_AT_abstract_origin);
        bool added = false;

        /* Where the linker folded identical functions, the code bears only one's name. */
        if (scopes_body_at(scopes, range->start) == range->owner)
            intern(&scopes->origins, &origin.addr, sizeof(origin.addr), &added);
        if (added)
            vector_push(&scopes->origin_addresses, range->start);
    }
    scopes->has_origins = true;
}

uint64_t scopes_address_of(struct scopes *scopes, const Dwarf_Die *origin)
{
    uint32_t id;

    if (!scopes->has_origins)
        read_origins(scopes);
    return intern_find(&scopes->origins, &origin->addr, sizeof(origin->addr), &id)
               ? scopes->origin_addresses.items[id]
               : 0;
}

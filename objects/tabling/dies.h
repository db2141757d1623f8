/* Small questions about the DIEs of types and parameters. */
#pragma once

#include "lib/base/vector.h"
#include "objects/dwarf/dwarf_attribute.h"

typedef VECTOR(Dwarf_Die) die_list;

static inline void die_list_deinit(die_list *list)
{
    vector_deinit(list);
}

static inline void list_children(Dwarf_Die *parent, die_list *children)
{
    Dwarf_Die child;

    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
        vector_push(children, child);
}

/* Its own or its origin's; 0 if absent. */
static inline Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(attribute_inherited(die, name, &attribute), &number) == 0 ? number : 0;
}

static inline bool has_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return attribute_inherited(die, name, &attribute);
}

static inline bool is_aggregate(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);

    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static inline bool is_reference(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_reference_type ||
           dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

static inline bool is_pointer(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_pointer_type || is_reference(type);
}

/* Without typedefs and qualifiers. */
static inline bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    for (int i = 0; i < MAX_REFERENCES; i++, die = type) {
        if (!attribute_target(attribute_inherited(die, DW_AT_type, &attribute), type))
            return false;
        attribute_target(dwarf_attr(type, DW_AT_signature, &attribute), type);

        int tag = dwarf_tag(type);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
            return true;
    }
    return false;
}

static inline bool name_starts_with(Dwarf_Die *die, const char *prefix)
{
    return strncmp(dwarf_diename(die) ?: "", prefix, strlen(prefix)) == 0;
}

static inline bool is_rust(Dwarf_Die *die)
{
    Dwarf_Die unit;

    return dwarf_diecu(die, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Rust;
}

/* A DIE's attributes. Only `attribute_inherited` consults its origin. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
    MAX_REFERENCES = 16 /* in a row; damaged DWARF can make them circular */
};

/* 0 if absent. */
static inline uint64_t attribute_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

/* NULL if absent. */
static inline const char *attribute_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* `attribute` may be NULL. libdw 0.188 finds the shared file only for the GNU form. */
static inline bool attribute_target(Dwarf_Attribute *attribute, Dwarf_Die *target)
{
    if (attribute && attribute->form == DW_FORM_ref_sup4)
        attribute->form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(attribute, target);
}

/* As dwarf_attr_integrate. */
static inline Dwarf_Attribute *attribute_inherited(Dwarf_Die *start, unsigned name,
                                                   Dwarf_Attribute *found)
{
    if (!start)
        return NULL;

    Dwarf_Die die = *start;
    for (int i = 0; i < MAX_REFERENCES; i++) {
        if (dwarf_attr(&die, name, found))
            return found;
        if (!attribute_target(dwarf_attr(&die, DW_AT_abstract_origin, found)
                                  ?: dwarf_attr(&die, DW_AT_specification, found),
                              &die))
            break;
    }
    return NULL;
}

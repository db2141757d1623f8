/* A DIE's own attributes; those of its origin are not consulted. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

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

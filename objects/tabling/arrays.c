#include "objects/tabling/arrays.h"

#include <fnmatch.h>

/* Each list ends in NULL. */
static const char *const count_names[] = {"n",    "n_*",   "n*s",     "nb*",    "nr*",    "num*",
                                          "*num", "*_n",   "nmemb",   "nelem*", "*count", "*cnt",
                                          "*len", "*size", "*length", "*sz",    NULL};
static const char *const end_names[] = {"*end", "*last", "*limit", "*stop", NULL};

static bool is_named(Dwarf_Die *parameter, const char *const *globs)
{
    while (*globs && fnmatch(*globs, dwarf_diename(parameter) ?: "", FNM_CASEFOLD) != 0)
        globs++;
    return *globs;
}

/* False for `this`, references and Rust's borrows. */
static bool find_element(Dwarf_Die *parameter, Dwarf_Die *element)
{
    Dwarf_Die pointer;

    return !has_attribute(parameter, DW_AT_artificial) && type_of(parameter, &pointer) &&
           dwarf_tag(&pointer) == DW_TAG_pointer_type && !name_starts_with(&pointer, "&") &&
           type_of(&pointer, element);
}

static bool is_count(Dwarf_Die *parameter)
{
    Dwarf_Die type;

    return type_of(parameter, &type) && dwarf_tag(&type) == DW_TAG_base_type &&
           is_named(parameter, count_names);
}

bool may_point_to_array(const die_list *parameters, size_t index)
{
    Dwarf_Die element, other;

    if (!find_element(&parameters->items[index], &element))
        return false;
    vector_each (parameter, parameters) {
        if (is_count(parameter) || (is_named(parameter, end_names) &&
                                    find_element(parameter, &other) && other.addr == element.addr))
            return true;
    }
    return false;
}

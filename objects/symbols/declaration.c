#include "objects/symbols/declaration.h"

#include "objects/dwarf/dwarf_attribute.h"
#include "objects/symbols/demangle.h"

enum {
    MAX_QUALIFIERS = 16,
    MAX_PART = 4096,
};

static const char *inherited_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint64_t inherited_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

static bool has_flat_names(Dwarf_Die *die)
{
    Dwarf_Die root;
    int language = dwarf_srclang(dwarf_diecu(die, &root, NULL, NULL));

    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_Go;
}

static const char *own_name(Dwarf_Die *die)
{
    const char *name = inherited_string(die, DW_AT_name);

    if (name || dwarf_tag(die) == DW_TAG_subprogram)
        return name;
    return dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
}

static char *qualified_name(struct dwarf_units *units, Dwarf_Die die, int qualifiers)
{
    const char *linkage = inherited_string(&die, DW_AT_linkage_name)
                              ?: inherited_string(&die, DW_AT_MIPS_linkage_name);

    /* A C function's linkage name is an alias such as __GI_memcpy. */
    if (linkage && is_mangled(linkage))
        return demangle(linkage);

    const char *name = own_name(&die);
    if (!name)
        return NULL;
    die = die_behind(die_behind(die, DW_AT_abstract_origin), DW_AT_specification);

    AUTO_FREE char *outer = NULL;
    if (qualifiers < MAX_QUALIFIERS && !has_flat_names(&die)) {
        const struct scopes *scopes = dwarf_unit_scopes(dwarf_units_of(units, die.cu));
        uint32_t parent = scopes->tree.items[scopes_find(scopes, &die)].parent;

        if (parent)
            outer = qualified_name(units, scopes_die(scopes, parent), qualifiers + 1);
    }
    return format_string("%s%s%.*s", outer ?: "", outer ? "::" : "", MAX_PART, name);
}

char *declaration_name(struct dwarf_units *units, Dwarf_Die function)
{
    return qualified_name(units, function, 0);
}

struct source_place declaration_place(struct dwarf_units *units, Dwarf_Die function)
{
    Dwarf_Attribute file;
    Dwarf_Word number;

    if (dwarf_formudata(dwarf_attr_integrate(&function, DW_AT_decl_file, &file), &number) != 0)
        return (struct source_place){"", 0};
    return (struct source_place){
        source_lines_file(dwarf_unit_lines(dwarf_units_of(units, file.cu)), number),
        inherited_number(&function, DW_AT_decl_line)};
}

bool declaration_rejoins(Dwarf_Die caller, Dwarf_Die call)
{
    Dwarf_Die function = die_behind(call, DW_AT_abstract_origin);

    /* Unlike true recursion, such a call is placed on the function's own name, or nowhere. */
    if (function.addr != die_behind(caller, DW_AT_abstract_origin).addr)
        return false;

    uint64_t line = attribute_number(&call, DW_AT_call_line);
    return !line || (line == inherited_number(&function, DW_AT_decl_line) &&
                     attribute_number(&call, DW_AT_call_column) ==
                         inherited_number(&function, DW_AT_decl_column));
}

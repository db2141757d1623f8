#include "objects/symbols/declaration.h"

#include "objects/dwarf/dwarf_attribute.h"
#include "objects/symbols/demangle.h"
#include <sys/param.h>

enum {
    MAX_QUALIFIERS = 16,
    MAX_PART = 4096,
    MAX_MEMBERS = 256, /* looked at in a lambda, and in the search for one among arguments */
};

static const char *inherited_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(attribute_inherited(die, name, &attribute));
}

static uint64_t inherited_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(attribute_inherited(die, name, &attribute), &value) == 0 ? value : 0;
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

static const struct scopes *scopes_around(struct dwarf_units *units, const Dwarf_Die *die)
{
    return dwarf_unit_scopes(dwarf_units_of(units, die->cu));
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    return die_behind(die_behind(die, DW_AT_abstract_origin), DW_AT_specification);
}

/* gcc describes a lambda as a class with no name and a call operator. */
static bool is_lambda(Dwarf_Die type)
{
    Dwarf_Die member;
    int tag = dwarf_tag(&type);

    if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) ||
        dwarf_hasattr(&type, DW_AT_name) || dwarf_child(&type, &member) != 0)
        return false;
    for (int i = 0; i < MAX_MEMBERS; i++) {
        const char *name = attribute_string(&member, DW_AT_name) ?: "";

        if (strncmp(name, "operator()", strlen("operator()")) == 0 ||
            strcmp(name, "~<lambda>") == 0)
            return true;
        if (dwarf_siblingof(&member, &member) != 0)
            break;
    }
    return false;
}

static uint64_t position_of(Dwarf_Die die)
{
    return attribute_number(&die, DW_AT_decl_line) << 32 |
           (uint32_t)attribute_number(&die, DW_AT_decl_column);
}

/* From 1, in the order of the source, so that it is the same after most edits. */
static unsigned lambda_number(const struct scopes *scopes, uint32_t lambda)
{
    uint32_t parent = scopes->tree.items[lambda].parent;
    uint32_t end = parent ? scopes->tree.items[parent].end : scopes->tree.count;
    uint64_t position = position_of(scopes_die(scopes, lambda));
    unsigned number = 1;

    for (uint32_t id = parent + 1; id < end; id = MAX(id + 1, scopes->tree.items[id].end)) {
        Dwarf_Die other = scopes_die(scopes, id);

        /* Those of one macro have one position. */
        number += is_lambda(other) && position_of(other) < position + (id < lambda);
    }
    return number;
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
    die = declaration_of(die);

    AUTO_FREE char *outer = NULL;
    AUTO_FREE char *lambda = NULL;
    if (qualifiers < MAX_QUALIFIERS && !has_flat_names(&die)) {
        const struct scopes *scopes = scopes_around(units, &die);
        uint32_t scope = scopes_find(scopes, &die), parent = scopes->tree.items[scope].parent;

        if (scope && is_lambda(die))
            name = lambda = format_string("{lambda#%u}", lambda_number(scopes, scope));
        if (parent)
            outer = qualified_name(units, scopes_die(scopes, parent), qualifiers + 1);
    }
    return format_string("%s%s%.*s", outer ?: "", outer ? "::" : "", MAX_PART, name);
}

char *declaration_name(struct dwarf_units *units, Dwarf_Die function)
{
    return qualified_name(units, function, 0);
}

/* The type around a method; for any other function, something that is no type. */
static Dwarf_Die owner_of(struct dwarf_units *units, Dwarf_Die function)
{
    Dwarf_Die declaration = declaration_of(function);
    const struct scopes *scopes = scopes_around(units, &declaration);

    return scopes_die(scopes, scopes->tree.items[scopes_find(scopes, &declaration)].parent);
}

/* Replaces `die` by the first lambda among its template arguments, or among theirs. */
static bool find_lambda_argument(Dwarf_Die *die, int *steps_left)
{
    Dwarf_Die child;

    if (!strstr(attribute_string(die, DW_AT_name) ?: "<lambda", "<lambda") ||
        dwarf_child(die, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        Dwarf_Die argument = die_behind(child, DW_AT_type);

        if ((tag == DW_TAG_template_type_parameter || tag == DW_TAG_GNU_template_parameter_pack) &&
            --*steps_left > 0 &&
            (is_lambda(argument) || find_lambda_argument(&argument, steps_left))) {
            *die = argument;
            return true;
        }
    } while (*steps_left > 0 && dwarf_siblingof(&child, &child) == 0);
    return false;
}

char *declaration_variant(struct dwarf_units *units, Dwarf_Die function)
{
    const char *linkage = inherited_string(&function, DW_AT_linkage_name);
    const char *name = inherited_string(&function, DW_AT_name) ?: "";

    /* Rust's older mangling leaves out a closure's number and all generic arguments. */
    if (linkage)
        return format_string("%.*s", MAX_PART,
                             rust_hash_of(linkage) ? strpbrk(name, "{<") ?: "" : "");
    if (has_flat_names(&function))
        return copy_string("");

    /* gcc writes every lambda of a function alike: run<main()::<lambda()> >. */
    Dwarf_Die templates[] = {declaration_of(function), owner_of(units, function)};
    for (size_t i = 0; i < COUNT_OF(templates); i++) {
        int steps_left = MAX_MEMBERS;

        if (dwarf_hasattr(&templates[i], DW_AT_name) &&
            find_lambda_argument(&templates[i], &steps_left))
            return declaration_name(units, templates[i]);
    }
    return copy_string("");
}

struct source_place declaration_place(struct dwarf_units *units, Dwarf_Die function)
{
    Dwarf_Attribute file;
    Dwarf_Word number;

    /* gcc gives the place of a lambda only to its class. */
    if (!dwarf_hasattr_integrate(&function, DW_AT_decl_file) &&
        is_lambda(owner_of(units, function)))
        function = owner_of(units, function);
    if (dwarf_formudata(attribute_inherited(&function, DW_AT_decl_file, &file), &number) != 0)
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

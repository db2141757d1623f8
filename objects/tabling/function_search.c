#include "objects/tabling/function_search.h"

#include "objects/symbols.h"
#include "objects/symbols/symbol_table.h"
#include "objects/tabling/signature.h"

struct search {
    const struct table_request *request;
    const struct object_file *file;
    struct symbols *symbols;
    const struct symbol *whole, *other_whole, *part, *clone;
};

/* A C++ name may be given without its parameters. */
static bool has_name(const struct symbol *symbol, const char *wanted)
{
    AUTO_FREE char *name = symbol_function_name(symbol);
    size_t length = strlen(wanted);

    return strcmp(symbol->name, wanted) == 0 ||
           (strncmp(name, wanted, length) == 0 &&
            (!name[length] || (name[length] == '(' && !strstr(name + length, ")::"))));
}

static bool is_in_place(struct search *search, const struct symbol *symbol)
{
    const char *place = search->request->place;

    return !place || table_request_has_path(search->request) ||
           strcmp(place, basename(search->file->path)) == 0 ||
           strcmp(place, symbols_function(search->symbols, symbol->address).module) == 0;
}

static bool has_changed_signature(const struct symbol *symbol)
{
    static const char *const marks[] = {".isra", ".constprop", ".specialized", ".argprom",
                                        ".argelim"};

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strstr(symbol->name, marks[i]))
            return true;
    }
    return false;
}

static void consider(struct search *search, const struct symbol *symbol)
{
    if (symbol->kind == SYMBOL_DATA || symbol->kind == SYMBOL_PLT ||
        !has_name(symbol, search->request->function) || symbol_body_kind(symbol) == BODY_COLD ||
        !is_in_place(search, symbol))
        return;
    if (symbol_body_kind(symbol) == BODY_PART)
        search->part = symbol;
    else if (has_changed_signature(symbol))
        search->clone = symbol;
    else if (!search->whole)
        search->whole = symbol;
    else if (search->whole->address != symbol->address)
        search->other_whole = symbol;
}

/* The shortest way to ask for this body rather than its namesake. */
static char *distinct_name(struct search *search, const struct symbol *symbol,
                           const struct symbol *namesake)
{
    AUTO_FREE char *other = symbol_function_name(namesake);
    AUTO_FREE char *name = symbol_function_name(symbol);
    bool only_linker_knows = strcmp(name, other) == 0 && strcmp(symbol->name, namesake->name) != 0;

    return format_string("%s:%s", symbols_function(search->symbols, symbol->address).module,
                         only_linker_knows ? symbol->name : name);
}

static bool check_bodies(struct search *search, struct error *error)
{
    const struct symbol *copy = search->clone || search->whole ? search->clone : search->part;

    if (copy)
        return fail(error, "the compiler changed its signature, in the copy %s", copy->name);
    if (search->other_whole) {
        AUTO_FREE char *one = distinct_name(search, search->whole, search->other_whole);
        AUTO_FREE char *other = distinct_name(search, search->other_whole, search->whole);

        if (strcmp(one, other) == 0)
            return fail(error, "several functions are called %s, and nothing tells them apart",
                        one);
        return fail(error, "several functions have that name; choose one, such as %s or %s", one,
                    other);
    }
    if (search->whole->kind == SYMBOL_IFUNC)
        return fail(error, "it only chooses a variant for this CPU; name the variant that a "
                           "profile shows");
    if (search->whole->verbatim)
        return fail(error, "Go has a calling convention of its own");
    return true;
}

static bool describe(struct search *search, struct planned_table *table, struct error *error)
{
    uint64_t entry = search->whole->address;
    Dwarf_Die die;
    bool has_die = symbols_function_die(search->symbols, entry, &die);

    if (!signature_read(&table->signature, has_die ? &die : NULL, entry, search->request, error))
        return false;

    struct trace_function function = symbols_function(search->symbols, entry);
    table->signature.inlined |= search->part != NULL;
    table->name =
        format_string("%s:%s/%u", function.module, function.name, search->request->step_count);
    table->start = entry;
    return true;
}

bool search_tabled_function(const struct object_file *file, const char *request,
                            struct planned_table *table)
{
    CLEANUP(table_request_deinit) struct table_request parsed;
    struct error reason;

    if (!table_request_parse(&parsed, request, &reason))
        return false;

    struct search search = {&parsed, file, .symbols = symbols_open_with_locations(file)};
    vector_each (symbol, symbol_table_all(symbols_table(search.symbols)))
        consider(&search, symbol);

    bool is_found = search.whole || search.part || search.clone;
    if (is_found && !(check_bodies(&search, &reason) && describe(&search, table, &reason)))
        table->refusal = copy_string(reason.message);
    symbols_close(search.symbols);
    return is_found;
}

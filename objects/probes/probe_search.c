#include "objects/probes/probe_search.h"

#include "objects/probes/signature.h"
#include "objects/symbols.h"
#include "objects/symbols/symbol_table.h"

struct search {
    const struct probe_query *query;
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
    const char *place = search->query->place;

    return !place[0] || strcmp(place, basename(search->file->path)) == 0 ||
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
        !has_name(symbol, search->query->function) || symbol_body_kind(symbol) == BODY_COLD ||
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

static bool describe(struct search *search, struct probe_answer *answer, struct error *error)
{
    uint64_t entry = search->whole->address;
    Dwarf_Die die;
    bool has_die = symbols_function_die(search->symbols, entry, &die);

    if (!signature_read(&answer->signature, has_die ? &die : NULL, entry, search->query, error))
        return false;

    struct trace_function function = symbols_function(search->symbols, entry);
    answer->signature.inlined |= search->part != NULL;
    answer->name = function.name;
    answer->module = function.module;
    answer->address = entry;
    return true;
}

void probe_search(const struct object_file *file, const struct probe_query *query,
                  byte_vector *bytes)
{
    struct search search = {query, file, .symbols = symbols_open_with_locations(file)};
    struct error reason = {0};
    struct probe_answer answer = {SITE_ABSENT, .reason = reason.message};

    vector_each (symbol, symbol_table_all(symbols_table(search.symbols)))
        consider(&search, symbol);
    if (search.whole || search.part || search.clone)
        answer.result = check_bodies(&search, &reason) && describe(&search, &answer, &reason)
                            ? SITE_FOUND
                            : SITE_REFUSED;
    probe_answer_write(&answer, bytes);
    symbols_close(search.symbols);
}

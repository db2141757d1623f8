#include "daemon/instruments/tables/probe_site.h"

#include "arch/arch.h"
#include "daemon/process/process.h"
#include "objects/symbols.h"
#include "objects/symbols/symbol_table.h"

struct search {
    const struct table_request *request;
    struct object *object;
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
           strcmp(place, basename(search->object->file.path)) == 0 ||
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

static bool file_offset(const struct object *object, uint64_t address, uint64_t *offset)
{
    vector_each (segment, &object->summary.code) {
        if (address - segment->address < segment->size) {
            *offset = address - segment->address + segment->offset;
            return true;
        }
    }
    return false;
}

static bool describe(struct search *search, struct probe_site *site, struct error *error)
{
    uint64_t entry = search->whole->address;
    Dwarf_Die die;
    bool has_die = symbols_function_die(search->symbols, entry, &die);

    if (!file_offset(search->object, entry, &site->offset))
        return fail(error, "its address is outside the file's code");
    if (!signature_read(&site->signature, has_die ? &die : NULL, entry, search->request, error))
        return false;

    struct trace_function function = symbols_function(search->symbols, entry);
    site->signature.inlined |= search->part != NULL;
    site->name = copy_string(function.name);
    site->module = copy_string(function.module);
    site->address = entry;
    site->object = search->object;
    code_retain(&site->object->code);
    return true;
}

enum site_search probe_site_find(struct probe_site *site, struct object *object,
                                 const struct table_request *request, struct error *error)
{
    if (object->file.fd < 0)
        return SITE_ABSENT;

    /* Not the object's own symbols, which belong to the recorder's thread. */
    struct search search = {request, object, .symbols = symbols_open_with_locations(&object->file)};
    enum site_search result = SITE_ABSENT;
    struct error reason;

    vector_each (symbol, symbol_table_all(symbols_table(search.symbols)))
        consider(&search, symbol);
    if (search.whole || search.part || search.clone)
        result = check_bodies(&search, &reason) && describe(&search, site, &reason) ? SITE_FOUND
                                                                                    : SITE_REFUSED;
    if (result == SITE_REFUSED)
        error_set(error, "--table %s: cannot probe %s in %s: %s", request->text, request->function,
                  object->file.path, reason.message);
    symbols_close(search.symbols);
    return result;
}

void probe_site_deinit(struct probe_site *site)
{
    code_release(&site->object->code);
    free(site->name);
    free(site->module);
}

bool probe_site_is_patched(const struct probe_site *site, pid_t pid, uint64_t bias)
{
    /* A patch that follows the landing instruction is out of a probe's way. */
    uint8_t original[LANDING_SIZE], current[LANDING_SIZE];

    if (!object_read_code(site->object, site->address, original, sizeof(original)) ||
        memory_read(memory_of(pid), bias + site->address, current, sizeof(current)) !=
            sizeof(current))
        return false;

    /* Probes get along with each other. */
    if (memcmp(current, breakpoint_instruction, sizeof(breakpoint_instruction)) == 0)
        memcpy(current, original, sizeof(breakpoint_instruction));
    return memcmp(current, original, sizeof(current)) != 0;
}

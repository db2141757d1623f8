#include "objects/symbols/shared_code.h"

#include <ctype.h>
#include <elf.h>
#include <sys/param.h>

#include "objects/symbols/declaration.h"
#include "objects/symbols/demangle.h"
#include "objects/symbols/demangler.h"
#include "objects/symbols/namesakes.h"

enum {
    MAX_SHARERS = 1000
};

struct sharer {
    char *name;
    char *variant; /* "" unless functions of this name may differ */
};

typedef VECTOR(struct sharer) sharer_list;

static bool ends_with(const char *text, const char *end)
{
    size_t length = strnlen(text, MAX_NAME_LENGTH), end_length = strnlen(end, MAX_NAME_LENGTH);

    return length >= end_length && memcmp(text + length - end_length, end, end_length) == 0;
}

/* C libraries give a function weak and reserved names besides its own: _IO_puts, __libc_malloc. */
static bool is_alias(const struct symbol *symbol, const struct symbol *best, bool linker_folds)
{
    const char *name = symbol->name;

    if (symbol->kind != SYMBOL_FUNCTION || symbol->verbatim || symbol->size != best->size)
        return true;
    if (is_mangled(name) || strcmp(name, best->name) == 0)
        return false;
    if (symbol->binding == STB_WEAK ||
        (name[0] == '_' &&
         (name[1] == '_' || isupper((unsigned char)name[1]) || ends_with(name, best->name))))
        return true;
    /* gcc folds only static functions. */
    return !linker_folds && !symbol_is_static(symbol);
}

static struct sharer sharer_of(const struct symbol *symbol)
{
    char *name = demangle(symbol->name);
    /* Rust's other namesakes are instances of one generic function. */
    bool is_instance = rust_hash_of(symbol->name) && !ends_with(name, "{{closure}}");

    return (struct sharer){name, is_instance ? copy_string("") : symbol_variant(symbol)};
}

static int compare_sharers(const void *left, const void *right)
{
    const struct sharer *first = left, *second = right;

    return strcmp(first->name, second->name) ?: strcmp(first->variant, second->variant);
}

static void sharer_deinit(struct sharer *sharer)
{
    free(sharer->name);
    free(sharer->variant);
}

/* A function may have several symbols: a constructor has two, and an export is in two tables. */
static void drop_repeats(sharer_list *sharers)
{
    size_t kept = 0;

    vector_sort(sharers, compare_sharers);
    vector_each (sharer, sharers) {
        if (kept && compare_sharers(&sharers->items[kept - 1], sharer) == 0)
            sharer_deinit(sharer);
        else
            sharers->items[kept++] = *sharer;
    }
    sharers->count = kept;
}

static char *list_others(const sharer_list *sharers)
{
    VECTOR(char) text = {0};

    for (size_t i = 1; i < sharers->count && text.count < MAX_NAME_LENGTH; i++) {
        vector_append(&text, sharers->items[i].name, strlen(sharers->items[i].name));
        vector_push(&text, '\n');
    }
    text.items[text.count - 1] = '\0';
    return text.items;
}

/* Takes over `sharers`. */
static struct shared_code describe(sharer_list *sharers)
{
    struct shared_code shared = {0};

    drop_repeats(sharers);
    if (sharers->count > 1)
        shared = (struct shared_code){.count = sharers->count,
                                      .name = copy_string(sharers->items[0].name),
                                      .others = list_others(sharers)};
    vector_each (sharer, sharers)
        sharer_deinit(sharer);
    vector_deinit(sharers);
    return shared;
}

void shared_code_deinit(struct shared_code *shared)
{
    free(shared->name);
    free(shared->others);
}

struct shared_code shared_code_of_symbols(const struct symbol *symbols, size_t count,
                                          const struct symbol *best, bool linker_folds)
{
    sharer_list sharers = {0};
    bool one_static_name = true;

    for (size_t i = 0; i < MIN(count, MAX_SHARERS); i++) {
        if (symbols[i].name != best->name && is_alias(&symbols[i], best, linker_folds))
            continue;
        vector_push(&sharers, sharer_of(&symbols[i]));
        one_static_name &=
            symbols[i].variant && !rust_hash_of(symbols[i].name) &&
            strcmp(sharers.items[0].name, sharers.items[sharers.count - 1].name) == 0;
    }

    struct shared_code shared = describe(&sharers);
    shared.differ_only_in_source = one_static_name;
    return shared;
}

static void add_bodies(sharer_list *sharers, struct dwarf_units *units, struct scopes *scopes,
                       uint64_t address)
{
    for (size_t i = count_up_to(&scopes->bodies, address);
         i-- > 0 && scopes->bodies.items[i].start == address && sharers->count < MAX_SHARERS;) {
        Dwarf_Die function = scopes_die(scopes, scopes->bodies.items[i].owner);
        struct source_place place = declaration_place(units, function);
        char *name = declaration_name(units, function);

        if (name)
            vector_push(sharers, (struct sharer){name, format_string("%s:%u", basename(place.file),
                                                                     place.line)});
    }
}

struct shared_code shared_code_in_dwarf(struct dwarf_units *units, uint64_t address)
{
    sharer_list sharers = {0};
    struct dwarf_unit *unit;

    for (size_t i = 0; i < MAX_SHARERS && (unit = dwarf_units_starting_at(units, address, i)); i++)
        add_bodies(&sharers, units, dwarf_unit_scopes(unit), address);
    return describe(&sharers);
}

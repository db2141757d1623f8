#include "objects/symbols.h"

#include <ctype.h>
#include <inttypes.h>

#include "arch/arch.h"
#include "objects/dwarf/dwarf_attribute.h"
#include "objects/haskell/code.h"
#include "objects/symbols/declaration.h"
#include "objects/symbols/go_table.h"
#include "objects/symbols/namesakes.h"
#include "objects/symbols/symbol_table.h"

/* Functions are described once and remembered, so that all their addresses agree. */
struct function_cache {
    struct intern_table keys;
    VECTOR(struct trace_function) functions;
};

struct symbols {
    const struct object_file *file;
    struct symbol_table *table;
    bool with_locations, dwarf_is_open;
    struct dwarf_units *units;
    bool go_is_open, haskell_is_open;
    struct haskell_code *haskell;
    struct go_table *go;             /* only for code that DWARF does not cover */
    struct function_cache by_origin; /* as DWARF has them: by the DIE that all copies refer to */
    struct function_cache by_start;  /* real ones: by the address of a body */
    VECTOR(char *) names;
};

struct symbols *symbols_open(const struct object_file *file)
{
    struct symbols *symbols = allocate(1, sizeof(*symbols));

    *symbols = (struct symbols){.file = file, .table = symbol_table_open(file)};
    return symbols;
}

struct symbols *symbols_open_with_locations(const struct object_file *file)
{
    struct symbols *symbols = symbols_open(file);

    symbols->with_locations = true;
    return symbols;
}

static void cache_deinit(struct function_cache *cache)
{
    intern_deinit(&cache->keys);
    vector_deinit(&cache->functions);
}

void symbols_close(struct symbols *symbols)
{
    vector_each (name, &symbols->names)
        free(*name);
    vector_deinit(&symbols->names);
    cache_deinit(&symbols->by_origin);
    cache_deinit(&symbols->by_start);
    haskell_code_close(symbols->haskell);
    dwarf_units_close(symbols->units);
    go_table_close(symbols->go);
    symbol_table_close(symbols->table);
    free(symbols);
}

void symbols_rest(const struct symbols *symbols)
{
    /* Haskell's procedures are found among all symbols. */
    if (symbols->haskell_is_open && !symbols->haskell)
        symbol_table_keep_for_naming(symbols->table);
    if (symbols->units)
        dwarf_units_rest(symbols->units);
}

bool symbols_are_intact(const struct symbols *symbols)
{
    return !symbols->units || object_file_is_intact(&dwarf_units_file(symbols->units)->file);
}

struct symbol_table *symbols_table(struct symbols *symbols)
{
    return symbols->table;
}

/* A new entry has no name yet. */
static struct trace_function *cache_entry(struct function_cache *cache, uint64_t key)
{
    uint32_t id = intern(&cache->keys, &key, sizeof(key), NULL);

    vector_resize(&cache->functions, intern_count(&cache->keys));
    return &cache->functions.items[id];
}

static struct dwarf_units *open_dwarf(struct symbols *symbols)
{
    const struct elf_file *files[] = {symbol_table_file(symbols->table),
                                      symbol_table_debug_file(symbols->table)};

    for (size_t i = 0; i < COUNT_OF(files) && !symbols->dwarf_is_open && !symbols->units; i++) {
        if (files[i] && symbols->file->effort == EFFORT_FULL &&
            elf_file_section(files[i], ".debug_info"))
            symbols->units = dwarf_units_open(symbols->file, files[i], symbols->with_locations);
    }
    symbols->dwarf_is_open = true;
    return symbols->units;
}

static struct dwarf_unit *unit_at(struct symbols *symbols, uint64_t address)
{
    return open_dwarf(symbols) ? dwarf_units_at(symbols->units, address) : NULL;
}

struct haskell_code *symbols_haskell(struct symbols *symbols)
{
    const struct elf_file *file = symbol_table_file(symbols->table);

    if (!symbols->haskell_is_open && file && ghc_built(file, symbols->file->path))
        symbols->haskell =
            haskell_code_open(symbols->file->path, symbols->table, open_dwarf(symbols));
    symbols->haskell_is_open = true;
    return symbols->haskell;
}

static const char *keep(struct symbols *symbols, char *text)
{
    vector_push(&symbols->names, text);
    return text;
}

/* Takes over `name`. */
static struct trace_function make_function(struct symbols *symbols, enum trace_function_kind kind,
                                           char *name, struct source_place place)
{
    const char *object = symbols->file->path;

    return (struct trace_function){
        kind,   keep(symbols, name), basename(place.file[0] ? place.file : object),
        object, place.file,          place.line,
        "",     .shared_with = ""};
}

static struct shared_code find_sharers(struct symbols *symbols, const struct symbol *symbol)
{
    struct shared_code shared = symbol_table_shared(symbols->table, symbol);

    /* A weak function is in the DWARF of every unit that uses it, and keeps its symbol. */
    if (symbol->binding == STB_WEAK || !is_linked_by_gold(symbol_table_file(symbols->table)) ||
        !open_dwarf(symbols))
        return shared;

    struct shared_code described = shared_code_in_dwarf(symbols->units, symbol->address);
    bool knows_more = described.count > shared.count;
    shared_code_deinit(knows_more ? &shared : &described);
    return knows_more ? described : shared;
}

/* The symbol of the function's real body, unless that may be another function's. */
static const struct symbol *own_symbol(struct symbols *symbols, struct scopes *scopes,
                                       const Dwarf_Die *origin)
{
    uint64_t address = scopes_address_of(scopes, origin);
    const struct symbol *symbol = address ? symbol_table_at(symbols->table, address) : NULL;

    if (!symbol)
        return NULL;

    CLEANUP(shared_code_deinit) struct shared_code shared = find_sharers(symbols, symbol);
    return shared.count && !shared.differ_only_in_source ? NULL : symbol;
}

/* With line tables only, DWARF gives these no scope and no line. */
static bool is_anonymous(const char *name)
{
    return name && (strncmp(name, "{closure#", strlen("{closure#")) == 0 ||
                    strncmp(name, "operator()", strlen("operator()")) == 0);
}

/* `place_of_code` stands in where none is declared: in Go, and for what a compiler generates. */
static struct trace_function declared_function(struct symbols *symbols, struct scopes *scopes,
                                               uint32_t scope, struct source_place place_of_code)
{
    Dwarf_Die origin = die_behind(scopes_die(scopes, scope), DW_AT_abstract_origin);
    struct trace_function *function = cache_entry(&symbols->by_origin, (uintptr_t)origin.addr);

    if (function->name)
        return *function;

    /* An inlined copy takes the name of the real body, which may be an alias or have parameters. */
    const struct symbol *symbol = own_symbol(symbols, scopes, &origin);
    char *name = symbol ? symbol_function_name(symbol) : declaration_name(symbols->units, origin);
    struct source_place place = declaration_place(symbols->units, origin);
    bool only_hash_tells = !place.file[0] && symbol && rust_hash_of(symbol->name);

    if (!place.file[0])
        place =
            (struct source_place){place_of_code.file, is_anonymous(name) ? place_of_code.line : 0};
    *function = make_function(symbols, TRACE_NATIVE, name ?: copy_string(""), place);
    function->variant =
        keep(symbols, only_hash_tells ? symbol_variant(symbol)
                                      : declaration_variant(symbols->units, origin));
    return *function;
}

static struct source_place place_of_call(struct dwarf_unit *unit, Dwarf_Die call)
{
    const char *file = "";

    if (dwarf_hasattr(&call, DW_AT_call_file))
        file = source_lines_file(dwarf_unit_lines(unit), attribute_number(&call, DW_AT_call_file));
    return (struct source_place){file, attribute_number(&call, DW_AT_call_line)};
}

static bool is_inlined_call(const struct scopes *scopes, uint32_t scope)
{
    return scopes->tree.items[scope].tag == DW_TAG_inlined_subroutine;
}

static bool rejoins_caller(const struct scopes *scopes, uint32_t scope)
{
    return declaration_rejoins(scopes_die(scopes, scopes->tree.items[scope].parent),
                               scopes_die(scopes, scope));
}

/* To be freed. */
static go_frames go_frames_at(struct symbols *symbols, uint64_t address)
{
    const struct elf_file *file = symbol_table_file(symbols->table);
    go_frames frames = {0};

    if (!symbols->go_is_open && file)
        symbols->go = go_table_open(file);
    symbols->go_is_open = true;
    if (symbols->go)
        go_table_frames_at(symbols->go, address, &frames);
    return frames;
}

static struct source_place add_inlined_by_go(struct symbols *symbols, uint64_t address,
                                             named_frames *names)
{
    go_frames frames = go_frames_at(symbols, address);
    struct source_place place = {"", 0};

    for (size_t i = 0; i < frames.count; i++) {
        const struct go_frame *frame = &frames.items[i];

        place = (struct source_place){frame->file, frame->line};
        if (i + 1 == frames.count)
            break;

        struct trace_function *function =
            cache_entry(&symbols->by_origin, (uintptr_t)frame->function);
        if (!function->name)
            *function = make_function(symbols, TRACE_NATIVE, copy_string(frame->function),
                                      (struct source_place){frame->file, frame->first_line});
        vector_push(names, (struct named_frame){*function, place.file, place.line});
    }
    vector_deinit(&frames);
    return place;
}

static uint32_t first_line_by_go(struct symbols *symbols, uint64_t address)
{
    go_frames frames = go_frames_at(symbols, address);
    uint32_t line = frames.count ? frames.items[frames.count - 1].first_line : 0;

    vector_deinit(&frames);
    return line;
}

/* Appends what is inlined at `address`, innermost first, and returns the real function's place. */
static struct source_place add_inlined(struct symbols *symbols, uint64_t address,
                                       named_frames *names)
{
    struct dwarf_unit *unit = unit_at(symbols, address);

    if (!unit)
        return add_inlined_by_go(symbols, address, names);

    struct scopes *scopes = dwarf_unit_scopes(unit);
    struct source_place place = source_lines_at(dwarf_unit_lines(unit), address);
    for (uint32_t scope = scopes_innermost_at(scopes, address); is_inlined_call(scopes, scope);
         scope = scopes->tree.items[scope].parent) {
        if (rejoins_caller(scopes, scope))
            continue;

        struct trace_function function = declared_function(symbols, scopes, scope, place);
        if (function.name[0])
            vector_push(names, (struct named_frame){function, place.file, place.line});
        place = place_of_call(unit, scopes_die(scopes, scope));
    }
    return place;
}

/* The name is "" where DWARF has no function, as for most assembly. */
static struct trace_function body_in_dwarf(struct symbols *symbols, uint64_t address)
{
    struct dwarf_unit *unit = unit_at(symbols, address);
    named_frames inlined = {0};
    struct source_place place = add_inlined(symbols, address, &inlined);
    uint32_t body = unit ? scopes_body_at(dwarf_unit_scopes(unit), address) : 0;

    vector_deinit(&inlined);
    return body ? declared_function(symbols, dwarf_unit_scopes(unit), body, place)
                : (struct trace_function){.name = "",
                                          .file = place.file,
                                          .line = unit ? 0 : first_line_by_go(symbols, address)};
}

static bool is_from_header(const struct trace_function *body)
{
    const char *extension = strrchr(basename(body->file), '.');

    return body->name[0] && body->file[0] &&
           (!extension || tolower((unsigned char)extension[1]) != 'c');
}

static struct trace_function describe_symbol(struct symbols *symbols, const struct symbol *symbol)
{
    struct trace_function body = body_in_dwarf(symbols, symbol->address), function;
    CLEANUP(shared_code_deinit) struct shared_code shared = find_sharers(symbols, symbol);

    if (shared.count && !(shared.differ_only_in_source && is_from_header(&body))) {
        function = make_function(symbols, TRACE_NATIVE, copy_string(shared.name),
                                 (struct source_place){"", 0});
        function.shared_with = keep(symbols, copy_string(shared.others));
        function.variant = keep(symbols, symbol_variant(symbol));
        return function;
    }
    function = make_function(symbols, TRACE_NATIVE, symbol_function_name(symbol),
                             (struct source_place){body.file, body.line});
    function.variant = body.name[0] ? body.variant : keep(symbols, symbol_variant(symbol));
    return function;
}

static struct trace_function named_function(struct symbols *symbols, const struct symbol *symbol)
{
    struct trace_function *function = cache_entry(&symbols->by_start, symbol->address);

    if (!function->name)
        *function = describe_symbol(symbols, symbol);
    return *function;
}

static struct trace_function unnamed_function(struct symbols *symbols, uint64_t address)
{
    struct unnamed_code code = symbol_table_unnamed_at(symbols->table, address);
    /* Complemented, since a symbol with no size may start at the same address. */
    struct trace_function *function = cache_entry(&symbols->by_start, ~code.start);
    const char *object = basename(symbols->file->path);

    if (function->name)
        return *function;

    char *name = code.is_one_function ? format_string("%s+0x%" PRIx64, object, code.start)
                 : code.start
                     ? format_string("%s+0x%" PRIx64 "..0x%" PRIx64, object, code.start, code.end)
                     : copy_string(object);
    *function = make_function(symbols, TRACE_UNNAMED, name, (struct source_place){"", 0});
    return *function;
}

struct trace_function symbols_function(struct symbols *symbols, uint64_t address)
{
    const struct procedure *procedure = haskell_procedure_at(symbols_haskell(symbols), address);
    const struct symbol *symbol = symbol_table_at(symbols->table, address);

    if (procedure)
        return symbols->haskell->functions.items[procedure->function].identity;
    if (symbol)
        return named_function(symbols, symbol);

    struct trace_function body = body_in_dwarf(symbols, address);
    return body.name[0] ? body : unnamed_function(symbols, address);
}

void symbols_name(struct symbols *symbols, uint64_t address, named_frames *names)
{
    const struct procedure *procedure = haskell_procedure_at(symbols_haskell(symbols), address);

    if (procedure)
        return (void)vector_push(names, haskell_code_name(symbols->haskell, procedure, address));

    size_t first = names->count;
    struct trace_function real = symbols_function(symbols, address);
    /* What DWARF says of shared code is true of only one of its functions. */
    struct source_place place =
        real.shared_with[0] ? (struct source_place){"", 0} : add_inlined(symbols, address, names);

    vector_push(names, (struct named_frame){real, place.file, place.line});
    for (size_t last = names->count - 1; first < last; first++, last--) {
        struct named_frame inner = names->items[first];

        names->items[first] = names->items[last];
        names->items[last] = inner;
    }
}

struct trace_function symbols_callee(struct symbols *symbols, uint64_t address)
{
    const struct elf_file *file = symbol_table_file(symbols->table);
    uint64_t start = address + 1 - DIRECT_CALL_SIZE;
    const struct elf_section *section = file ? elf_file_code_at(file, start) : NULL;
    uint8_t bytes[DIRECT_CALL_SIZE];
    uint64_t entry = 0;

    if (section && section->header.sh_type != SHT_NOBITS &&
        elf_file_read(file, section->header.sh_offset + start - section->header.sh_addr, bytes,
                      sizeof(bytes)))
        entry = arch_call_target(cursor_over(bytes, sizeof(bytes)), start);

    /* Bytes that only look like a call all but never lead to the very start of a function. */
    const struct symbol *symbol = entry ? symbol_table_at(symbols->table, entry) : NULL;
    if (!symbol || symbol->address != entry || symbol->kind != SYMBOL_FUNCTION)
        return (struct trace_function){.name = ""};
    return symbols_function(symbols, entry);
}

bool symbols_function_die(struct symbols *symbols, uint64_t address, Dwarf_Die *die)
{
    struct dwarf_unit *unit = unit_at(symbols, address);
    uint32_t body = unit ? scopes_body_at(dwarf_unit_scopes(unit), address) : 0;

    if (body)
        *die = scopes_die(dwarf_unit_scopes(unit), body);
    return body;
}

static void visit_inlined_in_unit(struct symbols *symbols, struct scopes *scopes,
                                  struct intern_table *seen, function_visitor *visit, void *context)
{
    named_frames names = {0};

    /* Looking into a body makes it list its inlined ranges. */
    vector_each (body, &scopes->bodies)
        scopes_innermost_at(scopes, body->start);
    for (size_t i = 0; i < scopes->inlined.count; i++) {
        struct range range = scopes->inlined.items[i];
        Dwarf_Die origin = die_behind(scopes_die(scopes, range.owner), DW_AT_abstract_origin);
        bool is_new = false;

        if (!rejoins_caller(scopes, range.owner))
            intern(seen, &origin.addr, sizeof(origin.addr), &is_new);
        if (!is_new)
            continue;

        /* Naming one of its addresses first settles its file, should it declare none. */
        names.count = 0;
        add_inlined(symbols, range.start, &names);

        struct trace_function function =
            declared_function(symbols, scopes, range.owner, (struct source_place){"", 0});
        if (function.name[0])
            visit(&function, context);
    }
    vector_deinit(&names);
}

void symbols_each_inlined(struct symbols *symbols, function_visitor *visit, void *context)
{
    struct intern_table seen = {0};
    struct dwarf_unit *unit;

    for (size_t i = 0; open_dwarf(symbols) && (unit = dwarf_units_nth(symbols->units, i)); i++)
        visit_inlined_in_unit(symbols, dwarf_unit_scopes(unit), &seen, visit, context);
    intern_deinit(&seen);
}

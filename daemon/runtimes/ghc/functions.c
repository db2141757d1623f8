#include "daemon/runtimes/ghc/functions.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/runtimes/ghc/info_table.h"
#include "daemon/runtimes/ghc/names.h"
#include "daemon/runtimes/named_code.h"
#include "lib/base/intern.h"

enum {
    REACH = 64 << 10, /* how far from an address the ends of its function are sought */
    CODE_ALIGNMENT = 8,
    MAX_FREE_VARIABLES = 256,
};

struct haskell_functions {
    struct object *object;
    struct file_tables tables;
    struct range text;
    struct intern_table names;
    VECTOR(struct code *) codes; /* by name */
};

/* Code between symbols, and the symbol that follows if that is near. */
struct stretch {
    uint64_t start, end;
    uint8_t *bytes;
};

struct haskell_functions *haskell_functions_open(struct object *object)
{
    struct haskell_functions *functions = allocate(1, sizeof(*functions));

    functions->object = object;
    functions->tables = file_tables_open(object);
    functions->text = file_section(object, ".text");
    return functions;
}

void haskell_functions_close(struct haskell_functions *functions)
{
    vector_each (code, &functions->codes)
        code_release(*code);
    vector_deinit(&functions->codes);
    intern_deinit(&functions->names);
    file_tables_close(&functions->tables);
    free(functions);
}

uint64_t haskell_functions_symbol(const struct haskell_functions *functions, const char *name)
{
    return file_symbol(&functions->tables, name).start;
}

static struct code *code_named(struct haskell_functions *functions, enum trace_function_kind kind,
                               const char *module, const char *name)
{
    AUTO_FREE char *key = format_string("%s\n%s", module, name);
    struct trace_function function = {kind, name,     module, functions->object->file.path,
                                      "",   .line = 0};
    bool is_new;
    uint32_t id = intern_string(&functions->names, key, &is_new);

    if (is_new)
        vector_push(&functions->codes, named_code_create(&function));
    return functions->codes.items[id];
}

/* `module` is NULL where not even that is known. */
static struct haskell_function unexported(struct haskell_functions *functions, const char *module,
                                          uint64_t function_start, uint64_t start)
{
    const char *object = basename(functions->object->file.path);
    AUTO_FREE char *name =
        format_string("%s+0x%" PRIx64, module ? "unexported" : object, function_start);
    struct code *code =
        code_named(functions, module ? TRACE_HASKELL : TRACE_UNNAMED, module ?: object, name);

    return (struct haskell_function){CODE_UNEXPORTED, code, start};
}

/* The type of the function or thunk whose code starts at `address`, or 0. */
static uint32_t closure_at(const struct stretch *stretch, uint64_t address)
{
    struct info_table table;

    if (address < stretch->start + sizeof(table) || address > stretch->end)
        return 0;
    memcpy(&table, stretch->bytes + (address - stretch->start) - sizeof(table), sizeof(table));
    return table.type >= CLOSURE_FUN && table.type <= CLOSURE_THUNK_STATIC &&
                   table.pointer_count < MAX_FREE_VARIABLES &&
                   table.other_count < MAX_FREE_VARIABLES
               ? table.type
               : 0;
}

static bool is_top_level(uint32_t type)
{
    return type == CLOSURE_FUN_STATIC || type == CLOSURE_THUNK_STATIC;
}

/* Whether the code in [from, to) holds `target` as a 32-bit address, absolute or relative. */
static bool refers_to(const struct stretch *stretch, uint64_t from, uint64_t to, uint64_t target)
{
    int32_t field;

    for (uint64_t at = MAX(from, stretch->start); at + sizeof(field) <= MIN(to, stretch->end);
         at++) {
        memcpy(&field, stretch->bytes + (at - stretch->start), sizeof(field));
        if ((uint32_t)field == target || at + sizeof(field) + field == target)
            return true;
    }
    return false;
}

static bool has_source_name(const struct symbol *symbol, struct source_name *name)
{
    return symbol && source_name_of(symbol->name, name);
}

static struct haskell_function named(struct haskell_functions *functions,
                                     const struct source_name *name, uint64_t start)
{
    return (struct haskell_function){
        CODE_NAMED, code_named(functions, TRACE_HASKELL, name->module, name->name), start};
}

static struct stretch read_stretch(const struct haskell_functions *functions, uint64_t address)
{
    uint64_t low = functions->text.start, high = functions->text.end;
    struct stretch stretch = {address - MIN(REACH, address - low),
                              address + MIN(REACH, high - address), NULL};

    stretch.bytes = allocate(stretch.end - stretch.start + 1, 1);
    if (!object_read_code(functions->object, stretch.start, stretch.bytes,
                          stretch.end - stretch.start))
        stretch.end = stretch.start;
    return stretch;
}

/* For an address between the bodies of two symbols, either of which may be NULL. */
static struct haskell_function in_gap(struct haskell_functions *functions, uint64_t address,
                                      const struct symbol *before, const struct symbol *after)
{
    CLEANUP(source_name_deinit) struct source_name previous = {0}, next = {0};
    struct stretch stretch = read_stretch(functions, address);
    AUTO_FREE uint8_t *bytes = stretch.bytes;
    uint64_t floor = MAX(stretch.start, before ? before->address + before->size : 0);
    uint64_t ceiling = MIN(stretch.end, after ? after->address : UINT64_MAX);
    uint64_t start = address & -(uint64_t)CODE_ALIGNMENT;

    while (start > floor && !closure_at(&stretch, start))
        start -= CODE_ALIGNMENT;
    if (start <= floor)
        return (struct haskell_function){CODE_SYSTEM, NULL, 0};

    uint64_t owner = start;
    while (owner < ceiling && !is_top_level(closure_at(&stretch, owner)))
        owner += CODE_ALIGNMENT;

    bool follows_module = has_source_name(before, &previous);
    if (has_source_name(after, &next) && owner == after->address &&
        refers_to(&stretch, start, owner + after->size, start))
        return named(functions, &next, start);
    if (owner >= ceiling)
        owner = start;

    /* Only its own module can refer to it; and since some code does, that module ends with none. */
    if (follows_module && refers_to(&stretch, before->address, floor, owner))
        return unexported(functions, previous.module, owner, start);
    return unexported(functions, next.module, owner, start);
}

static bool has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text);

    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

static bool is_system_symbol(const struct symbol *symbol)
{
    return strncmp(symbol->name + strspn(symbol->name, "_"), "stg_", strlen("stg_")) == 0 ||
           has_suffix(symbol->name, "_info") || has_suffix(symbol->name, "zh");
}

/* The C compiler may have added a suffix, such as ".isra.0". */
static bool is_collector_symbol(const struct symbol *symbol)
{
    static const char *const names[] = {"scheduleDoGC", "GarbageCollect", "gcWorkerThread",
                                        "nonmovingMark_"};
    size_t length = strcspn(symbol->name, ".");

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strlen(names[i]) == length && memcmp(symbol->name, names[i], length) == 0)
            return true;
    }
    return false;
}

struct haskell_function haskell_functions_at(struct haskell_functions *functions, uint64_t address)
{
    const symbol_list *symbols = functions->tables.code;
    size_t count = count_up_to(symbols, address);
    const struct symbol *before = count ? &symbols->items[count - 1] : NULL;
    bool is_inside = before && address - before->address < before->size;
    CLEANUP(source_name_deinit) struct source_name name = {0};

    if (is_inside && is_collector_symbol(before))
        return (struct haskell_function){CODE_COLLECTOR, NULL, 0};
    /* GHC emits no .eh_frame. */
    if (!range_holds(functions->text, address) ||
        range_list_find(&functions->tables.described, address))
        return (struct haskell_function){CODE_FOREIGN, NULL, 0};
    if (!is_inside)
        return in_gap(functions, address, before,
                      count < symbols->count ? &symbols->items[count] : NULL);
    if (has_source_name(before, &name))
        return named(functions, &name, before->address);
    return (struct haskell_function){is_system_symbol(before) ? CODE_SYSTEM : CODE_FOREIGN, NULL,
                                     before->address};
}

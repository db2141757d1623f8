#include "daemon/runtimes/beam/module.h"

#include <sys/param.h>

#include "daemon/unwind/live_code.h"
#include "lib/base/range.h"

/* The record is a series of C structs, each with a name at its end and its padding after that. */
enum {
    MODULE_PADDING = 6,
    RANGE_PADDING = 2,
    LINE_PADDING = 2,
    MAX_FUNCTION_SIZE = 1 << 20, /* no more of one is decoded */
};

#define FRAGMENT_PREFIX "global::"
#define PROLOGUE_SUFFIX "-CodeInfoPrologue"

static const char *text_of(const struct beam_module *module, uint32_t id)
{
    return intern_key(&module->strings, id, NULL);
}

const struct beam_function *beam_module_function_at(const struct beam_module *module,
                                                    uint64_t offset)
{
    size_t count = count_up_to(&module->functions, offset);

    return count && offset < module->functions.items[count - 1].end
               ? &module->functions.items[count - 1]
               : NULL;
}

/* The function's `count`th line of all the module's, if it is the function's own. */
static const struct beam_line *line_in(const struct beam_module *module,
                                       const struct beam_function *function, size_t count)
{
    if (!count || count > module->lines.count)
        return NULL;

    const struct beam_line *line = &module->lines.items[count - 1];
    return line->start >= function->start && line->start < function->end ? line : NULL;
}

static const struct beam_line *first_line(const struct beam_module *module,
                                          const struct beam_function *function)
{
    return line_in(module, function,
                   1 + (function->start ? count_up_to(&module->lines, function->start - 1) : 0));
}

struct trace_function beam_module_describe(const struct beam_module *module,
                                           const struct beam_function *function)
{
    const struct beam_line *first = first_line(module, function);

    return (struct trace_function){function->role == BEAM_FUNCTION ? TRACE_BEAM : TRACE_JIT,
                                   text_of(module, function->name),
                                   text_of(module, function->module),
                                   text_of(module, module->object),
                                   first ? text_of(module, first->file) : "",
                                   .line = first ? first->number : 0};
}

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    const struct beam_module *module = CONTAINER_OF(code, struct beam_module, code);
    uint64_t offset = address & ~BEAM_NO_LINE;
    const struct beam_function *function = beam_module_function_at(module, offset);
    const struct beam_line *line = line_in(module, function, count_up_to(&module->lines, offset));
    struct named_frame named = {beam_module_describe(module, function), .file = ""};

    if (line && address == offset) {
        named.file = text_of(module, line->file);
        named.line = line->number;
    }
    vector_push(names, named);
}

const beam_transfer_list *beam_module_transfers(struct beam_module *module,
                                                const struct beam_function *function,
                                                struct target_memory memory)
{
    vector_resize(&module->transfers, module->functions.count);

    beam_transfer_list *transfers = &module->transfers.items[function - module->functions.items];
    if (!transfers->capacity && function->role == BEAM_FUNCTION) {
        struct live_code live = live_code_of(memory);

        vector_reserve(transfers, 1);
        beam_list_transfers(&live.code, module->base + function->entry,
                            module->base + MIN(function->end, function->entry + MAX_FUNCTION_SIZE),
                            transfers);
    }
    return transfers;
}

const struct beam_transfer *beam_module_call_before(struct beam_module *module, uint64_t pc,
                                                    struct target_memory memory)
{
    const struct beam_function *function = beam_module_function_at(module, pc - module->base);
    const beam_transfer_list *all =
        function ? beam_module_transfers(module, function, memory) : NULL;
    size_t count = all ? count_up_to(all, pc) : 0;

    return count && all->items[count - 1].next == pc && !all->items[count - 1].is_jump
               ? &all->items[count - 1]
               : NULL;
}

bool beam_module_knows_line(struct beam_module *module, uint64_t offset,
                            struct target_memory memory)
{
    const struct beam_function *function = beam_module_function_at(module, offset);
    size_t count = count_up_to(&module->lines, offset);
    const struct beam_line *line = function ? line_in(module, function, count) : NULL;

    if (!line)
        return false;

    const struct beam_line *next = line_in(module, function, count + 1);
    if (next && next->number == line->number && next->file == line->file)
        return true;
    if (line->start <= function->entry)
        return false;

    const beam_transfer_list *all = beam_module_transfers(module, function, memory);
    for (size_t i = count_up_to(all, module->base + line->start); i < all->count; i++) {
        if (!all->items[i].is_jump || all->items[i].kind != BEAM_TO_ADDRESS)
            return module->base + offset < all->items[i].next;
    }
    return false;
}

static void destroy(struct code *code)
{
    struct beam_module *module = CONTAINER_OF(code, struct beam_module, code);

    vector_deinit(&module->functions);
    vector_deinit(&module->lines);
    intern_deinit(&module->strings);
    intern_deinit(&module->offsets);
    vector_deinit(&module->addresses);
    vector_each (transfers, &module->transfers)
        vector_deinit(transfers);
    vector_deinit(&module->transfers);
    free(module);
}

static const struct code_operations operations = {.name = name_address, .destroy = destroy};

static const char *take_name(struct cursor *record, size_t padding)
{
    size_t size = cursor_integer(record, sizeof(uint16_t));
    const char *name = (const char *)cursor_take(record, size);

    cursor_take(record, padding);
    record->failed |= !name || !size || name[size - 1];
    return record->failed ? "" : name;
}

static char unescape(const char **text)
{
    static const char letters[] = "bdefnrstv", characters[] = "\b\177\033\f\n\r \t\v";
    const char *letter = strchr(letters, **text);
    unsigned value = 0;

    if (strspn(*text, "01234567") < 3) {
        char plain = *(*text)++;
        return letter ? characters[letter - letters] : plain;
    }
    for (int i = 0; i < 3; i++)
        value = value * 8 + *(*text)++ - '0';
    return value;
}

/* Copies an atom without its quotes, and returns what follows it. */
static const char *unquote_atom(const char *text, char **to)
{
    if (*text != '\'') {
        size_t length = strcspn(text, ":/");

        *to = mempcpy(*to, text, length);
        return text + length;
    }
    for (text++; *text && *text != '\'';) {
        char character = *text++;

        *(*to)++ = character == '\\' && *text ? unescape(&text) : character;
    }
    return text + (*text != '\0');
}

/* "'Elixir.Demo':'-run/1-fun-0-'/2", perhaps with PROLOGUE_SUFFIX. */
static bool name_function(struct beam_module *module, const char *text,
                          struct beam_function *function)
{
    AUTO_FREE char *plain = copy_string(text);
    char *end = plain;

    text = unquote_atom(text, &end);
    if (*text++ != ':')
        return false;

    char *name = end;
    text = unquote_atom(text, &end);

    size_t digits = *text == '/' ? strspn(text + 1, "0123456789") : 0;
    if (!digits || (text[1 + digits] && strcmp(text + 1 + digits, PROLOGUE_SUFFIX) != 0))
        return false;
    end = mempcpy(end, text, 1 + digits);
    function->role = BEAM_FUNCTION;
    function->module = intern(&module->strings, plain, name - plain, NULL);
    function->name = intern(&module->strings, name, end - name, NULL);
    return true;
}

static void name_fragment(struct beam_module *module, const char *text,
                          struct beam_function *function)
{
    AUTO_FREE char *emulator = copy_string(basename(text_of(module, module->object)));

    function->role = BEAM_FRAGMENT;
    if (strcmp(text, FRAGMENT_PREFIX "process_main") == 0)
        function->role = BEAM_SCHEDULER_LOOP;
    else if (strcmp(text, FRAGMENT_PREFIX "garbage_collect") == 0)
        function->role = BEAM_COLLECTOR_FRAGMENT;
    else if (strstr(text, "::codeFooter"))
        function->role = BEAM_VENEERS;
    function->module = intern_string(&module->strings, emulator, NULL);
    function->name = intern_string(&module->strings, text, NULL);
}

/* A function's description and its room for a breakpoint are listed apart from the rest. */
static void add_function(struct beam_module *module, struct beam_function function)
{
    struct beam_function *last =
        module->functions.count ? &module->functions.items[module->functions.count - 1] : NULL;

    if (last && last->end == function.start && last->name == function.name &&
        last->module == function.module) {
        last->entry =
            MAX(function.start, last->start + BEAM_BREAKPOINT_SIZE) - BEAM_BREAKPOINT_SIZE;
        last->end = function.end;
    } else if (function.end > function.start) {
        function.entry = function.start;
        vector_push(&module->functions, function);
    }
}

static void parse_range(struct beam_module *module, struct cursor *record)
{
    struct beam_function function = {.start = cursor_integer(record, sizeof(uint32_t))};

    function.end = cursor_integer(record, sizeof(uint32_t));

    uint32_t line_count = cursor_integer(record, sizeof(uint32_t));
    const char *name = take_name(record, RANGE_PADDING);

    record->failed |= function.start > function.end || function.end > module->size;
    if (!name_function(module, name, &function))
        name_fragment(module, name, &function);
    add_function(module, function);
    if (module->functions.count)
        function = module->functions.items[module->functions.count - 1];

    for (uint32_t i = 0; i < line_count && !record->failed; i++) {
        struct beam_line line = {.start = cursor_integer(record, sizeof(uint32_t))};

        line.number = cursor_integer(record, sizeof(uint32_t));
        line.file = intern_string(&module->strings, take_name(record, LINE_PADDING), NULL);
        if (line.start < function.start)
            line.start = function.start; /* its first line is noted before it is aligned */
        if (line.start < function.end)
            vector_push(&module->lines, line);
    }
}

static int compare_functions(const void *left, const void *right)
{
    return COMPARE(((const struct beam_function *)left)->start,
                   ((const struct beam_function *)right)->start);
}

struct beam_module *beam_module_parse(struct cursor record, const char *object)
{
    struct beam_module *module = allocate(1, sizeof(*module));
    uint32_t kind = cursor_integer(&record, sizeof(uint64_t));

    code_init(&module->code, &operations);
    module->object = intern_string(&module->strings, object, NULL);
    module->base = cursor_integer(&record, sizeof(uint64_t));

    uint32_t range_count = cursor_integer(&record, sizeof(uint32_t));
    module->size = cursor_integer(&record, sizeof(uint32_t));
    take_name(&record, MODULE_PADDING);
    for (uint32_t i = 0; i < range_count && !record.failed; i++)
        parse_range(module, &record);

    if (kind != BEAM_RECORD_MODULE || record.failed || record.left ||
        module->base + module->size <= module->base) {
        code_release(&module->code);
        return NULL;
    }
    vector_sort(&module->functions, compare_functions);
    return module;
}

#include "objects/symbols/go_table.h"

enum {
    INDEX_ENTRY_SIZE = 8, /* where a function starts, and where its record is */
    VALUES_OF_INLINED_CALLS = 2,
    DATA_OF_INLINED_CALLS = 3,
    MAX_INLINE_DEPTH = 256,
};

#define ABSENT UINT32_MAX

struct go_table {
    struct go_module module;
    struct cursor names, units, files, values, functions;
};

/* What is needed of the runtime's _func. `files`, `lines` and `calls` are tables of values. */
struct function {
    uint64_t start, end; /* from the start of the code */
    const char *name;
    uint32_t files, lines, calls;
    uint32_t unit, first_line, call_tree;
};

struct go_table *go_table_open(const struct elf_file *file)
{
    struct go_table *table = allocate(1, sizeof(*table));
    const struct go_module *module = &table->module;

    if (!go_module_find(&table->module, file)) {
        go_table_close(table);
        return NULL;
    }
    table->names = bytes_from(module->table, module->header.names);
    table->units = bytes_from(module->table, module->header.units);
    table->files = bytes_from(module->table, module->header.files);
    table->values = bytes_from(module->table, module->header.values);
    table->functions = bytes_from(module->table, module->header.functions);
    return table;
}

void go_table_close(struct go_table *table)
{
    if (table)
        go_module_deinit(&table->module);
    free(table);
}

static uint32_t number_at(struct cursor bytes, uint64_t offset)
{
    bytes = bytes_from(bytes, offset);

    uint32_t number = cursor_integer(&bytes, sizeof(number));
    return bytes.failed ? ABSENT : number;
}

/* The section's bytes end with a NUL. */
static const char *text_at(struct cursor bytes, uint64_t offset)
{
    return offset < bytes.left ? (const char *)bytes.next + offset : "";
}

static bool is_before_1_20(const struct go_table *table)
{
    return table->module.header.magic == GO_MAGIC_1_18;
}

static bool read_function(const struct go_table *table, uint64_t index, struct function *function)
{
    uint64_t entry = index * INDEX_ENTRY_SIZE;
    struct cursor record = bytes_from(table->functions, number_at(table->functions, entry + 4));

    function->start = number_at(table->functions, entry);
    function->end = number_at(table->functions, entry + INDEX_ENTRY_SIZE);
    cursor_take(&record, 4);
    function->name = text_at(table->names, cursor_integer(&record, 4));
    cursor_take(&record, 12);
    function->files = cursor_integer(&record, 4);
    function->lines = cursor_integer(&record, 4);

    uint64_t value_count = cursor_integer(&record, 4);
    function->unit = cursor_integer(&record, 4);
    function->first_line = is_before_1_20(table) ? 0 : cursor_integer(&record, 4);
    cursor_take(&record, 3);

    uint64_t data_count = cursor_integer(&record, 1);
    function->calls =
        value_count > VALUES_OF_INLINED_CALLS ? number_at(record, 4L * VALUES_OF_INLINED_CALLS) : 0;
    function->call_tree = data_count > DATA_OF_INLINED_CALLS
                              ? number_at(record, 4 * (value_count + DATA_OF_INLINED_CALLS))
                              : ABSENT;
    return !record.failed && *function->name && function->start <= function->end &&
           function->end != ABSENT;
}

char *go_table_into_symbols(struct go_table *table, symbol_list *symbols)
{
    char *names = table->module.table_section;
    struct function function;

    for (uint64_t i = 0;
         i < table->module.header.function_count && read_function(table, i, &function); i++)
        vector_push(symbols, (struct symbol){.address = table->module.text_start + function.start,
                                             .size = function.end - function.start,
                                             .name = function.name,
                                             .kind = SYMBOL_FUNCTION});
    table->module.table_section = NULL;
    go_table_close(table);
    return names;
}

static bool find_function(const struct go_table *table, uint64_t offset, struct function *function)
{
    uint64_t low = 0, high = table->module.header.function_count;

    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;

        *(number_at(table->functions, middle * INDEX_ENTRY_SIZE) <= offset ? &low : &high) = middle;
    }
    return read_function(table, low, function) && offset >= function->start &&
           offset < function->end;
}

/* A table of values is pairs: a zigzagged change, and how many instructions it holds for. */
static uint32_t value_at(const struct go_table *table, uint32_t values, uint64_t within)
{
    struct cursor pairs = bytes_from(table->values, values);
    uint32_t value = ABSENT;

    for (uint64_t end = 0; values && !pairs.failed;) {
        uint32_t change = cursor_varint(&pairs);

        if (!change && end)
            break;
        value += -(change & 1) ^ change >> 1;
        end += cursor_varint(&pairs) * table->module.header.instruction_size;
        if (within < end)
            return value;
    }
    return ABSENT;
}

static struct go_frame place_at(const struct go_table *table, const struct function *function,
                                uint64_t within)
{
    uint64_t file = value_at(table, function->files, within);
    uint32_t line = value_at(table, function->lines, within);

    return (struct go_frame){
        .function = function->name,
        .first_line = function->first_line,
        .file = text_at(table->files, number_at(table->units, 4 * (function->unit + file))),
        .line = line == ABSENT ? 0 : line,
    };
}

/* Names `frame` after the call inlined at `within`, and moves that to the call itself. */
static bool leave_inlined_call(const struct go_table *table, const struct function *function,
                               uint64_t *within, struct go_frame *frame)
{
    uint64_t index = value_at(table, function->calls, *within);
    bool is_old = is_before_1_20(table);
    struct cursor call =
        bytes_from(table->module.function_data,
                   function->call_tree + (is_old ? 20 * index + 12 : 16 * index + 4));
    const char *name = text_at(table->names, cursor_integer(&call, 4));
    uint32_t caller = cursor_integer(&call, 4), first_line = is_old ? 0 : cursor_integer(&call, 4);

    if (index == ABSENT || function->call_tree == ABSENT || call.failed || !*name ||
        caller >= function->end - function->start)
        return false;
    frame->function = name;
    frame->first_line = first_line;
    *within = caller;
    return true;
}

void go_table_frames_at(const struct go_table *table, uint64_t address, go_frames *frames)
{
    uint64_t offset = address - table->module.text_start;
    struct function function;

    if (!find_function(table, offset, &function))
        return;

    uint64_t within = offset - function.start;
    for (int depth = 0;; depth++) {
        struct go_frame frame = place_at(table, &function, within);
        bool is_inlined =
            depth < MAX_INLINE_DEPTH && leave_inlined_call(table, &function, &within, &frame);

        vector_push(frames, frame);
        if (!is_inlined)
            return;
    }
}

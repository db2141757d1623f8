#include "daemon/runtimes/jvm/method.h"

#include <sys/param.h>

#include "daemon/runtimes/jvm/names.h"

enum {
    HAS_LINES = 1 << 0, /* among a ConstMethod's flags */
    MAX_LINE_TABLE_SIZE = 128 << 10,
    USUAL_SYMBOL_SIZE = 128,

    /* A byte of a line table holds two small steps, unless it is one of these. */
    END_OF_LINES = 0,
    LONG_STEPS = 0xff,
    LINE_STEP_BITS = 3,
};

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    vector_push(names, jvm_method_at(CONTAINER_OF(code, struct jvm_method, code), address));
}

static void destroy(struct code *code)
{
    struct jvm_method *method = CONTAINER_OF(code, struct jvm_method, code);
    const struct trace_function *function = &method->function;
    const char *strings[] = {function->name, function->module, function->file, function->variant};

    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free((char *)strings[i]);
    vector_deinit(&method->lines);
    free(method);
}

static const struct code_operations operations = {.name = name_address, .destroy = destroy};

/* NULL, or a text that is not empty and is to be freed. */
static char *read_symbol(const struct jvm_reader *reader, uint64_t address)
{
    uint64_t start = reader->layout.symbol.text;
    struct jvm_struct copy = {0};
    size_t got = address % WORD_SIZE
                     ? 0
                     : memory_read(reader->memory, address, copy.bytes, USUAL_SYMBOL_SIZE);
    size_t length = jvm_field(&copy, reader->layout.symbol.length, sizeof(uint16_t));
    char *text = allocate(length + 1, 1);

    if (start + length <= got)
        memcpy(text, copy.bytes + start, length);
    else
        memory_read(reader->memory, address + start, text, length);
    if (!length || strlen(text) != length) {
        free(text);
        return NULL;
    }
    java_text_to_utf8(text);
    return text;
}

struct pool {
    uint64_t address;
    struct jvm_struct header;
};

static char *read_constant(const struct jvm_reader *reader, const struct pool *pool, uint64_t index)
{
    uint64_t slot = pool->address + reader->layout.pool.size + index * WORD_SIZE;

    if (!index || index >= jvm_field(&pool->header, reader->layout.pool.length, sizeof(uint32_t)))
        return NULL;
    return read_symbol(reader, memory_word(reader->memory, slot));
}

static bool read_names(const struct jvm_reader *reader, const struct jvm_struct *header,
                       struct trace_function *function)
{
    const struct jvm_layout *layout = &reader->layout;
    struct pool pool = {.address = jvm_field(header, layout->const_method.pool, WORD_SIZE)};

    if (!jvm_struct_read(reader, pool.address, layout->pool.size, &pool.header))
        return false;

    uint64_t holder = jvm_field(&pool.header, layout->pool.holder, WORD_SIZE);
    AUTO_FREE char *class =
        read_symbol(reader, memory_word(reader->memory, holder + layout->class_name));
    AUTO_FREE char *descriptor = read_constant(
        reader, &pool, jvm_field(header, layout->const_method.signature, sizeof(uint16_t)));
    AUTO_FREE char *source = read_constant(
        reader, &pool, jvm_field(&pool.header, layout->pool.source_file, sizeof(uint16_t)));

    if (!class || !descriptor)
        return false;
    *function = (struct trace_function){
        .kind = TRACE_JAVA,
        .name = read_constant(reader, &pool,
                              jvm_field(header, layout->const_method.name, sizeof(uint16_t))),
        .module = java_class_name(class),
        .object = JAVA_OBJECT,
        .file = java_source_path(class, source ?: ""),
        .variant = java_parameters(descriptor),
        .shared_with = "",
        .package = "",
    };
    return function->name && function->variant;
}

static uint32_t signed_step(struct cursor *table, unsigned version)
{
    uint32_t folded = jvm_compressed(table, version);

    return folded >> 1 ^ -(folded & 1);
}

static int compare_lines(const void *left, const void *right)
{
    const struct jvm_line *first = left, *second = right;

    return COMPARE(first->index, second->index) ?: COMPARE(first->number, second->number);
}

/* The table follows the bytecode, and ends somewhere within `size`. */
static bool read_lines(const struct jvm_reader *reader, struct jvm_method *method, size_t size)
{
    AUTO_FREE uint8_t *bytes = allocate(size + 1, 1);
    struct cursor table =
        cursor_over(bytes, memory_read(reader->memory, method->bytecode.end, bytes, size));
    struct jvm_line line = {0};

    for (uint8_t byte; (byte = cursor_integer(&table, 1)) != END_OF_LINES;) {
        bool is_long = byte == LONG_STEPS;

        line.index +=
            is_long ? signed_step(&table, reader->layout.version) : byte >> LINE_STEP_BITS;
        line.number += is_long ? signed_step(&table, reader->layout.version)
                               : byte & ((1U << LINE_STEP_BITS) - 1);
        vector_push(&method->lines, line);
    }
    vector_sort(&method->lines, compare_lines);
    return !table.failed;
}

struct jvm_method *jvm_method_read(const struct jvm_reader *reader, uint64_t address)
{
    const struct jvm_layout *layout = &reader->layout;
    uint64_t const_method = memory_word(reader->memory, address + layout->method.const_method);
    struct jvm_struct header;

    if (address % WORD_SIZE ||
        !jvm_struct_read(reader, const_method, layout->const_method.size, &header))
        return NULL;

    uint64_t size = jvm_field(&header, layout->const_method.words, sizeof(uint32_t)) * WORD_SIZE;
    uint64_t fixed_size = layout->const_method.size +
                          jvm_field(&header, layout->const_method.code_size, sizeof(uint16_t));
    if (size < fixed_size)
        return NULL;

    struct jvm_method *method = allocate(1, sizeof(*method));
    bool has_lines = jvm_field(&header, layout->const_method.flags, 1) & HAS_LINES;

    code_init(&method->code, &operations);
    method->address = address;
    method->const_method = const_method;
    method->bytecode =
        (struct range){const_method + layout->const_method.size, const_method + fixed_size, 0};
    if (!read_names(reader, &header, &method->function) ||
        (has_lines && !read_lines(reader, method, MIN(size - fixed_size, MAX_LINE_TABLE_SIZE)))) {
        code_release(&method->code);
        return NULL;
    }
    method->function.line = jvm_method_line(method, 0);
    return method;
}

uint32_t jvm_method_line(const struct jvm_method *method, int64_t index)
{
    size_t low = 0, high = method->lines.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (method->lines.items[middle].index <= MAX(index, 0))
            low = middle + 1;
        else
            high = middle;
    }
    return low ? method->lines.items[low - 1].number : 0;
}

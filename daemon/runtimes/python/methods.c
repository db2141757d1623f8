#include "daemon/runtimes/python/methods.h"

/* In words, from the headers of 3.10 */
enum {
    FUNCTION_GLOBALS = 2,
    FUNCTION_QUALIFIED_NAME = 5,
    FUNCTION_CODE = 6,
    FUNCTION_ATTRIBUTES = 11, /* has __wrapped__, if it is a decorator's */
    DESCRIPTOR_FUNCTIONS = 2, /* a classmethod has one there, and a property three */
    TYPE_FLAGS = 21,
    TYPE_ATTRIBUTES = 33,
};

enum {
    FLAGS_OF_CLASS = 1 << 9 | 1 << 12, /* on the heap, and ready */
    MAX_ITEMS = 1024,
    MAX_WRAPPER_ITEMS = 4,
};

struct method {
    struct python_heap heap;
    uint64_t globals, code, name;
    uint64_t qualified_name; /* the string, once it is found */
};

static bool read_function(struct method *method, uint64_t object, uint64_t *words)
{
    if (!memory_read_exactly(method->heap.memory, object, words,
                             (FUNCTION_ATTRIBUTES + 1) * sizeof(*words)))
        return false;
    if (words[FUNCTION_CODE] == method->code && words[FUNCTION_GLOBALS] == method->globals)
        method->qualified_name = words[FUNCTION_QUALIFIED_NAME];
    return true;
}

/* Types go unchecked: only the function itself holds both the code and the globals. */
static void search_attribute(struct method *method, uint64_t object)
{
    uint64_t words[FUNCTION_ATTRIBUTES + 1], inner[FUNCTION_ATTRIBUTES + 1];
    python_items items = {0};

    if (!read_function(method, object, words) || method->qualified_name)
        return;
    for (int i = 0; i < 3; i++)
        read_function(method, words[DESCRIPTOR_FUNCTIONS + i], inner);
    python_read_items(method->heap, words[FUNCTION_ATTRIBUTES], MAX_WRAPPER_ITEMS, &items);
    vector_each (item, &items)
        read_function(method, item->value, inner);
    vector_deinit(&items);
}

/* Names are interned, so their addresses can be compared. */
static void search_items(struct method *method, const python_items *items)
{
    vector_each (item, items) {
        if (item->key == method->name)
            return search_attribute(method, item->value);
    }
}

static void search_class(struct method *method, uint64_t object)
{
    uint64_t words[TYPE_ATTRIBUTES + 1];
    python_items items = {0};

    if (!memory_read_exactly(method->heap.memory, object, words, sizeof(words)) ||
        (words[TYPE_FLAGS] & FLAGS_OF_CLASS) != FLAGS_OF_CLASS || words[TYPE_FLAGS] > UINT32_MAX)
        return;
    python_read_items(method->heap, words[TYPE_ATTRIBUTES], MAX_ITEMS, &items);
    search_items(method, &items);
    vector_deinit(&items);
}

char *python_method_name(struct python_heap heap, uint64_t globals, uint64_t code)
{
    struct method method = {heap, globals, code,
                            .name =
                                memory_word(heap.memory, code + heap.layout->settings.code_name)};
    python_items items = {0};

    python_read_items(heap, globals, MAX_ITEMS, &items);
    search_items(&method, &items);

    /* A module's own classes come after those that it imports. */
    for (size_t i = items.count; i-- > 0 && !method.qualified_name;)
        search_class(&method, items.items[i].value);
    vector_deinit(&items);

    /* A decorator gives its wrapper the name of what it wraps. */
    char *name = method.qualified_name ? python_read_string(heap, method.qualified_name) : NULL;
    const char *dot = name ? strrchr(name, '.') : NULL;
    if (dot && python_string_equals(heap, method.name, dot + 1))
        return name;
    free(name);
    return NULL;
}

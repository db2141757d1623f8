#include "objects/tables/names.h"

#include <sys/param.h>

#define STRINGS_OF(function)                                                                       \
    {                                                                                              \
        &(function)->name, &(function)->module, &(function)->file, &(function)->variant,           \
            &(function)->shared_with, &(function)->package                                         \
    }

void function_write(const struct trace_function *function, byte_vector *bytes)
{
    const char *const *strings[] = STRINGS_OF(function);

    bytes_add_varint(bytes, function->kind);
    bytes_add_varint(bytes, function->line);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        bytes_add_string(bytes, *strings[i]);
}

struct trace_function function_read(struct cursor *bytes, const char *object)
{
    uint64_t kind = cursor_varint(bytes);
    struct trace_function function = {kind <= TRACE_HASKELL ? kind : TRACE_NATIVE,
                                      .object = kind == TRACE_MARKER ? "" : object};
    const char **strings[] = STRINGS_OF(&function);

    function.line = cursor_varint(bytes);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = cursor_string(bytes);
    return function;
}

void address_names_write(const struct address_names *names, byte_vector *bytes)
{
    size_t count = MIN(names->frames.count, MAX_NAMED_FRAMES);

    bytes_add_varint(bytes, count);
    for (size_t i = 0; i < count; i++) {
        function_write(&names->frames.items[i].function, bytes);
        bytes_add_string(bytes, names->frames.items[i].file);
        bytes_add_varint(bytes, names->frames.items[i].line);
    }
    function_write(&names->callee, bytes);
}

bool address_names_read(struct address_names *names, struct cursor *bytes, const char *object)
{
    uint64_t count = cursor_varint(bytes);

    if (!count || count > MAX_NAMED_FRAMES)
        return false;
    vector_resize(&names->frames, count);
    vector_each (frame, &names->frames) {
        frame->function = function_read(bytes, object);
        frame->file = cursor_string(bytes);
        frame->line = cursor_varint(bytes);
    }
    names->callee = function_read(bytes, object);
    return !bytes->failed;
}

/* Python objects in a live process. Any of them may have been freed since it was pointed at. */
#pragma once

#include "daemon/core/target_memory.h"
#include "daemon/runtimes/python/layout.h"
#include "lib/base/bytes.h"

struct python_heap {
    struct target_memory memory;
    const struct python_layout *layout;
};

/* UTF-8, to be freed; or NULL unless the bytes are characters of that width, and none is NUL. */
char *python_decode(struct cursor characters, unsigned width);

/* To be freed; NULL if it is no string. */
char *python_read_string(struct python_heap heap, uint64_t object);
bool python_string_equals(struct python_heap heap, uint64_t object, const char *text);

/* Appends the contents of a `bytes`. */
bool python_read_bytes(struct python_heap heap, uint64_t object, byte_vector *bytes);

struct python_item {
    uint64_t key, value;
};

typedef VECTOR(struct python_item) python_items;

/* Appends a dictionary's first items, at most `limit`. */
void python_read_items(struct python_heap heap, uint64_t dictionary, size_t limit,
                       python_items *items);

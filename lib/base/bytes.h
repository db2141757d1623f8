/* Writes what a cursor reads. */
#pragma once

#include <stdint.h>

#include "lib/base/cursor.h"
#include "lib/base/vector.h"

typedef VECTOR(uint8_t) byte_vector;

static inline void bytes_deinit(byte_vector *bytes)
{
    vector_deinit(bytes);
}

#define AUTO_BYTES CLEANUP(bytes_deinit) byte_vector

static inline struct cursor bytes_cursor(const byte_vector *bytes)
{
    return cursor_over(bytes->items, bytes->count);
}

static inline void bytes_add(byte_vector *bytes, const void *added, size_t size)
{
    vector_append(bytes, added, size);
}

/* Unsigned LEB128. */
static inline void bytes_add_varint(byte_vector *bytes, uint64_t value)
{
    vector_reserve(bytes, bytes->count + 10);
    for (; value >= 0x80; value >>= 7)
        bytes->items[bytes->count++] = value | 0x80;
    bytes->items[bytes->count++] = value;
}

/* With its NUL. NULL is written as "". */
static inline void bytes_add_string(byte_vector *bytes, const char *text)
{
    bytes_add(bytes, text ?: "", strlen(text ?: "") + 1);
}

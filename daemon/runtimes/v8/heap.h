/*
 * Reads V8's objects from a live process. An object is named by its tagged address, and may have
 * moved or died since that was learnt, so each reader checks what it finds.
 */
#pragma once

#include "bpf/runtimes/v8_frames.h"
#include "daemon/core/target_memory.h"
#include "daemon/runtimes/v8/engine.h"

enum {
    V8_OBJECT_HEAD_SIZE = 128,
    V8_KNOWN_MAPS = 64,
    V8_NO_TYPE = -2,
    V8_ARRAY_ITEMS = 16, /* the offset in any array, after its map and length */
};

struct v8_heap {
    struct target_memory memory;
    const struct v8_layout *layout;
    struct {
        uint64_t map;
        int32_t type;
    } known_maps[V8_KNOWN_MAPS];
};

/* The start of an object. Zeros where it could not be read. */
struct v8_object {
    uint64_t address;
    int32_t type; /* V8_NO_TYPE if it is no object */
    uint8_t bytes[V8_OBJECT_HEAD_SIZE];
};

typedef VECTOR(uint16_t) v8_text; /* UTF-16 */

struct v8_object v8_read_object(struct v8_heap *heap, uint64_t address);

static inline uint64_t v8_field(const struct v8_object *object, size_t offset)
{
    struct cursor cursor = cursor_over(object->bytes, sizeof(object->bytes));

    cursor_take(&cursor, offset);
    return cursor_integer(&cursor, WORD_SIZE);
}

/* A small integer is in a word's upper half. -1 if the word is not one. */
static inline int32_t v8_integer(uint64_t word)
{
    return (uint32_t)word ? -1 : (int32_t)(word >> 32);
}

/* All items of an array, each of `item_size` bytes. False, and none, if they are over `limit`. */
bool v8_read_array(struct v8_heap *heap, uint64_t array, size_t item_size, size_t limit,
                   byte_vector *bytes);

/* -1 if it is no string. */
int64_t v8_string_length(const struct v8_object *string);

/* Appends a string, of any representation. False if it is none, or longer than `limit`. */
bool v8_read_string(struct v8_heap *heap, uint64_t string, size_t limit, v8_text *text);

/* As UTF-8, to be freed. A NUL or half a surrogate pair becomes U+FFFD. */
char *v8_text_encode(const uint16_t *units, size_t count);

/* A short string as UTF-8, to be freed; NULL if it is none. */
char *v8_read_name(struct v8_heap *heap, uint64_t string);

#include "daemon/runtimes/python/heap.h"

#include <sys/param.h>

/* From CPython's headers */
enum {
    OBJECT_LENGTH = 16,
    STRING_HEADER_SIZE = 40,
    STRING_COMPACT = 0x20,
    STRING_ASCII = 0x40,
    BYTES_CONTENTS = 32,
    DICTIONARY_KEYS = 32,
    KEYS_GENERAL = 0, /* the kind whose entries start with a hash */
    WORD = sizeof(uint64_t),
};

enum {
    MAX_STRING_LENGTH = 4096,
    MAX_BYTES_SIZE = 1 << 20,
};

static char *encode(char *end, uint32_t character)
{
    unsigned following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

    /* That is how Python holds a path's bytes that are not UTF-8. */
    if (!following || (character >= 0xdc80 && character <= 0xdcff)) {
        *end++ = (char)character;
        return end;
    }
    *end++ = (char)(0xff80 >> following | character >> 6 * following);
    while (following--)
        *end++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return end;
}

char *python_decode(struct cursor characters, unsigned width)
{
    if (characters.failed || (width != 1 && width != 2 && width != 4))
        return NULL;

    char *text = allocate(2 * characters.left + 1, 1), *end = text;
    while (characters.left) {
        uint32_t character = cursor_integer(&characters, width);

        if (!character || character > 0x10ffff) {
            free(text);
            return NULL;
        }
        end = encode(end, character);
    }
    return text;
}

char *python_read_string(struct python_heap heap, uint64_t object)
{
    const struct python_settings *offsets = &heap.layout->settings;
    uint64_t header[STRING_HEADER_SIZE / WORD];

    if (!memory_read_exactly(heap.memory, object, header, sizeof(header)))
        return NULL;

    uint64_t length = header[OBJECT_LENGTH / WORD], state = header[COUNT_OF(header) - 1];
    unsigned width = state >> 2 & 7;
    if (!(state & STRING_COMPACT) || length > MAX_STRING_LENGTH)
        return NULL;

    AUTO_FREE uint8_t *bytes = allocate(length * width + 1, 1);
    object += state & STRING_ASCII ? offsets->ascii_header : offsets->unicode_header;
    if (!memory_read_exactly(heap.memory, object, bytes, length * width))
        return NULL;
    return python_decode(cursor_over(bytes, length * width), width);
}

bool python_string_equals(struct python_heap heap, uint64_t object, const char *text)
{
    AUTO_FREE char *found = python_read_string(heap, object);

    return found && strcmp(found, text) == 0;
}

bool python_read_bytes(struct python_heap heap, uint64_t object, byte_vector *bytes)
{
    uint64_t size = memory_word(heap.memory, object + OBJECT_LENGTH), start = bytes->count;

    if (!size || size > MAX_BYTES_SIZE)
        return false;
    vector_resize(bytes, start + size);
    return memory_read_exactly(heap.memory, object + BYTES_CONTENTS, bytes->items + start, size);
}

struct entries {
    uint64_t address, count;
    bool have_hashes;
};

/* They follow a header, and then the hash table's indices. */
static struct entries find_entries(struct python_heap heap, uint64_t keys)
{
    uint64_t header[5];

    if (!keys || !memory_read_exactly(heap.memory, keys, header, sizeof(header)))
        return (struct entries){0};
    if (heap.layout->minor == 10) {
        uint64_t slots = header[1], width = slots <= 0xff ? 1 : slots <= 0xffff ? 2 : 4;

        return (struct entries){keys + sizeof(header) + slots * width, header[4], true};
    }

    uint64_t indices_size = UINT64_C(1) << (header[1] >> 8 & 0x3f);
    return (struct entries){keys + sizeof(header) - WORD + indices_size, header[3],
                            (header[1] >> 16 & 0xff) == KEYS_GENERAL};
}

void python_read_items(struct python_heap heap, uint64_t dictionary, size_t limit,
                       python_items *items)
{
    struct entries entries =
        find_entries(heap, memory_word(heap.memory, dictionary + DICTIONARY_KEYS));
    size_t count = MIN(entries.count, limit), stride = 2 + entries.have_hashes;
    AUTO_FREE uint64_t *words = allocate(count * stride + 1, WORD);

    if (!count || !memory_read_exactly(heap.memory, entries.address, words, count * stride * WORD))
        return;
    for (const uint64_t *key = words + entries.have_hashes; count--; key += stride) {
        if (key[0] && key[1])
            vector_push(items, (struct python_item){key[0], key[1]});
    }
}

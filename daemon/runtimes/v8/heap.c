#include "daemon/runtimes/v8/heap.h"

#include <sys/param.h>

enum {
    MAP_TYPE = 12,
    ARRAY_LENGTH = 8,

    /* A string's type is a set of bits. */
    FIRST_OTHER_TYPE = 128,
    REPRESENTATION = 7,
    SEQUENTIAL = 0,
    CONCATENATED = 1,
    EXTERNAL = 2,
    SLICED = 3,
    FORWARDED = 5,
    ONE_BYTE = 8,
    UNCACHED = 16, /* an external one that does not say where its characters are */

    STRING_LENGTH = 12,
    STRING_FIRST = 16,  /* characters, the left part, the parent or the target */
    STRING_SECOND = 24, /* the right part, the offset in the parent, or external characters */

    MAX_STRING_PARTS = 64,
    MAX_NAME_LENGTH = 4096,
    REPLACEMENT_CHARACTER = 0xfffd,
};

/* The maps of the objects that matter here are in read-only memory. */
static int32_t type_of_map(struct v8_heap *heap, uint64_t map)
{
    size_t slot = map / WORD_SIZE % (V8_KNOWN_MAPS - 3);
    uint16_t type;

    if (!v8_is_object(map))
        return V8_NO_TYPE;
    if (heap->known_maps[slot].map != map) {
        if (!memory_read_exactly(heap->memory, map - V8_TAG + MAP_TYPE, &type, sizeof(type)))
            return V8_NO_TYPE;
        heap->known_maps[slot].map = map;
        heap->known_maps[slot].type = type;
    }
    return heap->known_maps[slot].type;
}

struct v8_object v8_read_object(struct v8_heap *heap, uint64_t address)
{
    struct v8_object object = {address, V8_NO_TYPE, {0}};

    if (v8_is_object(address) &&
        memory_read(heap->memory, address - V8_TAG, object.bytes, sizeof(object.bytes)))
        object.type = type_of_map(heap, v8_field(&object, 0));
    return object;
}

/* What the head holds is not read again. */
static bool read_within(const struct v8_heap *heap, const struct v8_object *object, uint64_t offset,
                        void *bytes, size_t size)
{
    if (offset + size > sizeof(object->bytes))
        return memory_read_exactly(heap->memory, object->address - V8_TAG + offset, bytes, size);
    memcpy(bytes, object->bytes + offset, size);
    return true;
}

bool v8_read_array(struct v8_heap *heap, uint64_t array, size_t item_size, size_t limit,
                   byte_vector *bytes)
{
    struct v8_object object = v8_read_object(heap, array);
    int32_t length = v8_integer(v8_field(&object, ARRAY_LENGTH));

    bytes->count = 0;
    if (object.type < FIRST_OTHER_TYPE || length < 0 || length * item_size > limit)
        return false;
    vector_resize(bytes, length * item_size);
    if (read_within(heap, &object, V8_ARRAY_ITEMS, bytes->items, bytes->count))
        return true;
    bytes->count = 0;
    return false;
}

int64_t v8_string_length(const struct v8_object *string)
{
    if (string->type < 0 || string->type >= FIRST_OTHER_TYPE)
        return -1;
    return (uint32_t)v8_field(string, STRING_LENGTH);
}

/* Part of a string, and where it goes. */
struct piece {
    uint64_t string, start, length;
    uint16_t *to;
};

static bool copy_characters(const struct v8_heap *heap, const struct v8_object *string,
                            struct piece piece)
{
    size_t width = string->type & ONE_BYTE ? 1 : 2, size = piece.length * width;
    uint64_t skipped = piece.start * width;

    if ((string->type & REPRESENTATION) == SEQUENTIAL
            ? !read_within(heap, string, STRING_FIRST + skipped, piece.to, size)
            : string->type & UNCACHED ||
                  !memory_read_exactly(heap->memory, v8_field(string, STRING_SECOND) + skipped,
                                       piece.to, size))
        return false;
    for (size_t i = size; width == 1 && i-- > 0;)
        piece.to[i] = ((uint8_t *)piece.to)[i];
    return true;
}

/* Copies the piece, or adds the one or two that it is made of. */
static bool take_apart(struct v8_heap *heap, struct piece piece, struct piece *pieces,
                       size_t *count)
{
    struct v8_object string = v8_read_object(heap, piece.string), left;
    uint64_t first = v8_field(&string, STRING_FIRST), second = v8_field(&string, STRING_SECOND);

    if (v8_string_length(&string) < (int64_t)(piece.start + piece.length))
        return false;
    switch (string.type & REPRESENTATION) {
    case SEQUENTIAL:
    case EXTERNAL:
        return copy_characters(heap, &string, piece);
    case SLICED:
        piece.start += second >> 32;
        break;
    case CONCATENATED:
        left = v8_read_object(heap, first);
        if (v8_string_length(&left) < 0)
            return false;

        uint64_t split = v8_string_length(&left), left_length = split - MIN(piece.start, split);
        if (piece.length > left_length) {
            pieces[(*count)++] = (struct piece){second, MAX(piece.start, split) - split,
                                                piece.length - left_length, piece.to + left_length};
            piece.length = left_length;
        }
        break;
    case FORWARDED:
        break;
    default:
        return false;
    }
    piece.string = first;
    pieces[(*count)++] = piece;
    return true;
}

bool v8_read_string(struct v8_heap *heap, uint64_t string, size_t limit, v8_text *text)
{
    struct v8_object object = v8_read_object(heap, string);
    int64_t length = v8_string_length(&object);
    struct piece pieces[MAX_STRING_PARTS + 2];
    size_t count = 1, before = text->count;

    if (length < 0 || (size_t)length > limit)
        return false;
    vector_resize(text, before + length);
    pieces[0] = (struct piece){string, 0, length, text->items + before};
    for (size_t i = 0; i < count; i++) {
        if (count > MAX_STRING_PARTS ||
            (pieces[i].length && !take_apart(heap, pieces[i], pieces, &count))) {
            text->count = before;
            return false;
        }
    }
    return true;
}

static bool is_surrogate(uint32_t unit, uint32_t first)
{
    return (unit & 0xfc00) == first;
}

char *v8_text_encode(const uint16_t *units, size_t count)
{
    char *text = allocate(3 * count + 1, 1), *next = text;

    for (size_t i = 0; i < count; i++) {
        uint32_t code = units[i];

        if (is_surrogate(code, 0xd800) && i + 1 < count && is_surrogate(units[i + 1], 0xdc00))
            code = 0x10000 + ((code & 0x3ff) << 10 | (units[++i] & 0x3ff));
        else if (!code || is_surrogate(code, 0xd800) || is_surrogate(code, 0xdc00))
            code = REPLACEMENT_CHARACTER;

        unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *next++ = (char)((more ? 0xff80 >> more : 0) | code >> 6 * more);
        while (more-- > 0)
            *next++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    return text;
}

char *v8_read_name(struct v8_heap *heap, uint64_t string)
{
    v8_text text = {0};
    char *name = v8_read_string(heap, string, MAX_NAME_LENGTH, &text)
                     ? v8_text_encode(text.items, text.count)
                     : NULL;

    vector_deinit(&text);
    return name;
}

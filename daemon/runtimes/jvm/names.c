#include "daemon/runtimes/jvm/names.h"

#include <stdint.h>

#include "lib/base/vector.h"

typedef VECTOR(char) characters;

static const char primitive_letters[] = "BCDFIJSZ";
static const char *const primitive_names[] = {"byte", "char", "double", "float",
                                              "int",  "long", "short",  "boolean"};

char *java_class_name(const char *internal)
{
    char *name = copy_string(internal), *suffix = strrchr(name, '+');

    if (suffix && strncmp(suffix, "+0x", strlen("+0x")) == 0)
        *suffix = '\0';
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return name;
}

char *java_source_path(const char *internal_class, const char *source_file)
{
    const char *slash = *source_file ? strrchr(internal_class, '/') : NULL;

    return format_string("%.*s%s", slash ? (int)(slash + 1 - internal_class) : 0, internal_class,
                         source_file);
}

static void append(characters *text, const char *more)
{
    vector_append(text, more, strlen(more));
}

/* Returns what follows the type, or NULL. */
static const char *append_type(characters *text, const char *descriptor)
{
    size_t dimensions = strspn(descriptor, "[");
    const char *type = descriptor + dimensions, *last = *type == 'L' ? strchr(type, ';') : type;
    const char *primitive = *type ? strchr(primitive_letters, *type) : NULL;

    if (primitive) {
        append(text, primitive_names[primitive - primitive_letters]);
    } else if (last && last > type) {
        const char *before = memrchr(type, '/', last - type) ?: type;

        vector_append(text, before + 1, last - before - 1);
    } else {
        return NULL;
    }
    while (dimensions--)
        append(text, "[]");
    return last + 1;
}

char *java_parameters(const char *descriptor)
{
    const char *next = *descriptor == '(' ? descriptor + 1 : NULL;
    characters text = {0};

    while (next && *next != ')') {
        append(&text, text.count ? ", " : "");
        next = append_type(&text, next);
    }
    if (!next) {
        vector_deinit(&text);
        return NULL;
    }
    vector_push(&text, '\0');
    return text.items;
}

/* The ten bits of a surrogate whose second byte starts with `mark`; or -1. */
static int surrogate_at(const uint8_t *bytes, uint8_t mark)
{
    if (bytes[0] != 0xed || (bytes[1] & 0xf0) != mark || (bytes[2] & 0xc0) != 0x80)
        return -1;
    return (bytes[1] & 0x0f) << 6 | (bytes[2] & 0x3f);
}

void java_text_to_utf8(char *text)
{
    uint8_t *to = (uint8_t *)text;

    for (const uint8_t *from = to; *from;) {
        int high = surrogate_at(from, 0xa0), low = high < 0 ? -1 : surrogate_at(from + 3, 0xb0);

        if (low < 0) {
            *to++ = *from++;
            continue;
        }

        uint32_t point = 0x10000 + (high << 10 | low);
        *to++ = 0xf0 | point >> 18;
        for (int shift = 12; shift >= 0; shift -= 6)
            *to++ = 0x80 | (point >> shift & 0x3f);
        from += 6;
    }
    *to = '\0';
}

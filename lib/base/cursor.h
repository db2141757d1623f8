/*
 * Reads bytes that nobody vouches for, within their bounds. A read past the end yields
 * zeros and sets `failed`, which stays set, so a parser may check once after several reads.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.next = bytes, .left = size};
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, size_t size)
{
    if (cursor->failed || size > cursor->left) {
        *cursor = (struct cursor){.failed = true};
        return NULL;
    }

    const uint8_t *taken = cursor->next;
    if (size)
        cursor->next += size;
    cursor->left -= size;
    return taken;
}

/* A cursor over the next `size` bytes. */
static inline struct cursor cursor_split(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);

    return cursor->failed ? *cursor : cursor_over(bytes, size);
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);

    if (bytes)
        memcpy(to, bytes, size);
    else
        memset(to, 0, size);
}

/* A little-endian integer of 1 to 8 bytes. */
static inline uint64_t cursor_integer(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;

    cursor_copy(cursor, &value, size);
    return value;
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;

    /* Most are short, and this takes no branch on their length. */
    if (cursor->left >= sizeof(uint32_t)) {
        uint32_t word;

        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): there are bytes left */
        memcpy(&word, cursor->next, sizeof(word));

        uint32_t ends = ~word & 0x80808080;
        if (ends) {
            size_t size = __builtin_ctz(ends) / 8 + 1;

            word &= ends ^ (ends - 1);
            cursor->next += size;
            cursor->left -= size;
            return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) |
                   (word >> 3 & 0xfe00000);
        }
    }
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_integer(cursor, 1);

        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    *cursor = (struct cursor){.failed = true};
    return 0;
}

/* Signed LEB128, in two's complement. */
static inline uint64_t cursor_signed_varint(struct cursor *cursor)
{
    size_t before = cursor->left;
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (before - cursor->left);

    return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

/* A NUL-terminated string in place; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
    const uint8_t *text = cursor_take(cursor, length + 1);

    return text ? (const char *)text : "";
}

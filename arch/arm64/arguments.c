#include "arch/arguments.h"

#include <stddef.h>
#include <sys/param.h>

#include "arch/arch.h"

enum {
    FIRST_FLOAT_REGISTER = 64, /* in DWARF */
    MAX_FLOAT_MEMBERS = 4,
    PAIR_ALIGNMENT = 16,
};

/* How many members it has, if it is a float or has only a few of one size; else 0. */
static unsigned float_members(const struct value_layout *layout)
{
    if (!layout->size || layout->size > MAX_FLOAT_MEMBERS * layout->alignment ||
        layout->size > MAX_STRUCT_SIZE || layout->smallest != layout->alignment)
        return 0;
    for (uint32_t i = 0; i < layout->size; i++) {
        if (layout->classes[i] != BYTE_FLOAT)
            return 0;
    }
    return layout->size / layout->alignment;
}

bool arch_passes_by_address(const struct value_layout *layout)
{
    return layout->size > LARGEST_RESULT_IN_REGISTERS && !float_members(layout);
}

bool arch_returns_in_memory(const struct value_layout *layout)
{
    return arch_passes_by_address(layout);
}

static struct value_place place_on_stack(struct argument_cursor *cursor, uint32_t size,
                                         uint32_t alignment)
{
    uint32_t start =
        roundup(cursor->stack, alignment < PAIR_ALIGNMENT ? WORD_SIZE : PAIR_ALIGNMENT);

    cursor->stack = start + roundup(size, WORD_SIZE);
    return (struct value_place){{{start, .area = AREA_STACK}}, .first_register = -1};
}

/* A frame has neighbouring registers side by side, so each value is in one piece. */
static struct value_place place_floats(struct argument_cursor *cursor, unsigned count,
                                       uint32_t size)
{
    unsigned first = cursor->floats;
    size_t offset = offsetof(struct table_frame, floats) + first * size +
                    (size < WORD_SIZE ? FLOAT_ARGUMENT_COUNT * WORD_SIZE : 0);

    cursor->floats = MIN(first + count, FLOAT_ARGUMENT_COUNT);
    if (first + count > FLOAT_ARGUMENT_COUNT)
        return place_on_stack(cursor, count * size, size);
    return (struct value_place){{{offset, .area = AREA_REGISTERS}},
                                .first_register = FIRST_FLOAT_REGISTER + (int)first};
}

static struct value_place place_integers(struct argument_cursor *cursor, uint32_t size,
                                         uint32_t alignment)
{
    unsigned first = roundup(cursor->integers, alignment < PAIR_ALIGNMENT ? 1 : 2);
    unsigned count = howmany(size, WORD_SIZE);

    cursor->integers = MIN(first + count, ARGUMENT_COUNT);
    if (first + count > ARGUMENT_COUNT)
        return place_on_stack(cursor, size, alignment);
    return (struct value_place){
        {{offsetof(struct table_frame, registers) + first * WORD_SIZE, .area = AREA_REGISTERS}},
        .first_register = (int)first};
}

static struct value_place place_half(struct argument_cursor *cursor,
                                     const struct value_layout *layout, uint32_t start)
{
    uint32_t end = start ? layout->size : layout->split, size = 0;

    while (start + size < end && layout->classes[start + size] == BYTE_FLOAT)
        size++;
    return size ? place_floats(cursor, 1, size) : place_integers(cursor, WORD_SIZE, WORD_SIZE);
}

struct value_place arch_place_argument(struct argument_cursor *cursor,
                                       const struct value_layout *layout)
{
    if (layout->split) {
        struct value_place place = place_half(cursor, layout, 0);

        place.words[1] = place_half(cursor, layout, layout->split).words[0];
        place.split = layout->split;
        return place;
    }
    if (float_members(layout))
        return place_floats(cursor, float_members(layout), layout->alignment);
    return place_integers(cursor, layout->size, layout->alignment);
}

struct value_place arch_place_result(const struct value_layout *layout)
{
    return arch_place_argument(&(struct argument_cursor){0}, layout);
}

/* It comes in x8, which the function need not keep. */
struct value_place arch_place_result_address(struct argument_cursor *cursor)
{
    (void)cursor;
    return (struct value_place){.first_register = -1};
}

bool arch_is_argument_register(unsigned number)
{
    return number < ARGUMENT_COUNT || number - FIRST_FLOAT_REGISTER < FLOAT_ARGUMENT_COUNT;
}

#include "arch/arguments.h"

#include <stddef.h>
#include <sys/param.h>

#include "arch/arch.h"

enum {
    FIRST_FLOAT_REGISTER = 17 /* in DWARF */
};

static enum byte_class class_of_word(const struct value_layout *layout, unsigned word)
{
    unsigned split = layout->split ?: WORD_SIZE;
    enum byte_class found = BYTE_PADDING;

    for (unsigned i = word ? split : 0; i < MIN(layout->size, word ? layout->size : split); i++)
        found = MAX(found, (enum byte_class)layout->classes[i]);
    return found;
}

bool arch_passes_by_address(const struct value_layout *layout)
{
    (void)layout;
    return false;
}

bool arch_returns_in_memory(const struct value_layout *layout)
{
    return layout->size > LARGEST_RESULT_IN_REGISTERS || layout->is_packed;
}

static struct operand operand_in(unsigned number)
{
    size_t offset = number < FIRST_FLOAT_REGISTER
                        ? offsetof(struct table_frame, registers[number])
                        : offsetof(struct table_frame, floats[number - FIRST_FLOAT_REGISTER]);

    return (struct operand){offset, .area = AREA_REGISTERS};
}

/* False if there are too few. */
static bool take_registers(struct argument_cursor *cursor, const uint8_t *integer_registers,
                           const struct value_layout *layout, struct value_place *place)
{
    struct argument_cursor next = *cursor;

    *place = (struct value_place){.split = layout->split ?: WORD_SIZE, .first_register = -1};
    for (unsigned word = 0; word < 2; word++) {
        enum byte_class class = class_of_word(layout, word);

        if (class == BYTE_PADDING)
            continue;
        if (class == BYTE_FLOAT ? next.floats == FLOAT_ARGUMENT_COUNT
                                : next.integers == ARGUMENT_COUNT)
            return false;

        unsigned number = class == BYTE_FLOAT ? FIRST_FLOAT_REGISTER + next.floats++
                                              : integer_registers[next.integers++];
        place->words[word] = operand_in(number);
        place->first_register = word ? place->first_register : (int)number;
    }
    *cursor = next;
    return true;
}

static struct operand take_stack(struct argument_cursor *cursor, uint32_t size, uint32_t alignment)
{
    uint32_t start = roundup(cursor->stack, MAX(alignment, WORD_SIZE));

    cursor->stack = start + roundup(size, WORD_SIZE);
    return (struct operand){WORD_SIZE + start, .area = AREA_STACK};
}

static struct operand place_scalar(struct argument_cursor *cursor, enum byte_class class)
{
    struct value_place place;

    return take_registers(cursor, argument_registers,
                          &(struct value_layout){WORD_SIZE, .classes = {class}}, &place)
               ? place.words[0]
               : take_stack(cursor, WORD_SIZE, WORD_SIZE);
}

struct value_place arch_place_argument(struct argument_cursor *cursor,
                                       const struct value_layout *layout)
{
    struct value_place place = {0};

    if (!arch_returns_in_memory(layout) &&
        take_registers(cursor, argument_registers, layout, &place))
        return place;
    place = (struct value_place){.split = layout->split, .first_register = -1};
    for (unsigned word = 0; word < 2 && layout->split; word++)
        place.words[word] = place_scalar(cursor, class_of_word(layout, word));
    if (!layout->split)
        place.words[0] = take_stack(cursor, layout->size, layout->alignment);
    return place;
}

struct value_place arch_place_result(const struct value_layout *layout)
{
    struct value_place place;

    take_registers(&(struct argument_cursor){0}, (uint8_t[]){REGISTER_RAX, REGISTER_RDX}, layout,
                   &place);
    return place;
}

struct value_place arch_place_result_address(struct argument_cursor *cursor)
{
    cursor->integers++;
    return (struct value_place){{operand_in(REGISTER_RAX)}, .first_register = REGISTER_RAX};
}

bool arch_is_argument_register(unsigned number)
{
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        if (number == argument_registers[i])
            return true;
    }
    return number - FIRST_FLOAT_REGISTER < FLOAT_ARGUMENT_COUNT;
}

#include "objects/tabling/steps.h"

#include <sys/param.h>

#include "arch/arch.h"

static struct operand operand_at(const struct passed_value *value, uint32_t offset, uint32_t size)
{
    const struct value_place *place = &value->place;
    bool is_second = !value->is_behind && place->split && offset >= place->split;
    struct operand operand = place->words[is_second];

    operand.size = size;
    operand.is_behind = value->is_behind;
    if (value->is_behind)
        operand.field = offset;
    else
        operand.offset += offset - (is_second ? place->split : 0);
    return operand;
}

static bool add_piece(struct recipe *recipe, struct piece piece)
{
    if (recipe->piece_count == MAX_PIECES)
        return false;
    recipe->pieces[recipe->piece_count++] = piece;
    return true;
}

static bool add_bits(struct recipe *recipe, const struct passed_value *value)
{
    uint32_t end = MIN(value->shape.layout.size, MAX_STRUCT_SIZE), size;
    uint32_t split = value->is_behind ? 0 : value->place.split;

    for (uint32_t offset = 0; offset < end; offset += size) {
        struct piece piece = {.kind = PIECE_BITS};

        size = MIN(MIN(WORD_SIZE, end - offset), offset < split ? split - offset : WORD_SIZE);
        memcpy(&piece.number, value->shape.bits + offset, size);
        piece.value = operand_at(value, offset, size);
        if (piece.number && !add_piece(recipe, piece))
            return false;
    }
    return true;
}

static bool add_text(struct recipe *recipe, const struct passed_value *value, struct text text)
{
    struct piece piece = {operand_at(value, text.pointer, WORD_SIZE), .number = text.unit,
                          .kind = text.kind};

    if (text.length != NO_LENGTH)
        piece.length = operand_at(value, text.length, WORD_SIZE);
    return add_piece(recipe, piece);
}

bool recipe_add_step(struct recipe *recipe, const struct passed_value *value)
{
    static const struct piece nothing = {.value = {.area = AREA_REGISTERS, .size = 1}};
    uint32_t before = recipe->piece_count;
    bool fits = add_bits(recipe, value);

    for (unsigned i = 0; i < value->shape.text_count; i++)
        fits = fits && add_text(recipe, value, value->shape.texts[i]);
    if (!fits || (recipe->piece_count == before && !add_piece(recipe, nothing)))
        return false;
    recipe->pieces[recipe->piece_count - 1].ends_step = true;
    recipe->step_count++;
    return true;
}

#include "tokenizer/analysis/numeric_parser.h"

#include <utf8proc.h>

static void decimal_clear(struct decimal *number)
{
    number->digits.count = 0;
    number->zeros = 0;
    number->has_point = false;
}

static void decimal_append_zeros(struct decimal *number, size_t count)
{
    while (count--)
        vector_push(&number->digits, '0');
}

/* Leaves a number with a point or with pending zeros, but not both. */
static void decimal_settle(struct decimal *number)
{
    if (!number->has_point)
        return;

    size_t fraction = number->digits.count - number->point;
    if (fraction > number->zeros) {
        number->point += number->zeros;
        number->zeros = 0;
    } else {
        number->zeros -= fraction;
        number->has_point = false;
    }
}

static void decimal_scale(struct decimal *number, size_t exponent)
{
    if (!number->digits.count)
        vector_push(&number->digits, '1');
    number->zeros += exponent;
}

/* Fails unless the addend fits in the sum's pending zeros: 3千 takes 2百, but 2百 not 3千. */
static bool decimal_add(struct decimal *sum, struct decimal *addend)
{
    if (!addend->digits.count)
        return true;
    if (sum->digits.count) {
        decimal_settle(sum);
        decimal_settle(addend);

        size_t width = addend->has_point ? addend->point : addend->digits.count + addend->zeros;
        if (sum->zeros < width)
            return false;
        decimal_append_zeros(sum, sum->zeros - width);
    }
    if (addend->has_point) {
        sum->has_point = true;
        sum->point = sum->digits.count + addend->point;
    }
    vector_append(&sum->digits, addend->digits.items, addend->digits.count);
    sum->zeros = addend->zeros;
    return true;
}

static void start_term(struct numeric_parser *parser)
{
    decimal_clear(&parser->term);
    parser->group_length = 0;
    parser->has_comma = false;
}

void numeric_parser_reset(struct numeric_parser *parser)
{
    start_term(parser);
    decimal_clear(&parser->section);
    decimal_clear(&parser->total);
    parser->point_dangles = false;
}

void numeric_parser_deinit(struct numeric_parser *parser)
{
    vector_deinit(&parser->term.digits);
    vector_deinit(&parser->section.digits);
    vector_deinit(&parser->total.digits);
}

static bool group_is_complete(const struct numeric_parser *parser)
{
    if (parser->has_comma)
        return parser->group_length == 3;
    if (parser->group_length > 3)
        return false;
    vector_each (digit, &parser->term.digits) {
        if (*digit != '0')
            return true;
    }
    return false;
}

static enum numeric_verdict read_digit(struct numeric_parser *parser, int value)
{
    vector_push(&parser->term.digits, '0' + value);
    parser->group_length++;
    parser->point_dangles = false;
    return NUMERIC_GOOD;
}

static enum numeric_verdict read_point(struct numeric_parser *parser)
{
    parser->point_dangles = true;
    if (!parser->term.digits.count)
        return NUMERIC_BAD_POINT;
    if (parser->has_comma && !group_is_complete(parser))
        return NUMERIC_BAD_COMMA;
    if (parser->term.has_point)
        return NUMERIC_BAD_POINT;
    parser->term.has_point = true;
    parser->term.point = parser->term.digits.count;
    parser->has_comma = false;
    return NUMERIC_GOOD;
}

static enum numeric_verdict read_comma(struct numeric_parser *parser)
{
    if (!group_is_complete(parser))
        return NUMERIC_BAD_COMMA;
    parser->has_comma = true;
    parser->group_length = 0;
    return NUMERIC_GOOD;
}

static enum numeric_verdict read_small_unit(struct numeric_parser *parser, size_t exponent)
{
    decimal_scale(&parser->term, exponent);
    if (!decimal_add(&parser->section, &parser->term))
        return NUMERIC_BAD;
    start_term(parser);
    return NUMERIC_GOOD;
}

static enum numeric_verdict read_large_unit(struct numeric_parser *parser, size_t exponent)
{
    if (!decimal_add(&parser->section, &parser->term) || !parser->section.digits.count)
        return NUMERIC_BAD;
    decimal_scale(&parser->section, exponent);
    if (!decimal_add(&parser->total, &parser->section))
        return NUMERIC_BAD;
    decimal_clear(&parser->section);
    start_term(parser);
    return NUMERIC_GOOD;
}

static enum numeric_verdict read_character(struct numeric_parser *parser, uint32_t code_point)
{
    static const uint32_t kanji_digits[] = U"〇一二三四五六七八九";
    static const uint32_t small_units[] = U"十百千", large_units[] = U"万億兆";

    if (code_point >= '0' && code_point <= '9')
        return read_digit(parser, code_point - '0');
    if (code_point == '.')
        return read_point(parser);
    if (code_point == ',')
        return read_comma(parser);
    for (int i = 0; kanji_digits[i]; i++) {
        if (code_point == kanji_digits[i])
            return read_digit(parser, i);
    }
    for (int i = 0; small_units[i]; i++) {
        if (code_point == small_units[i])
            return read_small_unit(parser, i + 1);
        if (code_point == large_units[i])
            return read_large_unit(parser, 4 * (i + 1));
    }
    return NUMERIC_BAD;
}

enum numeric_verdict numeric_parser_feed(struct numeric_parser *parser, struct kiri_string text)
{
    enum numeric_verdict verdict = NUMERIC_GOOD;

    for (size_t at = 0; at < text.size && verdict == NUMERIC_GOOD;) {
        int32_t code_point;
        ssize_t width =
            utf8proc_iterate((const uint8_t *)text.bytes + at, text.size - at, &code_point);

        verdict = width < 0 ? NUMERIC_BAD : read_character(parser, code_point);
        at += width;
    }
    return verdict;
}

enum numeric_verdict numeric_parser_finish(struct numeric_parser *parser)
{
    bool fits = decimal_add(&parser->section, &parser->term) &&
                decimal_add(&parser->total, &parser->section);

    if (parser->point_dangles)
        return NUMERIC_BAD_POINT;
    if (parser->has_comma && parser->group_length != 3)
        return NUMERIC_BAD_COMMA;
    return fits ? NUMERIC_GOOD : NUMERIC_BAD;
}

/* Puts the point among the digits, unless only zeros would follow it. */
static void spell_fraction(struct decimal *number)
{
    while (number->digits.count > number->point &&
           number->digits.items[number->digits.count - 1] == '0')
        number->digits.count--;

    size_t fraction = number->digits.count - number->point;
    if (!fraction)
        return;
    vector_push(&number->digits, '\0');
    memmove(number->digits.items + number->point + 1, number->digits.items + number->point,
            fraction);
    number->digits.items[number->point] = '.';
}

struct kiri_string numeric_parser_result(struct numeric_parser *parser)
{
    struct decimal *total = &parser->total;

    if (!total->digits.count)
        return (struct kiri_string){"0", 1};
    decimal_settle(total);
    if (total->has_point)
        spell_fraction(total);
    else
        decimal_append_zeros(total, total->zeros);
    return (struct kiri_string){total->digits.items, total->digits.count};
}

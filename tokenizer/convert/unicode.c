#include "tokenizer/convert/unicode.h"

#include <utf8proc.h>

/* SudachiPy 0.6.10 knows Unicode 16, and Debian 12's utf8proc Unicode 15. These are the news. */
static const struct {
    int32_t first, last, form_of_first;
} unicode_16[] = {
    {0x1c89, 0x1c89, 0x1c8a}, {0xa7cb, 0xa7cb, 0x0264}, {0xa7cc, 0xa7cc, 0xa7cd},
    {0xa7da, 0xa7da, 0xa7db}, {0xa7dc, 0xa7dc, 0x019b}, {0x10d50, 0x10d65, 0x10d70},
    {0x1ccd6, 0x1ccef, 'A'},  {0x1ccf0, 0x1ccf9, '0'},
};

static struct short_text lower_case(int32_t code_point)
{
    /* The one capital whose lower case is two characters. */
    if (code_point == U'İ')
        return (struct short_text){2, {'i', U'\u0307'}};
    if (utf8proc_category(code_point) == UTF8PROC_CATEGORY_LT)
        return (struct short_text){1, {code_point}};
    return (struct short_text){1, {utf8proc_tolower(code_point)}};
}

static void apply_nfkc(struct short_text *text)
{
    const utf8proc_option_t nfkc = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT;
    uint8_t bytes[2 * 4];
    ssize_t size = 0;

    for (size_t i = 0; i < text->length; i++)
        size += utf8proc_encode_char(text->code_points[i], bytes + size);
    /* The longest decomposition, of U+FDFA, has 18 characters. */
    ssize_t length = utf8proc_decompose(bytes, size, text->code_points, REWRITE_LENGTH_LIMIT, nfkc);
    text->length = utf8proc_normalize_utf32(text->code_points, length, nfkc);
}

bool unicode_normal_form(int32_t code_point, bool exempt_from_nfkc, struct short_text *form)
{
    for (size_t i = 0; i < COUNT_OF(unicode_16); i++) {
        if (code_point < unicode_16[i].first || code_point > unicode_16[i].last)
            continue;
        *form = (struct short_text){
            1, {unicode_16[i].form_of_first + code_point - unicode_16[i].first}};
        return true;
    }
    if (utf8proc_category(code_point) == UTF8PROC_CATEGORY_CN ||
        !utf8proc_codepoint_valid(code_point))
        return false;

    *form = lower_case(code_point);
    if (!exempt_from_nfkc)
        apply_nfkc(form);
    return form->code_points[0] != code_point;
}

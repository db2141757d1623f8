/* Reads numbers of any length in digits, kanji or both: 1,234.5, 二〇二六, 1.5億3千万. */
#pragma once

#include "lib/base/vector.h"
#include "tokenizer/kiri.h"

/* Digits, then `zeros` zeros that a smaller term may yet overwrite. No digits means no number. */
struct decimal {
    VECTOR(char) digits;
    size_t zeros;
    bool has_point;
    size_t point; /* how many digits come before it */
};

/* A zeroed parser needs numeric_parser_reset. */
struct numeric_parser {
    struct decimal term;    /* the digits since the last unit */
    struct decimal section; /* the terms since the last of 万, 億 and 兆 */
    struct decimal total;
    size_t group_length; /* digits since the last comma or unit */
    bool has_comma;
    bool point_dangles; /* no digit has followed it */
};

enum numeric_verdict {
    NUMERIC_GOOD,
    NUMERIC_BAD,
    NUMERIC_BAD_COMMA,
    NUMERIC_BAD_POINT
};

void numeric_parser_reset(struct numeric_parser *parser);
void numeric_parser_deinit(struct numeric_parser *parser);

enum numeric_verdict numeric_parser_feed(struct numeric_parser *parser, struct kiri_string text);
enum numeric_verdict numeric_parser_finish(struct numeric_parser *parser);

/* The number in ASCII digits. Call it once, after finishing; it is valid until the next reset. */
struct kiri_string numeric_parser_result(struct numeric_parser *parser);

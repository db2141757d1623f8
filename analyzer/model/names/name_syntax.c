#include "analyzer/model/names/name_syntax.h"

#include <ctype.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"

#define OPERATOR "operator"
#define ANONYMOUS "(anonymous namespace)::"

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
}

/* Of "operator<<" or "operator()", whose marks are no brackets; 0 if none starts here. */
static size_t operator_length(const struct name_reader *reader, const char *text)
{
    static const char *const marks[] = {"()", "[]", "<=>", "<<=",    ">>=",       "->*", "<<", ">>",
                                        "<=", ">=", "->",  " new[]", " delete[]", "<",   ">"};

    if (!text_starts_with(text, OPERATOR) || (text > reader->start && is_word_character(text[-1])))
        return 0;
    text += strlen(OPERATOR);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (text_starts_with(text, marks[i]))
            return strlen(OPERATOR) + strlen(marks[i]);
    }

    size_t length = strspn(text, "+-*/%^&|~!=,");
    return length ? strlen(OPERATOR) + length : 0;
}

/* The bracket that closes the one at `open`, or NULL. Within round ones, < and > may compare. */
static const char *find_closer(const struct name_reader *reader, const char *open)
{
    size_t angles = 0, others = 0;

    for (const char *next = open; next < reader->end; next++) {
        size_t skipped = *next == 'o' ? operator_length(reader, next) : 0;

        if (skipped)
            next += skipped - 1;
        else if (*next == '(' || *next == '[')
            others++;
        else if ((*next == ')' || *next == ']') && !others--)
            return NULL;
        else if (!others && *next == '<')
            angles++;
        else if (!others && *next == '>' && next[-1] != '-')
            angles--;
        if (!angles && !others)
            return next;
    }
    return NULL;
}

static const char *after_qualifiers(const char *text, const char *end)
{
    static const char *const words[] = {" const", " volatile", " &&", " &"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t length = strlen(words[i]);

        if (length <= (size_t)(end - text) && text_starts_with(text, words[i]) &&
            !is_word_character(text[length]))
            text += length;
    }
    return text;
}

/* Brackets that follow no name are text: "<T as Trait>::f", "main.(*T).f", "f [clone .cold]". */
static bool read_brackets(struct name_reader *reader, const char *at, bool after_name,
                          struct name_part *part)
{
    bool is_turbofish = text_starts_with(at, "::<") && !text_starts_with(at, "::<impl ");
    bool is_spaced = reader->after_operator && text_starts_with(at, " <");
    const char *open = at + (is_turbofish ? strlen("::") : is_spaced);

    if (!after_name || reader->unbalanced || !strchr("<([", *open))
        return false;

    const char *close = find_closer(reader, open);
    reader->unbalanced = !close;
    if (!close)
        return false;
    *part = (struct name_part){PART_ARGUMENTS, at, close + 1, open + 1, close};
    if (*open == '(') {
        part->kind = PART_PARAMETERS;
        part->end = after_qualifiers(part->end, reader->end);
    } else if (text_starts_with(open, "[abi:")) {
        part->kind = PART_NOISE;
    }
    return true;
}

static bool follows_name(const struct name_reader *reader, const char *at)
{
    return at > reader->start && (is_word_character(at[-1]) || !strchr(" .:,<([&*", at[-1]));
}

bool name_read_part(struct name_reader *reader, struct name_part *part)
{
    const char *at = reader->next;

    if (at >= reader->end)
        return false;

    size_t spelled = operator_length(reader, at);
    if (text_starts_with(at, ANONYMOUS))
        *part = (struct name_part){PART_NOISE, at, .end = at + strlen(ANONYMOUS)};
    else if (spelled ||
             !read_brackets(reader, at, reader->after_operator || follows_name(reader, at), part))
        *part = (struct name_part){PART_TEXT, at, .end = at + (spelled ?: 1)};
    reader->after_operator = spelled;
    reader->next = part->end;
    return true;
}

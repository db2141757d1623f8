#include "tokenizer/convert/definitions.h"

#include <ctype.h>
#include <utf8proc.h>

#define BLANKS " \t"

enum {
    LINE_SIZE_LIMIT = 4096,
    LINE_COUNT_LIMIT = 10000,
};

static const char *const category_names[CATEGORY_COUNT] = {
    "DEFAULT",      "SPACE", "KANJI",    "SYMBOL", "NUMERIC", "ALPHA", "HIRAGANA", "KATAKANA",
    "KANJINUMERIC", "GREEK", "CYRILLIC", "USER1",  "USER2",   "USER3", "USER4",
};

static char *trim(char *text)
{
    size_t length = strlen(text);

    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, BLANKS);
}

/* Both yield "" when there are no more. */
static char *take_field(char **rest, const char *separators)
{
    return *rest ? trim(strsep(rest, separators)) : "";
}

static char *take_word(char **rest)
{
    if (*rest)
        *rest += strspn(*rest, BLANKS);
    return take_field(rest, BLANKS);
}

static bool parse_integer(const char *text, int base, long lowest, long highest, long *value,
                          struct error *error)
{
    char *end;

    *value = strtol(text, &end, base);
    if (end != text && !*end && *value >= lowest && *value <= highest)
        return true;
    if (base == 16)
        return fail(error, "expected a code point from %#lx to %#lx, not \"%s\"", lowest, highest,
                    text);
    return fail(error, "expected a number from %ld to %ld, not \"%s\"", lowest, highest, text);
}

static bool parse_category(const char *name, int *bit, struct error *error)
{
    for (*bit = 0; *bit < CATEGORY_COUNT; ++*bit) {
        if (strcasecmp(name, category_names[*bit]) == 0)
            return true;
    }
    return fail(error, "\"%s\" is not a character category", name);
}

static bool add_categories(const char *name, uint32_t *categories, struct error *error)
{
    int bit;

    if (strcasecmp(name, "ALL") == 0)
        *categories |= (1 << CATEGORY_COUNT) - 1;
    else if (strcasecmp(name, "NOOOVBOW") == 0)
        *categories |= CATEGORY_NOOOVBOW;
    else if (strcasecmp(name, "NOOOVBOW2") == 0)
        *categories |= CATEGORY_NOOOVBOW2;
    else if (parse_category(name, &bit, error))
        *categories |= 1 << bit;
    else
        return false;
    return true;
}

/* 0x0041..0x005A ALPHA */
static bool parse_range(struct definitions *definitions, char *line, struct error *error)
{
    char *first_text = take_word(&line), *dots = strstr(first_text, "..");
    uint32_t categories = 0;
    long first, last;

    if (dots)
        *dots = '\0';
    if (!parse_integer(first_text, 16, 0, CODE_POINT_COUNT - 1, &first, error) ||
        !parse_integer(dots ? dots + 2 : first_text, 16, first, CODE_POINT_COUNT - 1, &last, error))
        return false;
    do {
        if (!add_categories(take_word(&line), &categories, error))
            return false;
    } while (line);
    vector_push(&definitions->ranges, (struct category_range){first, last, categories});
    return true;
}

/* KANJI 0 0 2 */
static bool parse_oov_category(struct definitions *definitions, char *line, struct error *error)
{
    long invoke, group, length;
    int bit;

    if (!parse_category(take_word(&line), &bit, error) ||
        !parse_integer(take_word(&line), 10, 0, 1, &invoke, error) ||
        !parse_integer(take_word(&line), 10, 0, 1, &group, error) ||
        !parse_integer(take_word(&line), 10, 0, OOV_LENGTH_LIMIT, &length, error))
        return false;
    if (definitions->defined_categories & 1 << bit)
        return fail(error, "%s is defined twice", category_names[bit]);
    definitions->defined_categories |= 1 << bit;
    definitions->oov_categories[bit] =
        (struct oov_category){.invoke = invoke, .group = group, .length = length};
    return true;
}

static bool parse_char_line(struct definitions *definitions, char *line, struct error *error)
{
    line = take_field(&line, "#");
    return strncasecmp(line, "0x", 2) == 0 ? parse_range(definitions, line, error)
                                           : parse_oov_category(definitions, line, error);
}

/* KANJI,5139,5139,14657,名詞,普通名詞,一般,*,*,* */
static bool parse_unk_line(struct definitions *definitions, char *line, struct error *error)
{
    const char *fields[PART_OF_SPEECH_FIELDS];
    long left_id, right_id, cost;
    int bit;

    if (!parse_category(take_field(&line, ","), &bit, error) ||
        !parse_integer(take_field(&line, ","), 10, 0, INT16_MAX, &left_id, error) ||
        !parse_integer(take_field(&line, ","), 10, 0, INT16_MAX, &right_id, error) ||
        !parse_integer(take_field(&line, ","), 10, INT16_MIN, INT16_MAX, &cost, error))
        return false;
    for (int i = 0; i < PART_OF_SPEECH_FIELDS; i++) {
        if (!line)
            return fail(error, "expected six fields for the part of speech");
        fields[i] = take_field(&line, ",");
    }
    if (!(definitions->defined_categories & 1 << bit))
        return fail(error, "%s is not defined in char.def", category_names[bit]);
    if (definitions->unknown_words.count == OOV_WORD_LIMIT)
        return fail(error, "the limit is %d rows", OOV_WORD_LIMIT);

    char *part_of_speech = format_string("%s,%s,%s,%s,%s,%s", fields[0], fields[1], fields[2],
                                         fields[3], fields[4], fields[5]);
    vector_push(&definitions->unknown_words,
                (struct unknown_word){bit, {left_id, right_id, cost, false}, part_of_speech});
    return true;
}

static bool parse_short_text(const char *word, struct short_text *text, struct error *error)
{
    ssize_t length = utf8proc_decompose((const uint8_t *)word, strlen(word), text->code_points,
                                        REWRITE_LENGTH_LIMIT, 0);

    if (length < 0 || length > REWRITE_LENGTH_LIMIT)
        return fail(error, "expected UTF-8 of at most %d characters", REWRITE_LENGTH_LIMIT);
    text->length = length;
    return true;
}

/* One character to leave alone, or a key and its replacement. */
static bool parse_rewrite_line(struct definitions *definitions, char *line, struct error *error)
{
    struct replacement rule = {0};

    if (!parse_short_text(take_word(&line), &rule.key, error) ||
        !parse_short_text(take_word(&line), &rule.result, error))
        return false;
    if (line || (!rule.result.length && rule.key.length != 1))
        return fail(error, "expected one character, or a text and its replacement");
    if (!rule.result.length) {
        vector_push(&definitions->exempt_from_nfkc, rule.key.code_points[0]);
        return true;
    }
    vector_each (earlier, &definitions->replacements) {
        if (memcmp(&earlier->key, &rule.key, sizeof(rule.key)) == 0)
            return fail(error, "this text already has a replacement");
    }
    vector_push(&definitions->replacements, rule);
    return true;
}

static const struct {
    const char *name;
    bool (*parse_line)(struct definitions *definitions, char *line, struct error *error);
} definition_files[DEFINITION_FILE_COUNT] = {
    [CHAR_DEF] = {"char.def", parse_char_line},
    [UNK_DEF] = {"unk.def", parse_unk_line},
    [REWRITE_DEF] = {"rewrite.def", parse_rewrite_line},
};

bool definitions_read(struct definitions *definitions, enum definition_file kind, FILE *file,
                      struct error *error)
{
    char buffer[LINE_SIZE_LIMIT];

    for (int number = 1; fgets(buffer, sizeof(buffer), file); number++) {
        if (number > LINE_COUNT_LIMIT)
            return fail(error, "the limit is %d lines", LINE_COUNT_LIMIT);

        bool is_whole = strchr(buffer, '\n') || feof(file);
        char *line = trim(buffer + (number == 1 && !strncmp(buffer, "\ufeff", 3) ? 3 : 0));
        if (strchr(line, '\r'))
            return fail(error, "line %d: expected lines that end in LF or CRLF, not CR", number);
        if (!is_whole)
            return fail(error, "line %d: expected UTF-8 text of under %d bytes a line", number,
                        LINE_SIZE_LIMIT);
        if (*line && *line != '#' && !definition_files[kind].parse_line(definitions, line, error))
            return fail(error, "line %d: %s", number, error->message);
    }
    return !ferror(file) || fail(error, "%m");
}

bool definitions_read_folder(struct definitions *definitions, const char *folder,
                             struct error *error)
{
    for (int kind = 0; kind < DEFINITION_FILE_COUNT; kind++) {
        AUTO_FREE char *path = format_string("%s/%s", folder, definition_files[kind].name);
        FILE *file = fopen(path, "re");
        if (!file)
            return fail(error,
                        "cannot open %s: %m; --resources needs the folder with Sudachi's char.def, "
                        "unk.def and rewrite.def",
                        path);

        bool read = definitions_read(definitions, kind, file, error);
        fclose(file);
        if (!read)
            return fail(error, "cannot read %s: %s", path, error->message);
    }
    return true;
}

void definitions_deinit(struct definitions *definitions)
{
    vector_each (word, &definitions->unknown_words)
        free(word->part_of_speech);
    vector_deinit(&definitions->unknown_words);
    vector_deinit(&definitions->ranges);
    vector_deinit(&definitions->exempt_from_nfkc);
    vector_deinit(&definitions->replacements);
}

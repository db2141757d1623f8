/*
 * A run of words that spells a number becomes one word, normalised to digits: 三千二百 to 3200.
 * Where a comma or a point spoils the number, the run is read again with that mark as an ordinary
 * word.
 */
#include "tokenizer/analysis/path.h"

struct number_search {
    struct path *path;
    struct path_editor editor;
    bool comma_is_numeric, point_is_numeric;
};

static bool is_mark(const struct path_word *word, char mark)
{
    struct kiri_string form = word_info_form(&word->info, FORM_NORMALIZED);

    return form.size == 1 && form.bytes[0] == mark;
}

static bool is_numeric(const struct number_search *search, const struct path_word *word)
{
    return word->categories & (CATEGORY_NUMERIC | CATEGORY_KANJINUMERIC) ||
           (search->comma_is_numeric && is_mark(word, ',')) ||
           (search->point_is_numeric && is_mark(word, '.'));
}

/* A mark that was ruled out stays so only as long as it repeats. */
static void pass_other_word(struct number_search *search, const struct path_word *word)
{
    search->comma_is_numeric = search->comma_is_numeric || !is_mark(word, ',');
    search->point_is_numeric = search->point_is_numeric || !is_mark(word, '.');
}

/* False if the verdict blames no mark, or one that is ruled out already. */
static bool rule_out_mark(struct number_search *search, enum numeric_verdict verdict)
{
    if (verdict == NUMERIC_BAD_COMMA && search->comma_is_numeric)
        search->comma_is_numeric = false;
    else if (verdict == NUMERIC_BAD_POINT && search->point_is_numeric)
        search->point_is_numeric = false;
    else
        return false;
    return true;
}

static bool join_run(struct number_search *search, size_t first, size_t end)
{
    struct path *path = search->path;
    const struct word_info *leader = &path->words.items[first].info;
    if (first == end || leader->part_of_speech != path->dictionary->grammar.numeral_part_of_speech)
        return false;

    struct kiri_string number = numeric_parser_result(&path->numeric_parser);
    struct kiri_string present = word_info_form(leader, FORM_NORMALIZED);
    if (end - first == 1 && number.size == present.size &&
        memcmp(number.bytes, present.bytes, number.size) == 0)
        return false;

    struct path_word joined = path_joined_word(path, first, end);
    joined.out_of_vocabulary = true;
    joined.info.part_of_speech = leader->part_of_speech;
    joined.info.forms[FORM_DICTIONARY] = path_joined_form(path, first, end, FORM_DICTIONARY);
    joined.info.forms[FORM_READING] = path_joined_form(path, first, end, FORM_READING);
    joined.info.forms[FORM_NORMALIZED] =
        (struct kiri_string){obstack_copy(&path->strings, number.bytes, number.size), number.size};
    path_replace(path, &search->editor, first, end, &joined);
    return true;
}

/* Deals with a run that the parser has accepted word by word. Returns where to go on. */
static size_t close_run(struct number_search *search, size_t first, size_t end)
{
    enum numeric_verdict verdict = numeric_parser_finish(&search->path->numeric_parser);
    const struct path_word *last = &search->path->words.items[end - 1];
    bool trailing_mark = (verdict == NUMERIC_BAD_COMMA && is_mark(last, ',')) ||
                         (verdict == NUMERIC_BAD_POINT && is_mark(last, '.'));
    bool declined =
        (verdict == NUMERIC_GOOD || trailing_mark) && !join_run(search, first, end - trailing_mark);

    if (end == search->path->words.count)
        return end;
    pass_other_word(search, &search->path->words.items[end]);
    /* Sudachi steps as if the run had shrunk to one word, and so meets its tail again. */
    return declined ? first + 2 + trailing_mark : end + 1;
}

/* Reads the run of numeric words that starts at `first`. Returns where to go on. */
static size_t read_run(struct number_search *search, size_t first)
{
    struct path *path = search->path;
    size_t end = first;

    numeric_parser_reset(&path->numeric_parser);
    for (; end < path->words.count && is_numeric(search, &path->words.items[end]); end++) {
        enum numeric_verdict verdict = numeric_parser_feed(
            &path->numeric_parser, word_info_form(&path->words.items[end].info, FORM_NORMALIZED));

        if (verdict != NUMERIC_GOOD)
            return rule_out_mark(search, verdict) ? first : end + 1;
    }
    return close_run(search, first, end);
}

void join_numbers(struct path *path)
{
    struct number_search search = {
        .path = path, .comma_is_numeric = true, .point_is_numeric = true};

    for (size_t at = 0; at < path->words.count;) {
        if (is_numeric(&search, &path->words.items[at]))
            at = read_run(&search, at);
        else
            pass_other_word(&search, &path->words.items[at++]);
    }
    path_finish_editing(path, &search.editor);
}

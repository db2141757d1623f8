#include "analyzer/input/folded.h"

#include <ctype.h>
#include <math.h>

#include "analyzer/input/imported.h"
#include "analyzer/input/text_lines.h"
#include "analyzer/model/names/names.h"

enum {
    MAX_DIFFERENTIAL_SIZE = 1 << 30
};

/* Where one column of counts goes. */
struct column {
    struct tally *tally;
    struct intern_table spellings; /* of frames, as they stand in the file */
    VECTOR(uint32_t) functions;    /* by spelling */
};

struct folded_reader {
    struct text_lines lines;
    size_t stack_count;
    struct column before, after;

    /* A name may end in a number, so lines wait here for as long as all of them have two counts. */
    VECTOR(char) undecided;
    size_t two_count_lines, one_count_lines;
};

/* Undoes the \xNN of our own output, so that a name comes back as it was. */
static void unescape(char *text)
{
    char *end = text;

    for (; *text; text++) {
        if (text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
            isxdigit((unsigned char)text[3]) && strncmp(text + 2, "00", 2) != 0) {
            *end++ = (char)strtol((char[]){text[2], text[3], 0}, NULL, 16);
            text += 3;
        } else {
            *end++ = *text;
        }
    }
    *end = '\0';
}

static uint32_t define_function(struct tally *tally, char *name)
{
    size_t length = strlen(name);
    struct trace_function function = {TRACE_NATIVE, name, "", "", "", .line = 0};

    if (length > strlen(KERNEL_SUFFIX) && cut_ending(name, KERNEL_SUFFIX)) {
        function.kind = TRACE_KERNEL;
        function.module = function.object = KERNEL_OBJECT;
    } else if (strstr(name, "+0x")) {
        function.kind = TRACE_UNNAMED;
    } else if (name[0] == '[' && name[length - 1] == ']') {
        function.kind = TRACE_MARKER;
    }
    unescape(name);
    return tally_function(tally, &function);
}

static uint32_t add_frame(struct column *column, uint32_t parent, char *spelling)
{
    bool added;
    uint32_t id = intern_string(&column->spellings, spelling, &added);

    if (added)
        vector_push(&column->functions, define_function(column->tally, spelling));
    return frame_intern(&column->tally->frames,
                        (struct frame){.parent = parent, .function = column->functions.items[id]});
}

static bool parse_weight(const struct selection *selection, size_t line_number, const char *text,
                         struct weight *weight, struct error *error)
{
    uint64_t count = 0;
    size_t digits = strspn(text, "0123456789");
    AUTO_FREE char *whole = format_string("%.*s", (int)digits, text);

    if (!is_folded_count(text))
        return fail(error, "line %zu ends in '%.40s', not in a space and a count of plain digits",
                    line_number, text);
    if (!parse_count(whole, MAX_AMOUNT / selection->scale, &count))
        return fail(error, "the count on line %zu is too large", line_number);

    /* 12.0 is twelve, but in 12.000 the point may as well separate thousands. */
    double part = strtod(text + digits, NULL);
    if (selection->unit != UNIT_NANOSECONDS &&
        (part > 0 || strlen(text + digits) == strlen(".000")))
        return fail(error,
                    "line %zu ends in %.40s, which is no whole number; if it is a time, give its "
                    "--unit",
                    line_number, text);
    count = count * selection->scale + llround(part * (double)selection->scale);
    *weight = selection->unit == UNIT_SAMPLES
                  ? (struct weight){count, 0, count, .variance = (double)count}
                  : (struct weight){count, 0, 0, .variance = INFINITY};
    return true;
}

static char *last_word(char *text)
{
    char *word = text + strlen(text);

    while (word > text && !strchr(BLANKS, word[-1]))
        word--;
    return word;
}

/* Removes the last word of a trimmed text, and returns a copy of it. */
static char *cut_last_word(char *text)
{
    char *word = last_word(text), *copy = copy_string(word);

    *word = '\0';
    trim(text);
    return copy;
}

static bool add_stack(struct folded_reader *reader, struct column *column, const char *stack,
                      const char *count, struct error *error)
{
    struct tally *tally = column->tally;
    AUTO_FREE char *frames = copy_string(stack);
    struct weight weight;
    uint32_t frame = 0;

    if (!parse_weight(tally->selection, reader->lines.number, count, &weight, error))
        return false;
    for (char *rest = frames, *spelling; (spelling = strsep(&rest, ";"));) {
        spelling = trim(spelling);
        if (*spelling)
            frame = add_frame(column, frame, spelling);
        if (!tally_check(tally, error))
            return false;
    }
    reader->stack_count++;
    return imported_sample(tally, &(struct trace_thread){0, 0, "", "", "", ""}, frame, &weight,
                           error);
}

static bool add_line(struct folded_reader *reader, char *line, bool differential,
                     struct error *error)
{
    if (!*line)
        return true;

    AUTO_FREE char *after = cut_last_word(line);
    AUTO_FREE char *before = differential ? cut_last_word(line) : NULL;
    return add_stack(reader, &reader->after, line, after, error) &&
           (!before || add_stack(reader, &reader->before, line, before, error));
}

/* They are the file's first lines, empty ones too. */
static bool add_undecided(struct folded_reader *reader, bool differential, struct error *error)
{
    size_t line_number = reader->lines.number;

    reader->lines.number = 1;
    for (size_t next = 0; next < reader->undecided.count; reader->lines.number++) {
        char *line = reader->undecided.items + next;

        next += strlen(line) + 1;
        if (!add_line(reader, line, differential, error))
            return false;
    }
    reader->lines.number = line_number;
    vector_deinit(&reader->undecided);
    return true;
}

/* Two numbers and nothing else, as for an empty stack, fit either kind of file. */
static void count_columns(struct folded_reader *reader, const char *line)
{
    AUTO_FREE char *stack = copy_string(line);
    AUTO_FREE char *count = cut_last_word(stack);
    const char *word = last_word(stack);

    if (!is_folded_count(count) || !is_folded_count(word))
        reader->one_count_lines++;
    else if (word > stack)
        reader->two_count_lines++;
}

static bool take_line(struct folded_reader *reader, char *line, struct error *error)
{
    line = trim(line);
    if (line[0] == '#' && !isalpha((unsigned char)line[1]))
        *line = '\0';
    if (*line)
        count_columns(reader, line);
    if (reader->one_count_lines)
        return add_undecided(reader, false, error) && add_line(reader, line, false, error);

    vector_append(&reader->undecided, line, strlen(line) + 1);
    return reader->undecided.count <= MAX_DIFFERENTIAL_SIZE ||
           fail(error, "it is past the limit of %s for a file with two counts a line",
                format_size(MAX_DIFFERENTIAL_SIZE).text);
}

static bool begin_column(struct column *column, const char *name, struct error *error)
{
    struct tally *tally = column->tally;
    const struct selection *selection = tally->selection;
    bool is_time = selection->unit != UNIT_BYTES && selection->unit != UNIT_EVENTS;
    const char *metric = selection->metric
                             ?: is_time ? TIME_METRIC
                                        : unit_words(selection->unit)->name;

    tally->uneven |= selection->unit != UNIT_SAMPLES;
    return imported_begin(tally, name, (struct metric){metric, .unit = selection->unit},
                          selection->scale, error);
}

static bool read_lines(struct folded_reader *reader, const char *name, struct error *error)
{
    if (!begin_column(&reader->after, name, error))
        return false;
    do {
        char *line = text_lines_next(&reader->lines, error);

        if (!line || !take_line(reader, line, error))
            return false;
    } while (!feof(reader->lines.file));

    bool differential = reader->two_count_lines && !reader->one_count_lines;
    if (differential)
        imported_note(
            reader->after.tally,
            format_string("Each line of %s has two counts, which were read as before and after.",
                          name));
    else if (reader->two_count_lines && reader->two_count_lines >= reader->one_count_lines)
        imported_note(
            reader->after.tally,
            format_string("%s lines of %s end in two numbers, but not all do. So it was not read "
                          "as before and after, and the first number is part of a name.",
                          format_count(reader->two_count_lines).text, name));
    return (!differential || begin_column(&reader->before, name, error)) &&
           add_undecided(reader, differential, error);
}

static bool allows_selection(const struct tally *tally, struct error *error)
{
    static const struct imported_format format = {
        "folded stacks have", .lack_of_threads = "try --focus on an outermost frame"};
    const struct selection *selection = tally->selection;

    if (selection->passes > 1 && !unit_is_measured(selection->unit))
        return fail(error, "folded stacks have no unit of time, which --per needs; give it with "
                           "--unit");
    if (selection->metric && !unit_is_measured(selection->unit))
        return fail(error, "folded stacks have no metrics; if these are of that one, also give "
                           "--unit bytes or --unit events");
    return imported_allows(tally, format, error);
}

static void column_deinit(struct column *column)
{
    vector_deinit(&column->functions);
    intern_deinit(&column->spellings);
}

bool read_folded(struct tally *tally, struct tally *before, FILE *file, const char *name,
                 struct error *error)
{
    struct folded_reader reader = {
        .lines.file = file, .before.tally = before, .after.tally = tally};
    bool read = read_lines(&reader, name, error);

    text_lines_deinit(&reader.lines);
    vector_deinit(&reader.undecided);
    column_deinit(&reader.before);
    column_deinit(&reader.after);
    if (!read && !reader.stack_count && !reader.two_count_lines)
        return fail(error,
                    "it is not a trace from kiri-sampled, perf script's text or pprof, nor folded "
                    "stacks: %s",
                    error->message);
    if (read && !reader.stack_count)
        return fail(error, "it is empty; record a trace with kiri-sampled");
    return read && allows_selection(tally, error);
}

#include "analyzer/input/folded.h"

#include <ctype.h>
#include <math.h>

#include "analyzer/model/names.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define KERNEL_SUFFIX "_[k]"
#define BLANKS " \t"

enum {
    MAX_LINE_SIZE = 64 << 20,
    MAX_DIFFERENTIAL_SIZE = 1 << 30,
};

/* Where one column of counts goes. */
struct column {
    struct tally *tally;
    struct intern_table spellings; /* of frames, as they stand in the file */
    VECTOR(uint32_t) functions;    /* by spelling */
};

struct folded_reader {
    FILE *file;
    VECTOR(char) line;
    size_t line_number, stack_count;
    struct column before, after;

    /* A name may end in a number, so lines wait here for as long as all of them have two counts. */
    VECTOR(char) undecided;
    size_t two_count_lines, one_count_lines;
};

/* Reads up to a line's end, which may be LF, CR LF or CR. */
static bool read_line(struct folded_reader *reader, struct error *error)
{
    int byte;

    reader->line.count = 0;
    reader->line_number++;
    while ((byte = getc_unlocked(reader->file)) != EOF && byte != '\n' && byte != '\r') {
        if (!byte)
            return fail(error,
                        "it has NUL bytes, so it is binary or UTF-16 rather than UTF-8 text");
        if (reader->line.count == MAX_LINE_SIZE)
            return fail(error, "line %zu is past the limit of %s", reader->line_number,
                        format_size(MAX_LINE_SIZE).text);
        vector_push(&reader->line, (char)byte);
    }
    if (byte == '\r' && (byte = getc_unlocked(reader->file)) != '\n')
        ungetc(byte, reader->file);
    vector_push(&reader->line, '\0');
    return !ferror(reader->file) || fail(error, "%m");
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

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
    size_t length = strlen(name), stem = length - strlen(KERNEL_SUFFIX);
    struct trace_function function = {TRACE_NATIVE, name, "", "", "", .line = 0};

    if (length > strlen(KERNEL_SUFFIX) && strcmp(name + stem, KERNEL_SUFFIX) == 0) {
        name[stem] = '\0';
        function.kind = TRACE_KERNEL;
        function.module = function.object = "kernel";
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
    *weight = selection->unit == UNIT_SAMPLES ? (struct weight){count, 0, count, (double)count}
                                              : (struct weight){count, 0, 0, INFINITY};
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

    if (!parse_weight(tally->selection, reader->line_number, count, &weight, error))
        return false;
    for (char *rest = frames, *spelling; (spelling = strsep(&rest, ";"));) {
        spelling = trim(spelling);
        if (*spelling)
            frame = add_frame(column, frame, spelling);
        if (!tally_check(tally, error))
            return false;
    }
    if (!frame)
        frame = add_frame(column, 0, (char[]){TRACE_UNKNOWN});
    tally_weight(tally, 0, tally_stack(tally, 0, frame), &weight);
    reader->stack_count++;
    return tally_check(tally, error);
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
    size_t line_number = reader->line_number;

    reader->line_number = 1;
    for (size_t next = 0; next < reader->undecided.count; reader->line_number++) {
        char *line = reader->undecided.items + next;

        next += strlen(line) + 1;
        if (!add_line(reader, line, differential, error))
            return false;
    }
    reader->line_number = line_number;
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
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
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
    struct tally_input input = {tally_text(tally, name), "", .folded = true,
                                .period = selection->scale};

    tally->uneven |= selection->unit != UNIT_SAMPLES;
    return tally_begin_input(tally, &input, tally_metric(tally, metric, selection->unit, false),
                             error);
}

/* Takes over `text`. */
static void note(struct tally *tally, char *text)
{
    tally_note(tally, tally_text(tally, text));
    free(text);
}

static bool read_lines(struct folded_reader *reader, const char *name, struct error *error)
{
    if (!begin_column(&reader->after, name, error))
        return false;
    do {
        if (!read_line(reader, error) || !take_line(reader, reader->line.items, error))
            return false;
    } while (!feof(reader->file));

    bool differential = reader->two_count_lines && !reader->one_count_lines;
    if (differential)
        note(reader->after.tally,
             format_string("Each line of %s has two counts, which were read as before and after.",
                           name));
    else if (reader->two_count_lines && reader->two_count_lines >= reader->one_count_lines)
        note(reader->after.tally,
             format_string("%s lines of %s end in two numbers, but not all do. So it was not read "
                           "as before and after, and the first number is part of a name.",
                           format_count(reader->two_count_lines).text, name));
    return (!differential || begin_column(&reader->before, name, error)) &&
           add_undecided(reader, differential, error);
}

static const char *inapplicable_flag(const struct selection *selection)
{
    if (selection->from.kind || selection->to.kind)
        return "times, which --from and --to need";
    if (selection->pids.count || selection->threads.count || groups_by_task(selection))
        return "threads or processes to select or group by; try --focus on an outermost frame";
    if (selection->passes > 1 && !unit_is_measured(selection->unit))
        return "unit of time, which --per needs; give it with --unit";
    if (selection->metric && !unit_is_measured(selection->unit))
        return "metrics; if these are of that one, also give --unit bytes or --unit events";
    return NULL;
}

static void column_deinit(struct column *column)
{
    vector_deinit(&column->functions);
    intern_deinit(&column->spellings);
}

bool read_folded(struct tally *tally, struct tally *before, FILE *file, const char *name,
                 struct error *error)
{
    struct folded_reader reader = {.file = file, .before.tally = before, .after.tally = tally};
    const char *lack = inapplicable_flag(tally->selection);
    bool read = read_lines(&reader, name, error);

    vector_deinit(&reader.line);
    vector_deinit(&reader.undecided);
    column_deinit(&reader.before);
    column_deinit(&reader.after);
    if (!read)
        return fail(error, "cannot read %s: %s%s", name,
                    reader.stack_count || reader.two_count_lines
                        ? ""
                        : "it is not a trace from kiri-sampled, nor folded stacks: ",
                    error->message);
    if (!reader.stack_count)
        return fail(error, "cannot read %s: it is empty; record a trace with kiri-sampled", name);
    return !lack || fail(error, "cannot select from %s: folded stacks have no %s", name, lack);
}

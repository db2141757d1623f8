#include "analyzer/input/folded.h"

#include <ctype.h>
#include <math.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define KERNEL_SUFFIX "_[k]"
#define BLANKS " \t"

enum {
    MAX_LINE_SIZE = 64 << 20
};

struct folded_reader {
    struct tally *tally;
    FILE *file;
    VECTOR(char) line;
    size_t line_number, stack_count;
    struct intern_table spellings; /* of frames, as they stand in the file */
    VECTOR(uint32_t) functions;    /* by spelling */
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
    struct trace_function function = {TRACE_NATIVE, name, "", "", "", 0};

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

static uint32_t add_frame(struct folded_reader *reader, uint32_t parent, char *spelling)
{
    bool added;
    uint32_t id = intern_string(&reader->spellings, spelling, &added);

    if (added)
        vector_push(&reader->functions, define_function(reader->tally, spelling));
    return frame_intern(&reader->tally->frames,
                        (struct frame){.parent = parent, .function = reader->functions.items[id]});
}

static bool parse_weight(const struct folded_reader *reader, const char *text,
                         struct weight *weight, struct error *error)
{
    uint64_t unit = reader->tally->selection->unit, count = 0;
    size_t digits = strspn(text, "0123456789");
    const char *fraction = text + digits + (text[digits] == '.');
    AUTO_FREE char *whole = format_string("%.*s", (int)digits, text);

    if (!digits || fraction[strspn(fraction, "0123456789")])
        return fail(error, "line %zu ends in '%.40s', not in a space and a count of plain digits",
                    reader->line_number, text);
    if (!parse_count(whole, MAX_AMOUNT / (unit ? unit : 1), &count))
        return fail(error, "the count on line %zu is too large", reader->line_number);

    /* 12.0 is twelve, but in 12.000 the point may as well separate thousands. */
    double part = strtod(text + digits, NULL);
    if (!unit && (part > 0 || strlen(fraction) == 3))
        return fail(error,
                    "line %zu ends in %.40s, which is no whole number of samples; if it is "
                    "a time, give its --unit",
                    reader->line_number, text);
    *weight = unit ? (struct weight){count * unit + llround(part * (double)unit), 0, 0, INFINITY}
                   : (struct weight){count, 0, count, (double)count};
    return true;
}

static bool add_line(struct folded_reader *reader, char *line, struct error *error)
{
    struct tally *tally = reader->tally;
    char *count = line + strlen(line);
    struct weight weight;
    uint32_t frame = 0;

    while (count > line && !strchr(BLANKS, count[-1]))
        count--;
    if (!parse_weight(reader, count, &weight, error))
        return false;
    *count = '\0';
    for (char *spelling; (spelling = strsep(&line, ";"));) {
        spelling = trim(spelling);
        if (*spelling)
            frame = add_frame(reader, frame, spelling);
        if (!tally_check(tally, error))
            return false;
    }
    if (!frame)
        frame = add_frame(reader, 0, (char[]){TRACE_UNKNOWN});
    tally_weight(tally, 0, tally_stack(tally, 0, frame), &weight);
    reader->stack_count++;
    return tally_check(tally, error);
}

static bool read_lines(struct folded_reader *reader, struct error *error)
{
    do {
        if (!read_line(reader, error))
            return false;

        char *line = reader->line.items;
        if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            line += strlen(BYTE_ORDER_MARK);
        line = trim(line);

        bool is_comment = line[0] == '#' && !isalpha((unsigned char)line[1]);
        if (*line && !is_comment && !add_line(reader, line, error))
            return false;
    } while (!feof(reader->file));
    return true;
}

static const char *inapplicable_flag(const struct selection *selection)
{
    if (selection->from.kind || selection->to.kind)
        return "times, which --from and --to need";
    if (selection->pids.count || selection->threads.count || groups_by_task(selection))
        return "threads or processes to select or group by; try --focus on an outermost frame";
    if (selection->passes > 1 && !selection->unit)
        return "unit of time, which --per needs; give it with --unit";
    return NULL;
}

static void add_to_summary(struct tally *tally, const char *name)
{
    struct profile *profile = tally->profile;
    uint64_t unit = tally->selection->unit;

    if (!profile->summary.input_count++)
        profile->summary.target = tally_text(tally, name);
    profile->summary.folded_inputs++;
    profile->timed = unit != 0;
    profile->uniform = unit == 0;
    profile->period = unit;
}

bool read_folded(struct tally *tally, FILE *file, const char *name, struct error *error)
{
    struct folded_reader reader = {.tally = tally, .file = file};
    const char *lack = inapplicable_flag(tally->selection);
    bool read = read_lines(&reader, error);

    vector_deinit(&reader.line);
    vector_deinit(&reader.functions);
    intern_deinit(&reader.spellings);
    if (!read)
        return fail(error, "cannot read %s: %s%s", name,
                    reader.stack_count ? ""
                                       : "it is not a trace from kiri-sampled, nor folded stacks: ",
                    error->message);
    if (!reader.stack_count)
        return fail(error, "cannot read %s: it is empty; record a trace with kiri-sampled", name);
    if (lack)
        return fail(error, "cannot select from %s: folded stacks have no %s", name, lack);
    add_to_summary(tally, name);
    return true;
}

#include "analyzer/input/perf_line.h"

#include <ctype.h>

#include "analyzer/input/text_lines.h"
#include "lib/base/units.h"

#define DIGITS "0123456789"
#define HEXADECIMAL DIGITS "abcdef"
#define UNKNOWN "[unknown]"
#define INLINED "inlined"

enum {
    MAX_WORDS = 24,    /* looked at in a heading: a command is at most 15 bytes */
    PERIOD_WIDTH = 11, /* perf's, with the space before it */
    ADDRESS_WIDTH = 17,
    MAX_STRAY_LINES = 8, /* such as perf's warnings, before the first sample */
};

struct word {
    char *start, *end;
};

static size_t split_words(char *line, struct word *words)
{
    size_t count = 0;

    while (count < MAX_WORDS && *(line += strspn(line, BLANKS))) {
        words[count].start = line;
        words[count++].end = line += strcspn(line, BLANKS);
    }
    return count;
}

/* In `shape`, 9 stands for one or more digits, and any other character for itself. */
static bool has_shape(struct word word, const char *shape)
{
    const char *next = word.start;

    for (; *shape; shape++) {
        size_t length = *shape == '9' ? strspn(next, DIGITS) : *next == *shape;

        if (!length)
            return false;
        next += length;
    }
    return next == word.end;
}

/* -1 is a thread that had left. */
static bool is_task(struct word word)
{
    return has_shape(word, "9") || has_shape(word, "9/9") || has_shape(word, "-1") ||
           has_shape(word, "9/-1") || has_shape(word, "-1/-1");
}

static bool is_event(struct word word)
{
    return word.end[-1] == ':' && isalnum((unsigned char)*word.start);
}

static uint32_t parse_id(const char *text)
{
    return *text == '-' ? 0 : strtoul(text, NULL, 10);
}

/* A hybrid processor has one event under several names, such as cpu_atom/cycles/u. */
static char *bare_event(char *event)
{
    char *slash = strchr(event, '/');

    if (slash && (starts_with(slash, "/period=") || starts_with(slash, "/freq="))) {
        *slash = '\0';
    } else if (slash && (starts_with(event, "cpu_") || starts_with(event, "armv8_"))) {
        event = slash + 1;
        *strchrnul(event, '/') = '\0';
    }

    char *colon = strrchr(event, ':');
    if (colon && !colon[1 + strspn(colon + 1, "ukhpPGHSDIWebR")])
        *colon = '\0';
    return event;
}

/* The index of the first word after the command, the ids and the processor; 0 if there is none. */
static size_t find_fields(const struct word *words, size_t count, bool *has_time)
{
    for (size_t i = 0; i < count; i++) {
        *has_time = has_shape(words[i], "9.9:");
        if (*has_time)
            return i;
    }
    for (size_t i = 2; i < count; i++) {
        if (is_event(words[i]) && (is_task(words[i - 1]) || has_shape(words[i - 1], "[9]")))
            return i - (has_shape(words[i - 1], "9") &&
                        words[i - 1].end - words[i - 2].end >= PERIOD_WIDTH);
    }
    return 0;
}

bool perf_heading_parse(char *line, struct perf_heading *heading)
{
    struct word words[MAX_WORDS];
    size_t count = *line == '\t' ? 0 : split_words(line, words);
    bool has_time = false;
    size_t next = find_fields(words, count, &has_time), before = next;

    if (!next || next >= count)
        return false;
    *heading = (struct perf_heading){words[0].start, .has_time = has_time};
    before -= before > 1 && has_shape(words[before - 1], "[9]");
    if (before > 1 && is_task(words[before - 1])) {
        struct word task = words[--before];
        const char *slash = memchr(task.start, '/', task.end - task.start);

        heading->has_pid = slash;
        heading->pid = slash ? parse_id(task.start) : 0;
        heading->tid = parse_id(slash ? slash + 1 : task.start);
    }

    next += has_time;
    if (next < count && has_shape(words[next], "9") &&
        ((next + 1 < count && is_event(words[next + 1])) ||
         words[next].end - words[next - 1].end < ADDRESS_WIDTH))
        heading->period = strtoull(words[next++].start, NULL, 10);
    heading->event = line + strlen(line);
    if (next < count && (is_event(words[next]) || starts_with(words[next].start, "PERF_RECORD_"))) {
        heading->event = words[next].start;
        words[next].end -= words[next].end[-1] == ':';
        next++;
    }

    char *end = words[next - 1].end;
    heading->rest = end + (*end != '\0');
    *end = *words[before - 1].end = '\0';
    heading->event = bare_event(heading->event);
    return true;
}

/* Cuts " (OBJECT)" from the end. Both it and the symbol may hold spaces and brackets. */
static char *cut_object(char *text)
{
    char *end = text + strlen(text);
    size_t depth = 0;

    for (char *at = end - 1; at > text && end[-1] == ')'; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth)
            continue;
        if (at[-1] != ' ')
            break;
        at[-1] = end[-1] = '\0';
        return at + 1;
    }
    return end;
}

bool perf_frame_parse(char *line, struct perf_frame *frame)
{
    char *address = line + strspn(line, BLANKS), *symbol = address + strspn(address, HEXADECIMAL);

    if (symbol == address || (*symbol && *symbol != ' '))
        return false;
    trim(line);

    char *object = cut_object(symbol), *offset = strrchr(symbol, '+');
    if (offset && starts_with(offset, "+0x") && !offset[3 + strspn(offset + 3, HEXADECIMAL)])
        *offset = '\0';
    cut_ending(object, " (deleted)");
    symbol = trim(symbol);

    bool inlined = strcmp(object, INLINED) == 0;
    *frame = (struct perf_frame){strtoull(address, NULL, 16), strcmp(symbol, UNKNOWN) ? symbol : "",
                                 inlined || strcmp(object, UNKNOWN) == 0 ? "" : object, inlined};
    return true;
}

/* A tracepoint's own text comes first, but only an address is padded to this width. */
bool perf_heading_frame(const struct perf_heading *heading, struct perf_frame *frame)
{
    struct word words[MAX_WORDS];
    size_t count = split_words(heading->rest, words);

    for (size_t i = 0; i < count; i++) {
        const char *after_previous = i ? words[i - 1].end : heading->rest - 1;

        if (words[i].end - after_previous >= ADDRESS_WIDTH &&
            perf_frame_parse(words[i].start, frame))
            return true;
    }
    return false;
}

bool perf_source_parse(char *line, const char **file, uint32_t *number, bool *inlined)
{
    /* "parse.c:5", or else "app[124c]" or "parse+172". */
    if (!starts_with(line, "  ") || strchr(BLANKS, line[2]) || !strpbrk(line, ":[+"))
        return false;
    line = trim(line);
    *inlined = cut_ending(line, " (" INLINED ")");

    char *colon = strrchr(line, ':');
    uint64_t parsed = 0;
    if (colon && parse_count(colon + 1, UINT32_MAX, &parsed))
        *colon = '\0';
    *file = parsed ? line : "";
    *number = parsed;
    return true;
}

bool starts_as_perf_script(const char *text)
{
    AUTO_FREE char *copy = copy_string(text);
    char *rest = copy + (starts_with(copy, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    bool has_preamble = starts_with(rest, "# ========");
    size_t stray_lines = 0;

    for (char *line; stray_lines < MAX_STRAY_LINES && (line = strsep(&rest, "\r\n"));) {
        struct perf_heading heading;
        uint64_t count;

        if (*line == '#' || !line[strspn(line, BLANKS)])
            continue;

        /* A line of folded stacks may be anything, but it ends in a count. */
        bool may_be_folded = parse_count((strrchr(line, ' ') ?: line) + 1, UINT64_MAX, &count);
        if (perf_heading_parse(line, &heading) &&
            (!may_be_folded || (heading.has_time && heading.tid)))
            return true;
        stray_lines++;
    }
    return has_preamble && !stray_lines;
}

#include "daemon/runtimes/perf_map/line.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/base/memory.h"
#include "lib/base/units.h"

#define JIT_OBJECT "[jit]"

static char *after_prefix(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void set_file(struct trace_function *function, const char *file)
{
    function->file = file;
    if (*basename(file))
        function->module = basename(file);
}

/* "py::Lattice.connect:/app/lattice.py" */
static bool parse_python(char *text, struct perf_map_line *line)
{
    char *name = after_prefix(text, "py::"), *colon = name ? strchr(name, ':') : NULL;

    if (!colon)
        return false;
    *colon = '\0';
    line->function.name = name;
    set_file(&line->function, colon + 1);
    return true;
}

/* Removes ":NUMBER" from the end. */
static uint64_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    uint64_t number;

    if (!colon || !parse_count(colon + 1, UINT32_MAX, &number))
        return 0;
    *colon = '\0';
    return number;
}

/* A name may hold spaces, as in "get size", and so may a path. */
static char *find_v8_place(char *name)
{
    char *space = strstr(name, " file://");

    if (!space)
        space = strstr(name, " /");
    return space ? space : strrchr(name, ' ');
}

/* A mark says which compiler made this copy; an "o" before it, that it was entered in a loop. */
static char *after_marks(char *name)
{
    static const char marks[] = "~^+*'";

    if (name[0] == 'o' && name[1] && strchr(marks, name[1]))
        name++;
    return name + strspn(name, marks);
}

/* "JS:*connect /app/lattice.js:3:17" */
static void parse_v8(char *text, struct perf_map_line *line)
{
    static const char *const tags[] = {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};
    char *name = NULL;

    for (size_t i = 0; i < COUNT_OF(tags) && !name; i++)
        name = after_prefix(text, tags[i]);

    char *space = name ? find_v8_place(name) : NULL;
    if (!space)
        return;

    char *file = after_prefix(space + 1, "file://") ?: space + 1;
    uint64_t last = cut_number(file);

    *space = '\0';
    line->function.line = cut_number(file) ?: last;
    line->function.name = after_marks(name);
    set_file(&line->function, file);
    if (!*line->function.name) {
        snprintf(line->anonymous_name, sizeof(line->anonymous_name), "(anonymous:%u)",
                 line->function.line);
        line->function.name = line->anonymous_name;
    }
}

static bool parse_hexadecimal(char **text, uint64_t *number)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 16);

    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0;
}

bool perf_map_line_parse(char *text, struct perf_map_line *line)
{
    text[strcspn(text, "\r\n")] = '\0';
    if (!parse_hexadecimal(&text, &line->start) || !parse_hexadecimal(&text, &line->size) ||
        !*text || line->start + line->size <= line->start)
        return false;
    line->function =
        (struct trace_function){TRACE_JIT, text, JIT_OBJECT, JIT_OBJECT, "", .line = 0};
    line->is_python = parse_python(text, line);
    if (!line->is_python)
        parse_v8(text, line);
    return true;
}

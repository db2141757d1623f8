#include "objects/symbols/demangler.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "lib/base/memory.h"

/* libiberty's own limit refuses names over 1,024 bytes, which real templates exceed. */
#define CPP_OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT)
#define MAX_CPP_INPUT 4096
#define MAX_TEMPLATES_TIMES_REFERENCES 32768

/* Nested templates can spell out to gigabytes, and libiberty cannot be told to stop. */
struct attempt {
    jmp_buf escape;
    size_t length;
    char text[MAX_NAME_LENGTH];
};

typedef int demangler(const char *, int, demangle_callbackref, void *);

static void append(const char *text, size_t length, void *context)
{
    struct attempt *attempt = context;

    if (length > sizeof(attempt->text) - attempt->length)
        longjmp(attempt->escape, 1);
    memcpy(attempt->text + attempt->length, text, length);
    attempt->length += length;
}

static char *run(demangler *language, const char *mangled, int options)
{
    struct attempt attempt;

    attempt.length = 0;
    if (setjmp(attempt.escape))
        return NULL;
    if (!language(mangled, options, append, &attempt) || !attempt.length)
        return NULL;
    return format_string("%.*s", (int)attempt.length, attempt.text);
}

char *demangler_run_rust(const char *mangled)
{
    return run(rust_demangle_callback, mangled, 0);
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

char *demangler_run_cpp(const char *mangled)
{
    /* The printer puts a table of this size on the stack. */
    size_t references = count_of(mangled, "RT") + count_of(mangled, "OT") +
                        count_of(mangled, "RS") + count_of(mangled, "OS");
    if (strlen(mangled) > MAX_CPP_INPUT ||
        count_of(mangled, "I") * references > MAX_TEMPLATES_TIMES_REFERENCES)
        return NULL;
    return run(cplus_demangle_v3_callback, mangled, CPP_OPTIONS);
}

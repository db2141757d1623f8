#include "lib/base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
        _exit(EXIT_FAILURE);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *copy_string(const char *text)
{
    return checked(strdup(text));
}

char *format_arguments(const char *format, va_list arguments)
{
    char *text;

    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_string(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_arguments(format, arguments);
    va_end(arguments);
    return text;
}

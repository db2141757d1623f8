#include "lib/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"

void error_set(struct error *error, const char *format, ...)
{
    /* Formatted aside, so that a message may quote the one that it replaces. */
    struct error formatted = {.number = errno};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(formatted.message, sizeof(formatted.message), format, arguments);
    va_end(arguments);
    *error = formatted;
    errno = formatted.number;
}

void print_notice(const char *format, ...)
{
    char text[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    AUTO_FREE char *printable = text_printable(text);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, printable);
}

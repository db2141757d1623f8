#include "daemon/core/status_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/base/units.h"

#define ERASE_TO_END "\033[K"

/* 0 unless standard error is a terminal that can erase, and is not another job's. */
static int usable_width(void)
{
    const char *terminal = getenv("TERM");
    struct winsize size;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || (terminal && strcmp(terminal, "dumb") == 0))
        return 0;

    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

void status_line_show(uint64_t elapsed, uint64_t samples, uint64_t lost, uint64_t bytes)
{
    int width = usable_width();
    char line[200];

    if (!width)
        return;
    snprintf(line, sizeof(line), "Recording: %.1f s, %s samples, %s lost, %s (Ctrl-C stops)",
             (double)elapsed / SECOND, format_count(samples).text, format_count(lost).text,
             format_size(bytes).text);
    /* The cursor goes back, so that a launched command's output replaces the line. */
    fprintf(stderr, "%.*s" ERASE_TO_END "\r", width - 1, line);
}

void status_line_clear(void)
{
    if (usable_width())
        fputs(ERASE_TO_END, stderr);
}

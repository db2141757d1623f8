/* The whole terminal, taken over and given back as it was. Keys come from it, not from standard
 * input. */
#pragma once

#include <stdio.h>
#include <termios.h>

#include "lib/base/error.h"

struct screen {
    int keys_fd;
    struct termios modes; /* to give back */
    bool is_taken;
};

struct screen_size {
    unsigned columns, rows;
};

/* Fails unless standard output is a terminal that can do it. Needs screen_close either way. */
bool screen_open(struct screen *screen, struct error *error);
void screen_close(struct screen *screen);

void screen_take(struct screen *screen);
void screen_release(struct screen *screen);

/* The last row is not counted: it is left to the recorder's line of progress. */
struct screen_size screen_size(void);

/* Replaces what is shown by as many lines of `text` as fit, and `footer` below them. */
void screen_show(const char *text, const char *footer);

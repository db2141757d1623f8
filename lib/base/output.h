/* Where a result goes. A file appears whole or not at all, and a failure leaves the old one. */
#pragma once

#include <stdio.h>

#include "lib/base/error.h"

struct output {
    FILE *file;
    const char *name;
    char *destination; /* NULL unless the result goes to a file that will replace this one */
    char *temporary;
    bool temporary_exists;
};

/* NULL or "-" is standard output. */
bool output_open(struct output *output, const char *path, struct error *error);
bool output_commit(struct output *output, struct error *error);

/* Discards what was not committed. */
void output_close(struct output *output);

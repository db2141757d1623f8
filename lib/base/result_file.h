/* Where a result goes. A file appears whole or not at all, and a failure leaves the old one. */
#pragma once

#include <stdio.h>

#include "lib/base/error.h"

struct result_file {
    FILE *file;
    const char *name;
    char *destination; /* NULL unless the result goes to a file that will replace this one */
    char *temporary;
    bool temporary_exists;
};

/* NULL or "-" is standard output. */
bool result_file_open(struct result_file *output, const char *path, struct error *error);
bool result_file_commit(struct result_file *output, struct error *error);

/* Discards what was not committed. */
void result_file_close(struct result_file *output);

/* Formats that people may bring, and that cannot be read. */
#pragma once

#include <stddef.h>

#include "lib/base/error.h"

/* If a file that starts so is of such a format, replaces the error by its name and what to do. */
void explain_other_format(const char *start, size_t size, struct error *error);

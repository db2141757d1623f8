/* Reads another tool's file, whose format is told by its content. */
#pragma once

#include <stdio.h>

#include "analyzer/model/tally/tally.h"

/* `before` gains an input only from differential folded stacks. */
bool import_file(struct tally *tally, struct tally *before, FILE *file, const char *name,
                 struct error *error);

/* Reads folded stacks, ours or another tool's: on each line, frames joined by ';' and a count. */
#pragma once

#include <stdio.h>

#include "analyzer/model/tally.h"

bool read_folded(struct tally *tally, FILE *file, const char *name, struct error *error);

/*
 * Reads folded stacks, ours or another tool's: on each line, frames joined by ';' and a count. A
 * differential file, as from difffolded.pl, has two counts on every line: before, then after.
 */
#pragma once

#include <stdio.h>

#include "analyzer/model/tally/tally.h"

/* `before` gains an input only if the file is differential. The two share one selection. */
bool read_folded(struct tally *tally, struct tally *before, FILE *file, const char *name,
                 struct error *error);

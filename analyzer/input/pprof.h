/* Reads a pprof file, less its gzip: its default sample type, or the one that --metric names. */
#pragma once

#include <stdio.h>

#include "analyzer/model/tally/tally.h"

bool starts_as_pprof(const void *start, size_t size);

bool read_pprof(struct tally *tally, FILE *file, const char *name, struct error *error);

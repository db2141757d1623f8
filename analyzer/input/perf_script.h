/* Reads the text of `perf script`: the samples of its first event, or of the one that --metric
 * names. */
#pragma once

#include <stdio.h>

#include "analyzer/model/tally/tally.h"

bool read_perf_script(struct tally *tally, FILE *file, const char *name, struct error *error);

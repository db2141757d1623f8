/* Adds the selected part of one trace to a tally. */
#pragma once

#include "analyzer/model/tally.h"
#include "lib/trace/reader.h"

bool read_trace(struct tally *tally, struct trace_reader *reader, const char *name,
                struct error *error);

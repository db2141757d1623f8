/* One line of a perf map: "START SIZE NAME", with the numbers in hexadecimal. */
#pragma once

#include "lib/trace/records.h"

struct perf_map_line {
    uint64_t start, size;
    struct trace_function function; /* V8's and Python's names are taken apart */
    bool is_python;
    char anonymous_name[32];
};

/* Cuts `text` into the function's strings. */
bool perf_map_line_parse(char *text, struct perf_map_line *line);

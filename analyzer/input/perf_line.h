/*
 * The lines that `perf script` prints. A sample is a heading, then a line for each frame, the
 * innermost first. With no call graph, the one frame ends the heading.
 *
 *     my app 4321/4322 [001] 1521.286412:    1000000 cpu-clock:ppp:
 *             124c parse(int)+0xac (/opt/app)
 *       parse.cc:5
 *
 * Which fields there are depends on perf's version and options. Parsing cuts a line into strings.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct perf_heading {
    char *command;
    uint32_t pid, tid; /* 0 if absent */
    bool has_time, has_pid;
    uint64_t period; /* 0 if absent */
    char *event;     /* without modifiers such as ":u"; "" if absent */
    char *rest;
};

struct perf_frame {
    uint64_t address;
    const char *symbol, *object; /* "" if unknown */
    bool inlined;
};

/* Each of these changes the line only if it succeeds. */
bool perf_heading_parse(char *line, struct perf_heading *heading);
bool perf_frame_parse(char *line, struct perf_frame *frame);
bool perf_heading_frame(const struct perf_heading *heading, struct perf_frame *frame);

/* What `-F +srcline` adds after a frame. The file is "" and the number 0 if perf knew neither. */
bool perf_source_parse(char *line, const char **file, uint32_t *number, bool *inlined);

bool starts_as_perf_script(const char *text);

/* The text of a source file that a trace names, as it is on this machine now. */
#pragma once

#include "analyzer/report/report.h"
#include "lib/base/vector.h"

struct source_file {
    char *path;    /* that was read, which --source-root may have changed; NULL if none was */
    bool is_stale; /* it changed after the recording began */
    VECTOR(char *) lines; /* line N is at index N - 1 */
    char *content;
};

void source_file_read(struct source_file *file, const struct report_request *request,
                      const char *path);
void source_file_deinit(struct source_file *file);

/* Printable, with tabs as spaces; the caller frees it. NULL if the file has no such line. */
char *source_file_line(const struct source_file *file, size_t number);

void source_file_warn_if_stale(const struct source_file *file, const struct report_request *request,
                               FILE *out);

/* What --fail-over found. */
#pragma once

#include "analyzer/report/report.h"

/* In place of the table of changes, whose times it does not go by. */
void print_gate(const struct report_request *request, FILE *out);

/* One sentence that names the first of the gate's regressions. The caller frees it. */
char *describe_regressions(const struct gate *gate);

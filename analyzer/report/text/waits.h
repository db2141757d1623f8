/* Why threads waited, and for whom. */
#pragma once

#include "analyzer/report/report.h"

/* The few rows that open the default report, if the trace has reasons. */
void print_leading_waits(const struct report_request *request, FILE *out);

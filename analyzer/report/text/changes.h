/* The top report with --base: what got slower or faster, and whether that could be chance. */
#pragma once

#include "analyzer/report/report.h"

void print_changes(const struct report_request *request, FILE *out);

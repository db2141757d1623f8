/* The top report with --base: what got slower or faster, and whether that could be chance. */
#pragma once

#include "analyzer/report/report.h"

void print_changes(const struct report_request *request, FILE *out);

/* Warns if the two sides were recorded in ways that make them differ. */
void print_mismatches(const struct report_request *request, FILE *out);

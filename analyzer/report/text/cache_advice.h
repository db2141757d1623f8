/* The sentences under a function's table. */
#pragma once

#include "analyzer/report/report.h"

void print_cache_advice(const struct report_request *request, FILE *out, const struct table *table);

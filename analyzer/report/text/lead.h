/* The next step from the function at the top of a report: who made it run. */
#pragma once

#include "analyzer/report/report.h"

/* Names the user's functions that are nearest above the one with the greatest charge. */
void print_lead(const struct report_request *request, FILE *out);

/* The profile as the scripts in browser/ read it: one JSON object, in an element of its own. */
#pragma once

#include "analyzer/report/web/assets.h"
#include "analyzer/report/web/colouring.h"
#include "analyzer/report/web/headline.h"

void write_script_data(FILE *out, enum document document, const struct report_request *request,
                       const struct headline *headline, const struct colouring *colouring,
                       bool is_companion);

/* Live and resident bytes over time, if the request has both. */
void write_memory_data(FILE *out, const struct report_request *request);

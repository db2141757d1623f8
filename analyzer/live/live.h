/* --live: shows a trace in the terminal while it is being written, until a key ends that. */
#pragma once

#include "analyzer/model/selection.h"
#include "analyzer/report/report.h"

/* `path` is a trace, a named pipe, or "-". The request needs no profile. */
bool follow_live(const char *path, const struct selection *selection,
                 const struct report_request *request, struct error *error);

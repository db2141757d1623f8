/* What counting writes into the trace. The plans must last until the recorder has finished. */
#pragma once

#include "daemon/instruments/calls/counted_files.h"

struct coverage_totals {
    size_t counted, refused; /* functions */
};

/* What became of a plan in one process, unless the trace has it. `troubles` is as in NEWS_PATCH. */
void post_coverage(struct recorder *recorder, struct counted_plan *plan, struct cursor troubles,
                   struct coverage_totals *totals);

/* Says in the present file that some of the function's calls are not counted. */
void post_gap(struct recorder *recorder, const struct counted_plan *plan,
              const struct planned_function *function, const char *reason);

/* For NEWS_CALLS. */
void post_calls(struct recorder *recorder, const struct counted_files *files, struct cursor news);

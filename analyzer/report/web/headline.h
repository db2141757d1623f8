/* What heads the SVG file and the HTML report: what was recorded, and what to beware of. */
#pragma once

#include "analyzer/report/report.h"
#include "lib/base/units.h"

#define ROOT_FRAME_NAME "all"

struct fact {
    const char *label;
    struct quantity value;
};

struct headline {
    const char *title;
    VECTOR(char *) lines, cautions;
    VECTOR(struct fact) facts;
};

void headline_init(struct headline *headline, const struct report_request *request);
void headline_deinit(struct headline *headline);

/* "1.20 s", or a bare count where the profile has no unit. */
struct quantity format_weight(const struct profile *profile, uint64_t time);

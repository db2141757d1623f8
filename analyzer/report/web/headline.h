/* What heads the SVG file and the HTML report: what was recorded, and what to beware of. */
#pragma once

#include "analyzer/report/report.h"

#define ROOT_FRAME_NAME "all"

struct fact {
    const char *label;
    struct quantity value;
};

struct headline {
    const char *title;
    VECTOR(char *) cautions;
    VECTOR(char *) lines;         /* the whole summary, as sentences */
    VECTOR(struct fact) facts;    /* or its figures, */
    VECTOR(const char *) context; /* with what they and the title leave unsaid */
};

void headline_init(struct headline *headline, const struct report_request *request);
void headline_deinit(struct headline *headline);

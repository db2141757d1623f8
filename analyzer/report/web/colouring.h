/* The colour of each frame: by module, or in a comparison by change. A colour is an index. */
#pragma once

#include "analyzer/report/report.h"

enum {
    COLOUR_NEUTRAL /* not code; in a comparison, no change beyond sampling error */
};

struct legend_entry {
    const char *text;
    uint8_t colour;
};

struct colouring {
    const struct profile *profile;
    const struct comparison *comparison;
    uint8_t *of_function;
    VECTOR(struct legend_entry) legend;
};

void colouring_init(struct colouring *colouring, const struct report_request *request);
void colouring_deinit(struct colouring *colouring);

uint8_t colour_of_node(const struct colouring *colouring, uint32_t node);

/* "#rrggbb", light enough for dark text; NULL past the last colour. */
const char *colour_code(unsigned colour);

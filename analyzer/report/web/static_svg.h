/* The flame graph as an image: plain SVG shapes that need no script and no style sheet. */
#pragma once

#include "analyzer/report/web/colouring.h"
#include "analyzer/report/web/headline.h"

enum {
    STATIC_SVG_WIDTH = 1200
};

/* Writes one group, and returns its height. */
unsigned draw_static_svg(FILE *out, const struct report_request *request,
                         const struct headline *headline, const struct colouring *colouring);

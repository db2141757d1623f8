/* What --live shows of a tally: the top report, cut to the screen, in a way that keys change. */
#pragma once

#include "analyzer/model/tally/tally.h"
#include "analyzer/report/report.h"

struct view {
    struct selection selection; /* the tally's */
    struct tally tally;
    struct report_request request; /* but for its profile */
    bool shows_mine;
    char *text; /* NULL if it must be made anew */
};

/* The view must not move. */
void view_init(struct view *view, const struct selection *selection,
               const struct report_request *request);
void view_deinit(struct view *view);

/* The tally or the screen changed. */
void view_outdate(struct view *view);

void view_press(struct view *view, char key);

/* Fits it to the terminal, unless that was done since it was outdated. The tally must have begun.
 */
bool view_render(struct view *view, struct error *error);

/* The keys, after `state`. The caller frees it. */
char *view_footer(const struct view *view, const char *state);

/* Applies --focus, --ignore and --cost-centre to functions, and explains those that miss. */
#pragma once

#include "analyzer/model/fold/draft.h"

enum function_mark {
    MARK_FOCUS = 1 << 0,
    MARK_IGNORE = 1 << 1,
    MARK_COST_CENTRE = 1 << 2,
    MARK_SEEN = 1 << 3,    /* it was sampled or counted */
    MARK_VISIBLE = 1 << 4, /* and not only in inline frames that are hidden */
};

/*
 * The marks of each of the tally's functions, to be freed. A pattern that matches nothing, be it of
 * functions, --thread or --pid, is a warning; or a failure if its flag then selects nothing.
 */
uint8_t *patterns_apply(struct draft *draft, struct error *error);

/* Whether --pid and --thread let a thread through. */
bool selects_pid(const struct selection *selection, uint32_t pid);
bool selects_thread(const struct selection *selection, const struct thread *thread);

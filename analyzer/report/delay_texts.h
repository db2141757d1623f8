/* The words for waits and stalls that the text reports and the page share. The caller frees each.
 */
#pragma once

#include "analyzer/model/profile.h"

/* "post_entry < run < main" */
char *trail_text(const struct profile *profile, const struct trail *trail);

/* "queue_lock", or "62% queue_lock, 3 more"; "" if none is known. */
char *locks_text(const struct wait_row *row);

/* Likewise "hold_ledger", or "90% hold_ledger"; "" if no recorded thread woke it. */
char *wakers_text(const struct profile *profile, const struct wait_row *row);

typedef VECTOR(char *) sentence_list;

void sentence_list_deinit(sentence_list *sentences);

/* The stack that waited, its locks, and its wakers with their stacks: at most `limit` of each. */
sentence_list wait_details(const struct profile *profile, const struct wait_row *row, size_t limit);

/* "--thread 4321 --from 1.2000s --to 1.4710s" */
char *stall_options(const struct profile *profile, const struct stall *stall);

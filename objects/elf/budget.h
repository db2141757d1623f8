/* How much memory the files of targets may claim. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the daemon, grown by `size` bytes, stays under 2 GiB and a quarter of the machine. */
bool budget_allows(uint64_t size);

/* Likewise, and `size` is no more than real debug information of `compressed` bytes inflates to. */
bool budget_allows_inflating(uint64_t compressed, uint64_t size);

/* Whether one more item may be pushed. */
#define budget_allows_push(vector)                                                                 \
    ((vector)->count < (vector)->capacity ||                                                       \
     budget_allows(2 * (vector)->capacity * sizeof(*(vector)->items)))

/* The order that `count_up_to` searches in. */
#pragma once

#include <stdint.h>

#include "lib/base/vector.h"

/* For items that begin with an address. */
static inline int compare_by_start(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

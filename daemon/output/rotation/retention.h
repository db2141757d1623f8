/* --keep: removes the oldest finished traces until the rest fit. The newest always stays. */
#pragma once

#include "daemon/output/rotation/folder.h"

void remove_oldest_traces(const struct folder *folder, uint64_t keep);

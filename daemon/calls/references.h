/* Finds the jumps that would land within a patch, or that would be taken for calls. */
#pragma once

#include "daemon/calls/candidate.h"
#include "daemon/calls/program_text.h"

/* Refuses each candidate that has such a jump. */
void references_check(const struct program_text *text, candidate_list *candidates);

/* Shapes a tally into its profile: applies the selection to stacks and calls, and sums them up. */
#pragma once

#include "analyzer/model/tally.h"

bool fold(struct tally *tally, struct error *error);

/*
 * A uprobe needs a file. The bell is one in memory, which every arena with hooks maps, so that a
 * single probe hears all the targets and nothing else.
 */
#pragma once

#include "daemon/inject/patch/arena.h"

/* Its descriptor, or -1. */
int bell_create(struct error *error);

bool bell_map(int bell, const struct arena *arena, struct borrower *borrower, struct error *error);

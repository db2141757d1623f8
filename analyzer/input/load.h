/* Turns the paths on the command line into one profile. */
#pragma once

#include "analyzer/model/profile.h"
#include "analyzer/model/selection.h"
#include "lib/base/error.h"

/*
 * Each path is a trace, another tool's file, a folder of *.trace, or "-" for standard input.
 * Fails if `output`, which may be NULL, is one of them or any trace. Differential folded stacks
 * also fill `before`, which otherwise keeps no nodes; they are refused if it is NULL. Both profiles
 * must be zeroed, and need profile_deinit even after a failure.
 */
bool load_profile(struct profile *profile, struct profile *before, const string_list *paths,
                  const struct selection *selection, const char *output, struct error *error);

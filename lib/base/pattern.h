/* The one meaning of a function GLOB, for the daemon and the analyzer. */
#pragma once

#include <stdbool.h>

/*
 * Whether `glob` matches `name`, `module:name` or `object:name`, where the object is its file name.
 * A glob equal to one of these matches too, so that `operator[]` and `[truncated]` need no escapes.
 * A C++ name matches with its parameters or without. Elixir's spelling matches too: `Tok.*`,
 * `Tok.Grammar.cost/3`, `:lists.sort`.
 */
bool pattern_matches_function(const char *glob, const char *name, const char *module,
                              const char *object_path);

/* Likewise for any of `names`, which has one a line, or is NULL. */
bool pattern_matches_any(const char *glob, const char *names, const char *module,
                         const char *object_path);

/* "Tok.Grammar" for "Elixir.Tok.Grammar"; NULL for any other module. */
const char *elixir_module(const char *module);

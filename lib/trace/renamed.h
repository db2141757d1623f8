/*
 * The definitions between two resets, with names for the unnamed. Strings and functions keep their
 * ids, and new ones follow them. Locations get new ids, which only nodes refer to. Private to this
 * folder.
 */
#pragma once

#include "lib/trace/definitions.h"
#include "lib/trace/rename.h"

/* Returns a problem, or NULL. */
const char *definitions_rename(struct definitions *definitions, struct trace_namer *namer);

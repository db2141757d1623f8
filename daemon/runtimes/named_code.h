/* Code that is one function, whose name is known already. Its addresses are lines, or 0. */
#pragma once

#include "daemon/core/frame.h"

/* Copies the strings. */
struct code *named_code_create(const struct trace_function *function);

/* The marker for callers that may have been there. Reads no more than MAX_CANDIDATES names. */
struct code *candidates_code_create(const char *const *names, size_t count, bool any_is_mine);

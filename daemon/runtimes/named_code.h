/* Code that is one function, whose name is known already. */
#pragma once

#include "daemon/core/frame.h"

/* Copies the strings. */
struct code *named_code_create(const struct trace_function *function);

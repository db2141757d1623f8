/* Code that is one function, whose name is known already. */
#pragma once

#include "daemon/symbols/code.h"

/* Copies the strings. */
struct code *named_code_create(const struct trace_function *function);

/*
 * A function that ends by jumping to another leaves no frame. But where it was called directly,
 * the call instruction still names it, and it can be put back.
 */
#pragma once

#include "daemon/core/frame.h"

/* The function that the call in a caller's frame goes to, if it is direct. Recorder's thread. */
bool call_site_target(struct frame caller, struct trace_function *target);

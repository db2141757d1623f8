/* Writes what the guardian tells of functions that it names itself: those of Erlang. */
#pragma once

#include "daemon/instruments/calls/entries.h"

/* For NEWS_MODULE and NEWS_NAMED_CALLS. */
void post_module(struct recorder *recorder, struct cursor news, struct coverage_totals *totals);
void post_named_calls(struct recorder *recorder, struct cursor news);

/*
 * Whose code a function is: the user's own, a dependency's or the system's. rules.txt decides, from
 * nothing but what a trace says of the function, so the answer is the same on any machine.
 */
#pragma once

#include "lib/trace/records.h"

enum origin {
    ORIGIN_NONE, /* a marker, which is not code */
    ORIGIN_MINE,
    ORIGIN_PACKAGE, /* a dependency */
    ORIGIN_SYSTEM,  /* a standard library, a runtime, or one of the system's libraries */
    ORIGIN_KERNEL,
};

/* The parsed rules, and what they said of each path so far. For one thread at a time. */
struct origin_rules;

struct origin_rules *origin_rules_create(void);
void origin_rules_destroy(struct origin_rules **rules);

/*
 * `package`, unless NULL, is given the function's crate, package or application, or else its
 * object's file name; the caller frees it.
 */
enum origin origin_of(struct origin_rules *rules, const struct trace_function *function,
                      char **package);

/* Whether a path, which may be relative, leads through a folder such as node_modules. */
bool origin_has_package_folder(struct origin_rules *rules, const char *path);

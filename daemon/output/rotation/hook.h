/* One run of the --on-rotate program: the invoker's, with no shell, in a session of its own. */
#pragma once

#include "daemon/core/invoker.h"

struct hook {
    pid_t pid;
    int pidfd; /* readable once it has ended */
};

/* Whether there is such a program, as a path or on PATH. */
bool hook_check(const char *program, struct error *error);

bool hook_start(struct hook *hook, const char *program, const char *argument,
                const struct invoker *invoker, struct error *error);

/* Once it has ended: releases it, and fails unless its status was 0. */
bool hook_finish(struct hook *hook, struct error *error);

/* Instead of hook_finish: ends it and its children, within a few seconds whatever they do. */
void hook_stop(struct hook *hook);

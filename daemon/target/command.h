/* A command that the daemon launches. It waits before its exec, until sampling is ready. */
#pragma once

#include "daemon/core/invoker.h"

struct command {
    char *const *words;
    pid_t pid;
    int channel; /* to the child, until it is released; else -1 */
};

/* Before the daemon changes its limits or starts a thread, as the child inherits all that. */
bool command_hold(struct command *command, char *const words[], const struct invoker *invoker,
                  struct error *error);

/* Returns once the exec has succeeded or failed. */
bool command_release(struct command *command, struct error *error);

/* Makes a child that was never released leave without running the command. */
void command_cancel(struct command *command);

/* Waits for its end, and returns its status as a shell would. */
int command_reap(const struct command *command);

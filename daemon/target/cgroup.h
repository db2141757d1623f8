/* A cgroup v2, with all those below it. */
#pragma once

#include "daemon/process/process.h"
#include "lib/base/error.h"

/*
 * `name` is a folder, or a path within the hierarchy as /proc/PID/cgroup shows it. Returns the
 * folder, to be freed, and sets the id by which BPF knows it.
 */
char *cgroup_find(const char *name, uint64_t *id, struct error *error);

void cgroup_list_processes(const char *folder, pid_list *pids);

/*
 * Looks a path up as if a given folder were the root, which neither ".." nor a symlink can leave.
 * openat2 would do the same, but sandboxes forbid it: systemd's does for every DynamicUser=.
 */
#pragma once

/* An O_PATH descriptor of something that is not a symlink, or -1 with errno. */
int path_lookup_in_root(int root_fd, const char *path);

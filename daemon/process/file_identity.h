/* Whether an open file is the very one that the kernel named in a mapping. */
#pragma once

#include <sys/stat.h>

#include "daemon/core/event.h"

/* `is_through_process` says that it was opened through the process's own link to that mapping. */
bool is_mapped_file(int fd, const struct stat *status, const struct mapped_file *map,
                    bool is_through_process);

bool mapped_file_is_deleted(const struct mapped_file *map);

/* Without the kernel's " (deleted)". For the caller to free. */
char *mapped_file_path(const struct mapped_file *map);

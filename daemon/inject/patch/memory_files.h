/* Opens the files behind a target's shared memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* An O_PATH link to what is mapped there, or -1. Needs privilege. */
int open_mapping(pid_t pid, uint64_t start, uint64_t size);

/* For writing, if the link is to a memfd or to anonymous memory; or -1. */
int reopen_shared_memory(int link, bool is_anonymous);

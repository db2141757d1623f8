/* What a trace calls a command. Arguments often hold passwords, so by default they are left out. */
#pragma once

#include <sys/types.h>

/* The program and, for an interpreter, its script: "python3 manage.py". To be freed. */
char *command_name(char *const words[]);

/* All the words, quoted as for a shell. To be freed. */
char *command_line(char *const words[]);

/* That of a live process, cut at 16 KiB. To be freed; NULL if it has none. */
char *command_line_of(pid_t pid);

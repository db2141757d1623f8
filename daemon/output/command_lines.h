/*
 * For --arguments: each process's command line. The draining thread reads them while the processes
 * live, and the recorder's thread, which may be far behind, asks which one a sample had.
 */
#pragma once

#include "daemon/process/process.h"

/* Every function takes NULL, and then does nothing. */
struct command_lines;

struct command_lines *command_lines_create(void);
void command_lines_destroy(struct command_lines *lines);

/* Draining thread: reads the line of the process's present image, unless it has been read. */
void command_lines_read(struct command_lines *lines, struct process *process);

/* Draining thread: the pid's image is gone or new as of `time`. */
void command_lines_drop(struct command_lines *lines, pid_t pid, uint64_t time);

/* Recorder's thread, in order of time. Lasts until the next call; NULL if it is not known. */
const char *command_lines_at(struct command_lines *lines, pid_t pid, uint64_t time);

/* A look at a process's memory: what is mapped where, and a way to read and write it. */
#pragma once

#include "daemon/process/maps.h"
#include "lib/base/error.h"
#include "lib/base/range.h"

struct process_memory {
    pid_t pid;
    int fd; /* stays with the program that it was opened for, even after an exec */
    struct maps maps;
};

/* `memory` is closed or open. Close it even after a failure. */
bool process_memory_open(struct process_memory *memory, pid_t pid, struct error *error);
void process_memory_close(struct process_memory *memory);

#define PROCESS_MEMORY_CLOSED ((struct process_memory){.fd = -1})

/* Reads the mappings again. Earlier regions are then invalid. */
bool process_memory_look(struct process_memory *memory, struct error *error);

/* False once the process has ended or called exec. */
bool process_memory_is_current(const struct process_memory *memory);

bool process_memory_read(const struct process_memory *memory, uint64_t address, void *bytes,
                         size_t size);

/* Read-only pages too: the process gets its own copy, and the file stays as it is. */
bool process_memory_write(const struct process_memory *memory, uint64_t address, const void *bytes,
                          size_t size, struct error *error);

typedef VECTOR(bool) page_flags;

/* For each page from `start` on, whether it is the process's own, and not a file's or untouched. */
bool process_memory_own_pages(const struct process_memory *memory, uint64_t start, size_t count,
                              page_flags *own);

const struct mapped_file *process_memory_region_at(const struct process_memory *memory,
                                                   uint64_t address);

/* Executable, and neither writable nor shared. */
static inline bool region_is_plain_code(const struct mapped_file *region)
{
    return region && strcmp(region->access + 1, "-xp") == 0;
}

struct room_request {
    struct range near; /* all of which must be within `reach` */
    uint64_t reach, size;
    struct range taken; /* though it is not yet mapped */
};

/* A free place, or 0. */
uint64_t process_memory_find_room(const struct process_memory *memory, struct room_request request);

/* A number in /proc/TID/status, such as "VmLck"; 0 if there is none. */
uint64_t status_number(pid_t tid, const char *field, int base);

/* A look at a process's memory: what is mapped where, and a way to read and write it. */
#pragma once

#include "daemon/process/maps.h"
#include "lib/base/error.h"
#include "lib/base/range.h"

struct image {
    pid_t pid;
    int memory; /* stays with the program that it was opened for, even after an exec */
    struct maps maps;
    struct address_space space; /* the code that comes from files */
};

bool image_open(struct image *image, const struct process *process, struct object_store *objects,
                struct error *error);
void image_close(struct image *image);

/* False once the process has ended or called exec. */
bool image_is_current(const struct image *image);

bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size);

/* Read-only pages too: the process gets its own copy, and the file stays as it is. */
bool image_write(const struct image *image, uint64_t address, const void *bytes, size_t size);

const struct mapped_file *image_region_at(const struct image *image, uint64_t address);

/* Executable, and neither writable nor shared. */
bool region_is_plain_code(const struct mapped_file *region);

/* A free place from which all of `near` is within a 32-bit distance, or 0. */
uint64_t image_find_room(const struct maps *maps, struct range near, uint64_t size);

/* Notes a mapping that the daemon has made. */
void image_add_region(struct image *image, uint64_t start, uint64_t size);

/* A number in /proc/PID/status, such as "VmLck"; 0 if there is none. */
uint64_t image_status_number(const struct image *image, const char *field, int base);

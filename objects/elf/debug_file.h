/*
 * Finds the files that hold an object's debug information. Paths come from the target, so they are
 * resolved inside its root; of the daemon's own files only those in /usr/lib/debug are tried. A
 * file of another build is passed over. Each function returns NULL if there is none.
 */
#pragma once

#include "objects/elf/elf_file.h"

/* By build id, by .gnu_debuglink, then elsewhere. `elf` is `object` opened. */
struct elf_file *debug_file_find(const struct object_file *object, const struct elf_file *elf);

/* What dwz moved out of `debug`, which is the object or its debug file. */
struct elf_file *debug_file_find_shared(const struct object_file *object,
                                        const struct elf_file *debug);

/* The symbols that are packed into .gnu_debugdata (MiniDebugInfo). */
struct elf_file *debug_file_unpack(const struct elf_file *elf);

/* `name` in the object's folder, or from the target's root if it is absolute. Not verified. */
struct elf_file *debug_file_open_beside(const struct object_file *object, const char *name);

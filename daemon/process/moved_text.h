/*
 * Loaders that want huge pages copy a program's code to anonymous memory at the same address. The
 * kernel reports that as a new mapping with no file, just as it does a JIT's code in the place of
 * an unloaded library. So each such mapping is only a suspect, until its bytes are seen to be the
 * file's. They may be copied after the mapping is made.
 */
#pragma once

#include "daemon/process/maps.h"

/* Before `map` enters the address space: suspects it of being a copy of whatever it replaces. */
void moved_text_notice(struct process *process, const struct mapped_file *map,
                       const struct object *object);

/* For a process that has just been read: suspects code with no file of being its neighbours'. */
void moved_text_survey(struct process *process, struct object_store *store,
                       const struct maps *maps);

/* Takes out a suspect that has proved true. The caller releases its object. */
bool moved_text_confirm(struct process *process, uint64_t now, struct mapping *moved);

void moved_text_inherit(struct process *child, const struct process *parent);
void moved_text_forget(struct process *process);

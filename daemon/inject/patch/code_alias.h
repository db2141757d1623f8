/*
 * Our own mapping of generated code that a process keeps in shared memory. Its JIT goes on writing
 * there, so each edit is one atomic exchange of a word, which fails if that has changed.
 */
#pragma once

#include "arch/stubs.h"
#include "daemon/inject/borrow/process_memory.h"

/* Zeroed, it maps nothing. It moves to whichever region an edit is in. */
struct code_alias {
    uint64_t start, size;
    uint8_t *bytes;
};

/* Once, before any thread starts. A target that shrinks its memory then only fails our edits. */
void code_aliases_prepare(void);

void code_alias_close(struct code_alias *alias);

/* False unless the address is in shared code, which the process can also write to. */
bool code_alias_reach(struct code_alias *alias, const struct process_memory *memory,
                      uint64_t address);

/* After a successful reach. Whether the original was there. */
bool code_alias_edit(struct code_alias *alias, const struct code_edit *edit);

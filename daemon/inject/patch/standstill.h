/*
 * A moment in which no thread of a process runs its own code, and in which all that may yet resume
 * is known: the threads, and the contexts that signal handlers and fibers have saved in memory.
 */
#pragma once

#include "daemon/inject/borrow/borrower.h"

/* Zero it first. */
struct standstill {
    VECTOR(struct ptrace_stop *) others; /* than the borrower's thread */
};

/* False if the process is too large to search while it is held. */
bool standstill_is_possible(pid_t pid);

/*
 * The borrower holds a thread. Appends each address within `code` at which something may resume,
 * among others. False if that cannot be shown in time. End it even then.
 */
bool standstill_begin(struct standstill *standstill, struct borrower *borrower, struct range code,
                      address_list *resumptions);
void standstill_end(struct standstill *standstill);

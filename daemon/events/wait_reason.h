/* Says why a thread is blocked, from the system call that it is in and the kernel's flags. */
#pragma once

#include "daemon/core/event.h"
#include "daemon/output/sample.h"
#include "daemon/process/tracker.h"

/* The result borrows code from the process. */
struct wait_reason wait_reason_of(const struct tracker *tracker, const struct process *process,
                                  const struct wait_cause *cause);

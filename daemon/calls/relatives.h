/* A process made with CLONE_VM runs the same code as its maker, and no halt of that stops it. */
#pragma once

#include "daemon/calls/halt.h"

/* The parent or a child of the halted process that shares its memory, or 0. */
pid_t relative_sharing_memory(const struct halt *halt);

/* How much address space a process can spare for one arena's counters. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

uint64_t counter_budget(pid_t pid);

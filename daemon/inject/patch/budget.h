/* How much address space a process can spare for one arena's counters. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

uint64_t counter_budget(pid_t pid);

/* Likewise for the tables of one object. */
uint64_t table_budget(pid_t pid, bool may_lock_all);

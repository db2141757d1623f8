/* Follows the modules of an Erlang VM, and patches the functions that are asked for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

struct counted_process;
struct erlang_vm;

/* For the worker: notices whether the process is a VM, and patches its new modules. */
bool erlang_follow(struct counted_process *process, struct error *error);

/* With the roster's lock held. */
void erlang_report(struct erlang_vm *vm, uint64_t now);

bool erlang_owns_arena(const struct erlang_vm *vm, uint64_t code);
void erlang_destroy(struct erlang_vm *vm);

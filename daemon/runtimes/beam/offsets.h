/*
 * BEAM's structs differ by release and build, and it publishes no offsets. The few that BPF needs
 * are found by the values that must be in them.
 */
#pragma once

#include "bpf/runtimes/settings.h"
#include "daemon/core/target_memory.h"
#include "daemon/runtimes/beam/atoms.h"
#include "daemon/runtimes/beam/emulator.h"

/* False while the VM is still starting, or if its structs are laid out in some other way. */
bool beam_offsets_find(struct target_memory memory, const struct beam_emulator *emulator,
                       uint64_t bias, uint64_t normal_exit, struct beam_settings *offsets);

/* Likewise for the table of atoms, and for what names a process. */
bool beam_offsets_find_names(struct target_memory memory, const struct beam_emulator *emulator,
                             uint64_t bias, struct beam_atoms *atoms,
                             struct beam_settings *offsets);

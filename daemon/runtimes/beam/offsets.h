/*
 * BEAM's structs differ by release and build, and it publishes no offsets. The few that BPF needs
 * are found by the values that must be in them.
 */
#pragma once

#include "daemon/process/process.h"

/* The addresses of pointers that the emulator exports. */
struct beam_anchors {
    uint64_t schedulers, run_queues;
    uint64_t sleeping_process;
};

/* Whether the VM has got far enough to be searched, or very nearly. */
bool beam_has_started(pid_t pid, const struct beam_anchors *anchors);

/* False while the VM is still starting, or if its structs are laid out in some other way. */
bool beam_offsets_find(pid_t pid, const struct beam_anchors *anchors, uint64_t normal_exit,
                       struct beam_hints *offsets);

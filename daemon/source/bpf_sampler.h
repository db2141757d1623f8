/* Loads the sampler's BPF programs, set up for a run's options. */
#pragma once

#include "bpf/variables.h"
#include "daemon/core/bpf_object.h"
#include "daemon/source/source.h"

/* Zero it first, and unload it even if loading fails. */
struct bpf_sampler {
    struct bpf_programs programs;
    struct sampler_constants given;
    struct sampler_variables *shared;
    size_t ring_size, largest_message;
    bool ring_may_shrink;
    int rings, process_settings, windows, waits, unsent_releases; /* maps */
    int scan_link;
};

/* All programs but those of timers, events and the bell are attached. Nothing is sampled yet. */
bool bpf_sampler_load(struct bpf_sampler *self, const struct source_options *options,
                      uint64_t cgroup_id, struct error *error);
void bpf_sampler_unload(struct bpf_sampler *self);

/* Loads the sampler's BPF programs, set up for a run's options. */
#pragma once

#include "bpf/events.h"
#include "daemon/source/source.h"
#include "lib/base/error.h"

/* NOLINTBEGIN: generated */
#include "sampler.skel.h"
/* NOLINTEND */

/* All programs but the timer's are attached, and nothing is sampled yet. */
struct sampler_bpf *bpf_sampler_load(const struct source_options *options, uint64_t cgroup_id,
                                     struct error *error);
void bpf_sampler_unload(struct sampler_bpf *bpf);

/* Fails with the message for a step of setting up BPF that has left its cause in errno. */
bool bpf_step_failed(const char *step, struct error *error);

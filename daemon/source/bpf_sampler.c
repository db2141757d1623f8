#include "daemon/source/bpf_sampler.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/embed.h"
#include "lib/base/units.h"

EMBED_GENERATED(sampler_object, "sampler.bpf.o");

enum {
    MAX_WAITING_THREADS = 1 << 16,
    MAX_UNSENT_RELEASES = 1 << 15,
    WINDOWS_A_SECOND = 8
};

/* A tenth of a second of ordinary stacks from every CPU, and never just a few of the largest. */
static size_t ring_size(const struct source_options *options, size_t cpus)
{
    size_t size = 16 * MIB;

    while (size < 256 * MIB && size < cpus * options->frequency / 10 * 16 * KIB)
        size *= 2;
    while (size < 4 * options->max_stack)
        size *= 2;
    return size;
}

/* The stack that a sample may copy on average. Beyond it, copying would itself distort the profile.
 */
static uint64_t byte_budget(uint64_t frequency)
{
    return MAX(16 * KIB, MIN(128 * MIB / frequency, 256 * KIB));
}

static struct sampler_constants constants_for(const struct source_options *options,
                                              uint64_t cgroup_id, size_t wake_threshold)
{
    struct stat namespace = {0};

    stat("/proc/self/ns/pid", &namespace);

    struct sampler_constants given = {
        .follow_mode = options->target == TARGET_ALL      ? FOLLOW_ALL
                       : options->target == TARGET_CGROUP ? FOLLOW_CGROUP
                                                          : FOLLOW_MARKED,
        .pid_namespace = namespace.st_ino,
        .cgroup_id = cgroup_id,
        .max_stack = options->max_stack,
        .byte_budget = byte_budget(options->frequency),
        .wake_threshold = wake_threshold,
        .slots_a_cpu = options->allocations || options->events.count ? SLOTS_WITH_NESTING : 1,
        .timing = getenv(BPF_DEBUG_VARIABLE) != NULL,
        /* Time that a virtual machine's host took away is wall time, but no thread's CPU time. */
        .longest_delay = options->wall ? 100 * MILLISECOND : MILLISECOND,
        .waits_a_window = options->frequency / WINDOWS_A_SECOND + WINDOWS_A_SECOND,
    };
    given.events_a_window = given.waits_a_window;
    vector_each (event, &options->events)
        given.event_blocks[event - options->events.items] =
            is_software_event(event) ? event->every : 1;
    return given;
}

static bool load(struct bpf_sampler *self, const struct source_options *options, uint64_t cgroup_id,
                 struct error *error)
{
    struct bpf_programs *programs = &self->programs;
    int cpus = libbpf_num_possible_cpus();

    self->ring_size = ring_size(options, cpus);
    self->ring_may_shrink = !options->wall && !options->allocations && !options->events.count;
    self->given = constants_for(options, cgroup_id,
                                self->ring_may_shrink ? SMALL_RING / 4 : self->ring_size / 16);
    bpf_map__set_initial_value(bpf_map_named(programs, CONSTANTS_SECTION), &self->given,
                               sizeof(self->given));
    bpf_map__set_max_entries(bpf_map_named(programs, "unsent_releases"),
                             options->allocations ? MAX_UNSENT_RELEASES : 1);
    bpf_map__set_max_entries(bpf_map_named(programs, "scratch"), cpus * self->given.slots_a_cpu);
    bpf_map__set_max_entries(bpf_map_named(programs, "waits"),
                             options->wall ? MAX_WAITING_THREADS : 1);

    const struct {
        const char *name;
        bool is_needed, is_attached;
    } uses[] = {
        {"on_bell", options->allocations, false},
        {"on_event", options->events.count, false},
        {"on_hotplug", true, true},
        {"on_fork", options->target != TARGET_ALL, true},
        {"on_rename", options->target == TARGET_CGROUP, true},
        {"on_switch", options->wall, true},
        {"on_signal", options->faults, true},
        {"on_waking", options->wall, true},
        {"on_scan", options->wall, true}, /* last, for `scan_link` */
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        bpf_program__set_autoload(bpf_program_named(programs, uses[i].name), uses[i].is_needed);
    if (!bpf_programs_load(programs, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (uses[i].is_needed && uses[i].is_attached &&
            !bpf_programs_keep(programs,
                               bpf_program__attach(bpf_program_named(programs, uses[i].name))))
            return bpf_step_failed("attach the BPF programs", error);
    }
    return true;
}

bool bpf_sampler_load(struct bpf_sampler *self, const struct source_options *options,
                      uint64_t cgroup_id, struct error *error)
{
    struct bpf_programs *programs = &self->programs;

    if (!bpf_programs_open(programs, sampler_object, sampler_object_end, error) ||
        !load(self, options, cgroup_id, error))
        return false;
    self->shared = programs->variables;
    self->rings = bpf_map__fd(bpf_map_named(programs, "rings"));
    self->largest_message = bpf_map__value_size(bpf_map_named(programs, "scratch"));
    self->process_settings = bpf_map__fd(bpf_map_named(programs, "process_settings"));
    self->windows = bpf_map__fd(bpf_map_named(programs, "windows"));
    self->waits = bpf_map__fd(bpf_map_named(programs, "waits"));
    self->unsent_releases = bpf_map__fd(bpf_map_named(programs, "unsent_releases"));
    self->scan_link =
        options->wall ? bpf_link__fd(programs->links.items[programs->links.count - 1]) : -1;
    return true;
}

void bpf_sampler_unload(struct bpf_sampler *self)
{
    if (self->shared && self->shared->timed_samples)
        print_notice("%llu ns a sample inside BPF",
                     self->shared->timed_nanoseconds / self->shared->timed_samples);
    bpf_programs_close(&self->programs);
}

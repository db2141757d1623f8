#include "daemon/source/bpf_sampler.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/units.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define DEBUG_VARIABLE "KIRI_DEBUG_BPF"

enum {
    MAX_WAITING_THREADS = 1 << 16,
    MAX_UNSENT_RELEASES = 1 << 15,
    WINDOWS_A_SECOND = 8
};

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level <= LIBBPF_INFO && getenv(DEBUG_VARIABLE) ? vfprintf(stderr, format, arguments) : 0;
}

bool bpf_step_failed(const char *step, struct error *error)
{
    const char *remedy = "Linux 5.15 or later is needed; set " DEBUG_VARIABLE "=1 for details";
    int cause = errno;

    if (cause == EMFILE)
        remedy = "raise the limit with ulimit -n";
    else if (geteuid() != 0 && (cause == EPERM || cause == EACCES))
        remedy = "run with sudo";
    else if (cause == EPERM)
        remedy = "a container needs CAP_BPF, CAP_PERFMON, and a seccomp profile that allows bpf "
                 "and perf_event_open";
    else if (access(KERNEL_BTF, R_OK) != 0)
        remedy = "the kernel must offer " KERNEL_BTF " (CONFIG_DEBUG_INFO_BTF)";
    errno = cause;
    return fail(error, "cannot %s: %m; %s", step, remedy);
}

/* A tenth of a second of ordinary stacks from every CPU, and never just a few of the largest. */
static size_t ring_size(const struct source_options *options, size_t cpus)
{
    size_t size = 16 * MIB;

    while (size < 64 * MIB && size < cpus * options->frequency / 10 * 16 * KIB)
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

static void configure(struct sampler_bpf *bpf, const struct source_options *options,
                      uint64_t cgroup_id)
{
    int cpus = libbpf_num_possible_cpus();
    size_t size = ring_size(options, cpus);
    struct stat namespace = {0};

    stat("/proc/self/ns/pid", &namespace);
    bpf->rodata->pid_namespace = namespace.st_ino;
    bpf->rodata->follow_mode = options->target == TARGET_ALL      ? FOLLOW_ALL
                               : options->target == TARGET_CGROUP ? FOLLOW_CGROUP
                                                                  : FOLLOW_MARKED;
    bpf->rodata->timing = getenv(DEBUG_VARIABLE);
    bpf->rodata->cgroup_id = cgroup_id;
    bpf->rodata->max_stack = options->max_stack;
    bpf->rodata->wake_threshold = size / 16;
    bpf->rodata->byte_budget = byte_budget(options->frequency);
    /* Time that a virtual machine's host took away is wall time, but no thread's CPU time. */
    bpf->rodata->longest_delay = options->wall ? 100 * MILLISECOND : MILLISECOND;
    bpf->rodata->waits_a_window = options->frequency / WINDOWS_A_SECOND + WINDOWS_A_SECOND;
    bpf->rodata->events_a_window = bpf->rodata->waits_a_window;
    bpf->rodata->slots_a_cpu =
        options->allocations || options->events.count ? SLOTS_WITH_NESTING : 1;
    vector_each (event, &options->events)
        bpf->rodata->event_blocks[event - options->events.items] =
            is_software_event(event) ? event->every : 1;

    bpf_map__set_max_entries(bpf->maps.unsent_releases,
                             options->allocations ? MAX_UNSENT_RELEASES : 1);
    bpf_map__set_max_entries(bpf->maps.ring, size);
    bpf_map__set_max_entries(bpf->maps.scratch, cpus * bpf->rodata->slots_a_cpu);
    bpf_map__set_max_entries(bpf->maps.waits, options->wall ? MAX_WAITING_THREADS : 1);

    bpf_program__set_autoload(bpf->progs.on_bell, options->allocations);
    bpf_program__set_autoload(bpf->progs.on_event, options->events.count);
    bpf_program__set_autoload(bpf->progs.on_fork, options->target != TARGET_ALL);
    bpf_program__set_autoload(bpf->progs.on_rename, options->target == TARGET_CGROUP);
    bpf_program__set_autoload(bpf->progs.on_switch, options->wall);
    bpf_program__set_autoload(bpf->progs.on_signal, options->faults);
    bpf_program__set_autoload(bpf->progs.on_waking, options->wall);
    bpf_program__set_autoload(bpf->progs.on_scan, options->wall);
}

struct sampler_bpf *bpf_sampler_load(const struct source_options *options, uint64_t cgroup_id,
                                     struct error *error)
{
    libbpf_set_print(print_libbpf);

    struct sampler_bpf *bpf = sampler_bpf__open();
    if (bpf) {
        configure(bpf, options, cgroup_id);
        if (sampler_bpf__load(bpf) == 0 && sampler_bpf__attach(bpf) == 0)
            return bpf;
    }
    bpf_step_failed("load the BPF programs", error);
    sampler_bpf__destroy(bpf);
    return NULL;
}

void bpf_sampler_unload(struct sampler_bpf *bpf)
{
    if (bpf && bpf->bss->timed_samples)
        print_notice("%llu ns a sample inside BPF",
                     bpf->bss->timed_nanoseconds / bpf->bss->timed_samples);
    sampler_bpf__destroy(bpf);
}

#include "daemon/source/source.h"

#include <errno.h>
#include <sys/random.h>

#include "lib/base/units.h"

uint64_t varied_period(uint64_t frequency)
{
    uint64_t nominal = SECOND / frequency;
    uint32_t random = 0;

    (void)!getrandom(&random, sizeof(random), GRND_INSECURE);

    uint64_t offset = nominal * (200 + random / 2 % 1000) / 10000;
    return (random % 2 ? nominal + offset : nominal - offset) / MICROSECOND * MICROSECOND;
}

static const char *flag_needing_bpf(const struct source_options *options)
{
    if (options->target == TARGET_CGROUP || options->target == TARGET_ALL)
        return options->target == TARGET_ALL ? "--all" : "--cgroup";
    if (options->wall)
        return "--wall";
    if (options->allocations || options->events.count)
        return options->allocations ? "--alloc" : "--event";
    return options->flag_needing_bpf;
}

struct source *source_open(const struct source_options *options, uint64_t cgroup_id, char **notice,
                           struct error *error)
{
    struct source *source = bpf_source_open(options, cgroup_id, error);

    if (source || error->number == EMFILE || error->number == EOPNOTSUPP)
        return source;
    if (flag_needing_bpf(options)) {
        error_set(error, "%s needs BPF: %s", flag_needing_bpf(options), error->message);
        return NULL;
    }
    *notice =
        format_string("sampled without BPF, so stacks end at 64 KiB and time in the kernel is "
                      "shown only as " TRACE_KERNEL_LUMP " (%s)",
                      error->message);
    return perf_source_open(options, error);
}

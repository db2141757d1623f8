#include "daemon/source/event_kinds.h"

#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/units.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(name, operation, result)                                                             \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_OP_##operation << 8 |     \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} known[] = {
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", "", HARDWARE(INSTRUCTIONS)},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", "", HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", "", HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES)},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-loads", "", CACHE(L1D, READ, ACCESS)},
    {"L1-dcache-load-misses", "", CACHE(L1D, READ, MISS)},
    {"L1-dcache-stores", "", CACHE(L1D, WRITE, ACCESS)},
    {"L1-icache-load-misses", "", CACHE(L1I, READ, MISS)},
    {"LLC-loads", "", CACHE(LL, READ, ACCESS)},
    {"LLC-load-misses", "", CACHE(LL, READ, MISS)},
    {"LLC-stores", "", CACHE(LL, WRITE, ACCESS)},
    {"LLC-store-misses", "", CACHE(LL, WRITE, MISS)},
    {"dTLB-loads", "", CACHE(DTLB, READ, ACCESS)},
    {"dTLB-load-misses", "", CACHE(DTLB, READ, MISS)},
    {"dTLB-store-misses", "", CACHE(DTLB, WRITE, MISS)},
    {"iTLB-load-misses", "", CACHE(ITLB, READ, MISS)},
};

bool counted_event_parse(const char *text, struct counted_event *event, struct error *error)
{
    AUTO_FREE char *name = copy_string(text);
    char *slash = strchr(name, '/');
    uint64_t every = 0;

    if (slash) {
        *slash = '\0';
        if (!parse_count(slash + 1, UINT32_MAX, &every) || !every)
            return fail(error, "--event takes NAME or NAME/N with N from 1, not '%s'", text);
    }
    for (size_t i = 0; i < COUNT_OF(known) && *name; i++) {
        if (strcasecmp(name, known[i].name) == 0 || strcasecmp(name, known[i].alias) == 0) {
            *event = (struct counted_event){known[i].name, known[i].type, known[i].config, every};
            return true;
        }
    }
    return fail(error,
                "--event takes page-faults, major-faults, context-switches or a hardware event "
                "such as cycles or cache-misses, not '%s'",
                name);
}

struct perf_event_attr counted_event_attributes(const struct counted_event *event,
                                                uint64_t frequency)
{
    bool by_frequency = !is_software_event(event) && !event->every;

    return (struct perf_event_attr){
        .type = event->type,
        .size = sizeof(struct perf_event_attr),
        .config = event->config,
        .sample_period = is_software_event(event) ? 1 : event->every ?: frequency,
        .freq = by_frequency,
        .disabled = true,
    };
}

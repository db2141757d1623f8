/* The events that --event takes, by perf's names. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "lib/base/error.h"

struct counted_event {
    const char *name;
    uint32_t type;
    uint64_t config;
    uint64_t every; /* 0: as often as --frequency allows */
};

/* From "NAME" or "NAME/N", in any letter case. */
bool counted_event_parse(const char *text, struct counted_event *event, struct error *error);

/* BPF thins a software event, and the kernel a hardware one. */
struct perf_event_attr counted_event_attributes(const struct counted_event *event,
                                                uint64_t frequency);

static inline bool is_software_event(const struct counted_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE;
}

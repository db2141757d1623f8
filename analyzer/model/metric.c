#include "analyzer/model/metric.h"

#include "lib/base/memory.h"

const struct unit_words *unit_words(enum unit unit)
{
    static const struct unit_words words[] = {
        [UNIT_UNKNOWN] = {"counts", "Count", "COUNT", format_count},
        [UNIT_SAMPLES] = {"samples", "Samples", "SAMPLES", format_count},
        [UNIT_NANOSECONDS] = {"nanoseconds", "Time", "TIME", format_duration},
        [UNIT_BYTES] = {"bytes", "Bytes", "BYTES", format_size},
        [UNIT_EVENTS] = {"events", "Events", "EVENTS", format_count},
    };

    return &words[unit];
}

char *metric_noun(const char *name, enum unit unit)
{
    return unit == UNIT_BYTES && !strstr(name, "bytes") ? format_string("%s bytes", name)
                                                        : copy_string(name);
}

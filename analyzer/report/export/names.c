#include "analyzer/report/export/names.h"

const char **distinct_names(const struct profile *profile)
{
    const struct function *functions = profile->functions.items;
    size_t count = profile->functions.count;
    const char **names = allocate(count, sizeof(*names));
    AUTO_FREE uint32_t *claims = allocate(2 * count, sizeof(*claims));
    struct intern_table spellings = {0};

    for (size_t i = 0; i < count; i++) {
        claims[intern_string(&spellings, functions[i].frame_name, NULL)]++;
        if (strcmp(functions[i].unique_frame_name, functions[i].frame_name) != 0)
            claims[intern_string(&spellings, functions[i].unique_frame_name, NULL)]++;
    }
    for (size_t i = 0; i < count; i++) {
        bool shared = claims[intern_string(&spellings, functions[i].frame_name, NULL)] > 1;

        names[i] = shared ? functions[i].unique_frame_name : functions[i].frame_name;
    }
    intern_deinit(&spellings);
    return names;
}

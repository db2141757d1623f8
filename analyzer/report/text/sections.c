#include "analyzer/report/text/sections.h"

static int compare_busiest_first(const void *left, const void *right, void *context)
{
    const struct node *nodes = context;
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;

    return COMPARE(nodes[second].total->amount, nodes[first].total->amount)
               ?: COMPARE(first, second);
}

void sections_init(struct sections *sections, const struct profile *profile, enum sort_key key)
{
    struct node *nodes = profile->nodes.items;

    *sections = (struct sections){0};
    if (profile->nodes.count == 1 || node_function(profile, 1)->role != ROLE_GROUP) {
        vector_push(&sections->roots, 0);
        return;
    }
    for (uint32_t group = 1; group < nodes[0].end; group = nodes[group].end)
        vector_push(&sections->roots, group);
    if (key != SORT_NAME && sections->roots.count)
        qsort_r(sections->roots.items, sections->roots.count, sizeof(uint32_t),
                compare_busiest_first, nodes);
}

void sections_deinit(struct sections *sections)
{
    vector_deinit(&sections->roots);
}

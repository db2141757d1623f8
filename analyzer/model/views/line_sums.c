#include "analyzer/model/views/line_sums.h"

line_sums sum_lines(const struct profile *profile)
{
    CLEANUP(intern_deinit) struct intern_table ids = {0};
    AUTO_FREE uint32_t *open_until = allocate(profile->nodes.count, sizeof(*open_until));
    line_sums lines = {0};

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        struct line_key key = {node->line ? node->file : NULL, node->line, node->function};
        uint32_t index = intern(&ids, &key, sizeof(key), NULL);

        vector_resize(&lines, intern_count(&ids));
        lines.items[index].key = key;
        lines.items[index].own += node->own->amount;
        if (id >= open_until[index]) {
            open_until[index] = node->end;
            lines.items[index].total += node->total->amount;
        }
    }
    return lines;
}

uint64_t amount_without_line(const struct profile *profile, const line_sums *lines)
{
    uint64_t amount = 0;

    vector_each (line, lines) {
        enum trace_function_kind kind = profile->functions.items[line->key.function].kind;

        if (!line->key.file && kind != TRACE_KERNEL && kind != TRACE_MARKER)
            amount += line->own;
    }
    return amount;
}

int compare_line_places(const void *left, const void *right)
{
    const struct line_key *first = left, *second = right;

    return strcmp(first->file ?: "", second->file ?: "") ?:
           COMPARE(first->number, second->number)        ?: COMPARE(first->function, second->function);
}

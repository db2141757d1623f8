#include "analyzer/report/export/folded_stacks.h"

#include <stdio.h>

#include "analyzer/model/names/names.h"

/* Escapes what a reader of folded text would take for a separator, padding or a comment. */
static uint32_t intern_name(struct intern_table *names, const char *name)
{
    AUTO_FREE char *escaped = allocate(strlen(name) + 1, strlen("\\x00"));
    char *end = escaped;

    for (const char *next = name; *next; next++) {
        if (*next == ';' || (*next == ' ' && (next == name || !next[1])) ||
            (*next == '#' && next == name))
            end += sprintf(end, "\\x%02x", *next);
        else
            *end++ = *next;
    }
    return intern_string(names, escaped, NULL);
}

static void find_alike_stacks(struct folded_stacks *stacks)
{
    const struct profile *profile = stacks->profile;
    struct intern_table seen = {0};
    AUTO_FREE uint32_t *first_nodes = allocate(profile->nodes.count, sizeof(*first_nodes));

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        uint32_t key[] = {stacks->first_alike[node->parent], stacks->name_of[node->function]};
        uint32_t stack = intern(&seen, key, sizeof(key), NULL);

        if (!first_nodes[stack])
            first_nodes[stack] = id;
        stacks->first_alike[id] = first_nodes[stack];
    }
    intern_deinit(&seen);
}

void folded_stacks_init(struct folded_stacks *stacks, const struct profile *profile)
{
    *stacks = (struct folded_stacks){
        .profile = profile,
        .name_of = allocate(profile->functions.count, sizeof(uint32_t)),
        .first_alike = allocate(profile->nodes.count, sizeof(uint32_t)),
    };
    for (size_t id = 0; id < profile->functions.count; id++)
        stacks->name_of[id] =
            intern_name(&stacks->names, folded_name(&profile->functions.items[id]));
    find_alike_stacks(stacks);
    vector_push(&stacks->frames, (struct folded_frame){0});
}

void folded_stacks_deinit(struct folded_stacks *stacks)
{
    intern_deinit(&stacks->names);
    free(stacks->name_of);
    free(stacks->first_alike);
    vector_deinit(&stacks->line);
    vector_deinit(&stacks->frames);
    vector_deinit(&stacks->pending);
}

const char *folded_stacks_line(struct folded_stacks *stacks, uint32_t node)
{
    const struct node *nodes = stacks->profile->nodes.items;

    /* Keeps the callers that the previous line shares. */
    for (; nodes[node].depth >= stacks->frames.count ||
           stacks->frames.items[nodes[node].depth].node != node;
         node = nodes[node].parent)
        vector_push(&stacks->pending, node);
    stacks->frames.count = nodes[node].depth + 1;
    stacks->line.count = stacks->frames.items[nodes[node].depth].end;

    while (stacks->pending.count) {
        size_t size;

        node = stacks->pending.items[--stacks->pending.count];
        if (stacks->line.count)
            vector_push(&stacks->line, ';');

        const char *name = intern_key(&stacks->names, stacks->name_of[nodes[node].function], &size);
        vector_append(&stacks->line, name, size);
        vector_push(&stacks->frames, (struct folded_frame){node, stacks->line.count});
    }
    vector_push(&stacks->line, '\0');
    return stacks->line.items;
}

#include "analyzer/report/spelling.h"

#include <stdio.h>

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

static void find_alike_stacks(struct spelling *spelling)
{
    const struct profile *profile = spelling->profile;
    struct intern_table stacks = {0};
    AUTO_FREE uint32_t *first_nodes = allocate(profile->nodes.count, sizeof(*first_nodes));

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        uint32_t key[] = {spelling->first_alike[node->parent], spelling->name_of[node->function]};
        uint32_t stack = intern(&stacks, key, sizeof(key), NULL);

        if (!first_nodes[stack])
            first_nodes[stack] = id;
        spelling->first_alike[id] = first_nodes[stack];
    }
    intern_deinit(&stacks);
}

void spelling_init(struct spelling *spelling, const struct profile *profile)
{
    *spelling = (struct spelling){
        .profile = profile,
        .name_of = allocate(profile->functions.count, sizeof(uint32_t)),
        .first_alike = allocate(profile->nodes.count, sizeof(uint32_t)),
    };
    for (size_t id = 0; id < profile->functions.count; id++)
        spelling->name_of[id] =
            intern_name(&spelling->names, profile->functions.items[id].frame_name);
    find_alike_stacks(spelling);
    vector_push(&spelling->frames, (struct spelled_frame){0});
}

void spelling_deinit(struct spelling *spelling)
{
    intern_deinit(&spelling->names);
    free(spelling->name_of);
    free(spelling->first_alike);
    vector_deinit(&spelling->line);
    vector_deinit(&spelling->frames);
    vector_deinit(&spelling->pending);
}

const char *spell_stack(struct spelling *spelling, uint32_t node)
{
    const struct node *nodes = spelling->profile->nodes.items;

    /* Keeps the callers that the previous line shares. */
    for (; nodes[node].depth >= spelling->frames.count ||
           spelling->frames.items[nodes[node].depth].node != node;
         node = nodes[node].parent)
        vector_push(&spelling->pending, node);
    spelling->frames.count = nodes[node].depth + 1;
    spelling->line.count = spelling->frames.items[nodes[node].depth].end;

    while (spelling->pending.count) {
        size_t size;

        node = spelling->pending.items[--spelling->pending.count];
        if (spelling->line.count)
            vector_push(&spelling->line, ';');

        const char *name =
            intern_key(&spelling->names, spelling->name_of[nodes[node].function], &size);
        vector_append(&spelling->line, name, size);
        vector_push(&spelling->frames, (struct spelled_frame){node, spelling->line.count});
    }
    vector_push(&spelling->line, '\0');
    return spelling->line.items;
}

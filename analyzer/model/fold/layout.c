#include "analyzer/model/fold/layout.h"

#include <sys/param.h>

#include "analyzer/model/names/names.h"
#include "analyzer/model/names/short_names.h"

struct sibling {
    struct frame frame; /* with the profile's id of its function */
    uint32_t id;
    uint64_t rank; /* what --sort orders by, largest first */
};

/* What is known of one of the draft's frames. */
struct frame_sum {
    uint32_t size; /* of its subtree, in kept frames; 0 if it is not kept */
    uint32_t node; /* at first, how far it lies after its parent's, less one */
};

static struct frame_sum *sum_frames(const struct draft *draft)
{
    struct frame_sum *sums = allocate(frame_count(&draft->frames), sizeof(*sums));

    vector_each (stack, &draft->stacks)
        sums[stack->node].size = 1;
    vector_each (frame, &draft->rooted)
        sums[*frame].size = 1;
    for (uint32_t id = frame_count(&draft->frames) - 1; id; id--) {
        struct frame_sum *parent = &sums[frame_at(&draft->frames, id).parent];

        if (sums[id].size)
            parent->size = MAX(parent->size, 1) + sums[id].size;
    }
    return sums;
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *first = *(const struct function *const *)left;
    const struct function *second = *(const struct function *const *)right;

    return strcmp(first->label, second->label)     ?:
           strcmp(first->object, second->object) ?:
           strcmp(first->file, second->file)     ?: COMPARE(first->line, second->line) ?: strcmp(first->variant, second->variant) ?: COMPARE(first, second);
}

/* Copies the functions in use, by label. Returns the new id of each of the tally's. */
static uint32_t *number_functions(struct draft *draft, const struct frame_sum *sums)
{
    struct profile *profile = draft->profile;
    uint32_t *ids = allocate(draft->functions.count, sizeof(*ids));
    VECTOR(const struct function *) used = {0};

    for (uint32_t id = 1; id < frame_count(&draft->frames); id++)
        ids[frame_at(&draft->frames, id).function] |= sums[id].size != 0;
    vector_each (function, &draft->frameless)
        ids[*function] = true;
    for (size_t id = 1; id < draft->functions.count; id++) {
        if (ids[id])
            vector_push(&used, &draft->functions.items[id]);
    }
    vector_sort(&used, compare_functions);

    ids[0] = 0;
    vector_push(&profile->functions, draft->functions.items[0]);
    vector_each (function, &used) {
        ids[*function - draft->functions.items] = profile->functions.count;
        vector_push(&profile->functions, **function);
    }
    vector_deinit(&used);
    vector_each (charge, &profile->charges)
        charge->function = ids[charge->function];
    delays_renumber(&profile->delays, ids);
    if (profile->has_short_names)
        shorten_names(profile);
    make_labels_unique(profile);
    return ids;
}

static int compare_calls(const void *left, const void *right)
{
    const struct calls *first = left, *second = right;

    return COMPARE(first->group, second->group)       ?:
           COMPARE(first->function, second->function) ?: COMPARE(first->caller, second->caller);
}

static void copy_calls(struct draft *draft, const uint32_t *ids)
{
    struct profile *profile = draft->profile;
    uint64_t passes = draft->selection->passes;
    size_t count = 0, uneven = 0;

    vector_each (calls, &draft->calls)
        vector_push(&profile->calls,
                    (struct calls){ids[calls->group], ids[calls->caller], ids[calls->function],
                                   .in_passes = calls->in_passes});
    vector_sort(&profile->calls, compare_calls);
    vector_each (calls, &profile->calls) {
        if (count && compare_calls(&profile->calls.items[count - 1], calls) == 0)
            profile->calls.items[count - 1].in_passes += calls->in_passes;
        else
            profile->calls.items[count++] = *calls;
    }
    profile->calls.count = count;

    vector_each (calls, &profile->calls) {
        uneven += !calls->caller && calls->in_passes % passes;
        calls->count = (calls->in_passes + passes - 1) / passes;
        profile->functions.items[calls->function].was_called |= calls->count > 0;
    }
    if (uneven)
        profile_warn(profile,
                     "The calls of %s function%s are rounded up, as %s passes do not divide them.",
                     format_count(uneven).text, plural(uneven), format_count(passes).text);
}

static int compare_siblings(const void *left, const void *right)
{
    const struct sibling *first = left, *second = right;

    return COMPARE(first->frame.parent, second->frame.parent)     ?:
           COMPARE(second->rank, first->rank)                     ?:
           COMPARE(first->frame.function, second->frame.function) ?:
           COMPARE(first->frame.line, second->frame.line)         ?: COMPARE(first->id, second->id);
}

/* By frame: what --sort orders siblings by. */
static uint64_t *rank_frames(const struct draft *draft, const uint32_t *function_ids)
{
    const struct profile *profile = draft->profile;
    enum sort_key order = draft->selection->order;
    uint64_t *ranks = allocate(frame_count(&draft->frames), sizeof(*ranks));
    AUTO_FREE uint64_t *calls = allocate(profile->functions.count, sizeof(*calls));

    vector_each (counted, &profile->calls)
        calls[counted->function] += counted->caller ? 0 : counted->count;
    vector_each (stack, &draft->stacks) {
        if (order == SORT_OWN || order == SORT_TOTAL)
            ranks[stack->node] += stack->weight.amount;
    }
    for (uint32_t id = frame_count(&draft->frames) - 1; id; id--) {
        struct frame frame = frame_at(&draft->frames, id);

        if (order == SORT_TOTAL)
            ranks[frame.parent] += ranks[id];
        else if (order == SORT_CALLS)
            ranks[id] = calls[function_ids[frame.function]];
    }
    return ranks;
}

static void order_siblings(const struct draft *draft, struct frame_sum *sums,
                           const uint32_t *function_ids)
{
    AUTO_FREE uint64_t *ranks = rank_frames(draft, function_ids);
    VECTOR(struct sibling) siblings = {0};

    for (uint32_t id = 1; id < frame_count(&draft->frames); id++) {
        struct frame frame = frame_at(&draft->frames, id);
        bool is_only_child = sums[frame.parent].size == sums[id].size + 1;

        frame.function = function_ids[frame.function];
        if (sums[id].size && !is_only_child)
            vector_push(&siblings, (struct sibling){frame, id, ranks[id]});
    }
    vector_sort(&siblings, compare_siblings);
    for (size_t i = 1; i < siblings.count; i++) {
        const struct sibling *sibling = &siblings.items[i], *elder = sibling - 1;

        if (elder->frame.parent == sibling->frame.parent)
            sums[sibling->id].node = sums[elder->id].node + sums[elder->id].size;
    }
    vector_deinit(&siblings);
}

static void copy_nodes(struct draft *draft, struct frame_sum *sums, const uint32_t *function_ids)
{
    struct profile *profile = draft->profile;
    uint32_t count = MAX(1, sums[0].size);
    struct node *nodes = vector_reserve(&profile->nodes, count);

    profile->nodes.count = count;
    nodes[0] = (struct node){.end = count, .file = ""};
    for (uint32_t id = 1; id < frame_count(&draft->frames); id++) {
        if (!sums[id].size)
            continue;

        struct frame frame = frame_at(&draft->frames, id);
        uint32_t parent = sums[frame.parent].node, node = sums[id].node += parent + 1;

        nodes[node] = (struct node){.parent = parent,
                                    .function = function_ids[frame.function],
                                    .end = node + sums[id].size,
                                    .depth = nodes[parent].depth + 1,
                                    .file = draft->tally->strings.items[frame.file],
                                    .line = frame.line,
                                    .inlined = frame.inlined};
        profile->max_depth = MAX(profile->max_depth, nodes[node].depth);
    }
}

/* Returns the new id of each of the tally's threads; all 0 unless the report wants threads. */
static uint32_t *number_threads(struct draft *draft)
{
    struct profile *profile = draft->profile;
    uint32_t *ids = allocate(draft->threads.count, sizeof(*ids));

    vector_each (stack, &draft->stacks)
        ids[stack->thread] |= stack->node && stack->thread && draft->selection->by_thread;
    for (size_t id = 0; id < draft->threads.count; id++) {
        struct thread thread = draft->threads.items[id].thread;

        thread.weight = (struct weight){0};
        if (ids[id] || !id) {
            ids[id] = profile->threads.count;
            vector_push(&profile->threads, thread);
        }
    }
    return ids;
}

static int compare_stacks(const void *left, const void *right)
{
    const struct stack *first = left, *second = right;

    return COMPARE(first->thread, second->thread) ?: COMPARE(first->node, second->node);
}

/* A level is that of one moment: rows give it a second, and an overview has nothing to draw. */
static void place_level_in_time(struct draft *draft)
{
    CLEANUP(timeline_builder_deinit) struct timeline_builder builder;
    uint64_t end = draft->profile->summary.end;

    timeline_builder_init(&builder, TIMELINE_SECONDS);
    if (draft->selection->timeline != TIMELINE_SECONDS)
        return;
    for (uint32_t id = 0; id < draft->stacks.count; id++)
        timeline_add(&builder, id, end, end, &draft->stacks.items[id].weight);
    timeline_finish(&builder, draft->stacks.items, (struct pass_divider){.passes = 1},
                    &draft->profile->timeline);
}

static void copy_stacks(struct draft *draft, const struct frame_sum *sums)
{
    struct profile *profile = draft->profile;
    AUTO_FREE uint32_t *thread_ids = number_threads(draft);

    vector_each (stack, &draft->stacks) {
        stack->thread = thread_ids[stack->thread];
        stack->node = sums[stack->node].node;
    }
    if (profile->metric.is_level)
        place_level_in_time(draft);
    else
        timeline_finish(&draft->tally->timeline, draft->stacks.items, draft_divider(draft),
                        &profile->timeline);

    vector_sort(&draft->stacks, compare_stacks);
    vector_each (stack, &draft->stacks) {
        size_t count = profile->stacks.count;

        if (!stack->node)
            continue;
        if (count && compare_stacks(&profile->stacks.items[count - 1], stack) == 0)
            weight_add(&profile->stacks.items[count - 1].weight, &stack->weight);
        else
            vector_push(&profile->stacks, *stack);
        weight_add(&profile->threads.items[stack->thread].weight, &stack->weight);
    }
}

/* A total with one part is that part. So there are two weights a stack at most, and one of none. */
static void weigh_nodes(struct profile *profile)
{
    struct weight *none = allocate(2 * profile->stacks.count + 1, sizeof(*none)), *last = none;
    struct node *nodes = profile->nodes.items;

    profile->node_weights = none;
    vector_each (stack, &profile->stacks) {
        const struct weight **own = &nodes[stack->node].own;

        *own = *own ?: ++last;
        weight_add(none + (*own - none), &stack->weight);
    }
    for (uint32_t id = profile->nodes.count; id--;) {
        struct node *node = &nodes[id];
        const struct weight *sum = NULL;

        node->total = node->own = node->own ?: none;
        for (uint32_t child = id + 1; child < node->end; child = nodes[child].end) {
            if (nodes[child].total == none)
                continue;
            if (node->total == none) {
                node->total = nodes[child].total;
                continue;
            }
            if (!sum) {
                *++last = *node->total;
                node->total = sum = last;
            }
            weight_add(last, nodes[child].total);
        }
    }
}

void lay_out(struct draft *draft)
{
    AUTO_FREE struct frame_sum *sums = sum_frames(draft);
    AUTO_FREE uint32_t *function_ids = number_functions(draft, sums);

    copy_calls(draft, function_ids);
    order_siblings(draft, sums, function_ids);
    copy_nodes(draft, sums, function_ids);
    frame_tree_deinit(&draft->frames);
    copy_stacks(draft, sums);
    weigh_nodes(draft->profile);
}

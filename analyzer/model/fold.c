#include "analyzer/model/fold.h"

#include "analyzer/model/describe.h"
#include "analyzer/model/layout.h"
#include "analyzer/model/names.h"
#include "analyzer/model/patterns.h"

/* What one of the tally's frames becomes, under the group for which it was last worked out. */
struct placement {
    uint32_t group_plus_one;
    uint32_t frame; /* in the draft: itself, or the nearest caller that is kept */
    uint32_t body;  /* the innermost real function among those kept */
};

struct folding {
    struct tally *tally;
    const struct selection *selection;
    const uint8_t *marks; /* by function */
    uint32_t *shown_as;   /* by function: itself, its module, or 0 if it is not a cost centre */
    uint32_t *groups;     /* by thread */
    struct placement *placements;
    VECTOR(uint32_t) pending;
    uint32_t other;
    struct draft draft;
};

static void merge_coverage(struct coverage *module, const struct coverage *function)
{
    module->counted |= function->counted;
    module->partial |= function->partial;
}

static uint32_t *choose_shown_functions(struct tally *tally, const uint8_t *marks, size_t count)
{
    const struct selection *selection = tally->selection;
    uint32_t *shown_as = allocate(count, sizeof(*shown_as));

    for (uint32_t id = 1; id < count; id++) {
        struct function function = tally->functions.items[id];

        if (selection->cost_centres.count && !(marks[id] & MARK_COST_CENTRE))
            continue;
        shown_as[id] = id;
        if (selection->grouping == GROUP_MODULE && *function.module) {
            shown_as[id] = tally_pseudo_function(tally, ROLE_MODULE, function.module);
            merge_coverage(&tally->functions.items[shown_as[id]].coverage, &function.coverage);
        }
    }
    return shown_as;
}

static uint32_t *choose_groups(struct tally *tally)
{
    uint32_t *groups = allocate(tally->threads.count, sizeof(*groups));
    bool by_thread = tally->selection->grouping == GROUP_THREAD;
    bool many_hosts = intern_count(&tally->hosts) > 1;

    for (size_t id = 1; id < tally->threads.count && groups_by_task(tally->selection); id++) {
        const struct thread *thread = &tally->threads.items[id].thread;
        AUTO_FREE char *name =
            format_string("%s (%s %u%s%s)", by_thread ? thread->name : thread->process_name,
                          by_thread ? "thread" : "pid", by_thread ? thread->tid : thread->pid,
                          many_hosts ? " on " : "", many_hosts ? thread->host : "");

        groups[id] = tally_pseudo_function(tally, ROLE_GROUP, name);
    }
    return groups;
}

static struct placement place_under(struct folding *folding, struct placement parent,
                                    struct frame frame)
{
    const struct selection *selection = folding->selection;
    uint32_t function = folding->shown_as[frame.function];
    bool is_module = function != frame.function;

    if (!function || (frame.inlined && !selection->inline_frames))
        return parent;
    if (!frame.inlined || is_module)
        parent.body = function;
    if (is_module && frame_at(&folding->draft.frames, parent.frame).function == function)
        return parent;
    if (is_module || !selection->by_line)
        frame = (struct frame){0};
    frame.parent = parent.frame;
    frame.function = function;
    parent.frame = frame_intern(&folding->draft.frames, frame);
    return parent;
}

static uint32_t draft_child(struct folding *folding, uint32_t parent, uint32_t function)
{
    return frame_intern(&folding->draft.frames, (struct frame){parent, function, 0, 0, false});
}

static struct placement place(struct folding *folding, uint32_t frame, uint32_t group)
{
    const struct intern_table *frames = &folding->tally->frames;
    struct placement *placements = folding->placements;

    placements[0] = (struct placement){group + 1, draft_child(folding, 0, group), 0};
    for (uint32_t id = frame; placements[id].group_plus_one != group + 1;
         id = frame_at(frames, id).parent)
        vector_push(&folding->pending, id);
    while (folding->pending.count) {
        uint32_t id = folding->pending.items[--folding->pending.count];
        struct frame next = frame_at(frames, id);

        placements[id] = place_under(folding, placements[next.parent], next);
    }

    struct placement placed = placements[frame];
    if (placed.frame == placements[0].frame)
        placed.frame = draft_child(folding, placed.frame, folding->other);
    return placed;
}

/* For each frame, the marks of all functions from the outermost down to it. */
static uint8_t *inherit_marks(const struct folding *folding)
{
    const struct intern_table *frames = &folding->tally->frames;
    uint8_t *inherited = allocate(intern_count(frames), 1);

    for (uint32_t id = 1; id < intern_count(frames); id++) {
        struct frame frame = frame_at(frames, id);

        inherited[id] = inherited[frame.parent] | folding->marks[frame.function];
    }
    return inherited;
}

static int compare_by_thread(const void *left, const void *right)
{
    const struct stack *first = *(struct stack *const *)left;
    const struct stack *second = *(struct stack *const *)right;

    return COMPARE(first->thread, second->thread);
}

/* Moves each of the tally's stacks to a frame of the draft, or to 0 if it is not selected. */
static bool place_stacks(struct folding *folding, struct error *error)
{
    struct tally *tally = folding->tally;
    AUTO_FREE uint8_t *inherited = inherit_marks(folding);
    AUTO_FREE struct stack **order = allocate(tally->stacks.count, sizeof(*order));
    uint8_t wanted = folding->selection->focus.count ? MARK_FOCUS : 0;

    for (size_t i = 0; i < tally->stacks.count; i++)
        order[i] = &tally->stacks.items[i];
    if (groups_by_task(folding->selection))
        qsort(order, tally->stacks.count, sizeof(*order), compare_by_thread);

    for (size_t i = 0; i < tally->stacks.count; i++) {
        struct stack *stack = order[i];

        if ((inherited[stack->node] & (MARK_FOCUS | MARK_IGNORE)) != wanted ||
            weight_is_empty(&stack->weight)) {
            stack->node = 0;
            continue;
        }

        struct placement placed = place(folding, stack->node, folding->groups[stack->thread]);
        stack->node = placed.frame;
        stack->weight = weight_per_pass(stack->weight, folding->selection->passes);
        tally->functions.items[placed.body].body_time += stack->weight.time;
        if (intern_count(&folding->draft.frames) > MAX_FRAMES)
            return fail(error,
                        "cannot group: past the limit of %s distinct frames; select fewer "
                        "threads with --pid or --thread",
                        format_count(MAX_FRAMES).text);
    }
    return true;
}

struct ranked_frame {
    uint32_t frame;
    uint64_t time;
};

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct ranked_frame *first = left, *second = right;

    return COMPARE(second->time, first->time) ?: COMPARE(first->frame, second->frame);
}

static void limit_stacks(struct folding *folding, size_t limit)
{
    size_t count = intern_count(&folding->draft.frames);
    AUTO_FREE struct ranked_frame *ranked = allocate(count, sizeof(*ranked));
    AUTO_FREE bool *kept = allocate(count, sizeof(*kept));
    uint64_t whole = 0, moved = 0;

    vector_each (stack, &folding->tally->stacks) {
        if (stack->node)
            ranked[stack->node] =
                (struct ranked_frame){stack->node, ranked[stack->node].time + stack->weight.time};
    }
    qsort(ranked, count, sizeof(*ranked), compare_heaviest_first);
    for (size_t i = 0; i < count && i < limit; i++)
        kept[ranked[i].frame] = true;
    vector_each (stack, &folding->tally->stacks) {
        whole += stack->node ? stack->weight.time : 0;
        if (!stack->node || kept[stack->node])
            continue;
        moved += stack->weight.time;
        stack->node = draft_child(folding, draft_child(folding, 0, folding->groups[stack->thread]),
                                  folding->other);
    }
    if (moved)
        profile_warn(folding->tally->profile,
                     "--limit charged %s of the time to " OTHER_FUNCTION ", so the times of "
                     "functions in the lighter stacks are too low.",
                     format_share(moved, whole).text);
}

/* Calls are stored by process, which may have had several names: they go to the busiest. */
static uint32_t *choose_process_groups(const struct folding *folding)
{
    struct tally *tally = folding->tally;
    uint32_t *groups = allocate(tally->processes.count, sizeof(*groups));
    AUTO_FREE uint64_t *most = allocate(tally->processes.count, sizeof(*most));

    if (folding->selection->grouping != GROUP_PROCESS)
        return groups;
    for (size_t id = 1; id < tally->threads.count; id++) {
        const struct tally_thread *thread = &tally->threads.items[id];

        if (thread->thread.weight.time >= most[thread->process]) {
            most[thread->process] = thread->thread.weight.time;
            groups[thread->process] = folding->groups[id];
        }
    }
    for (size_t id = 1; id < tally->processes.count; id++) {
        if (groups[id] || !tally->processes.items[id].has_calls)
            continue;

        AUTO_FREE char *name =
            format_string("[never sampled] (pid %u)", tally->processes.items[id].pid);
        groups[id] = tally_pseudo_function(tally, ROLE_GROUP, name);
    }
    return groups;
}

static void place_calls(struct folding *folding, size_t function_count)
{
    struct tally *tally = folding->tally;
    AUTO_FREE uint32_t *groups = choose_process_groups(folding);

    vector_each (calls, &tally->calls) {
        struct calls placed = {groups[calls->process], folding->shown_as[calls->caller],
                               folding->shown_as[calls->function], .in_passes = calls->count};

        if (!placed.function || (calls->caller && !tally->profile->has_callers))
            continue;
        vector_push(&folding->draft.calls, placed);
        vector_push(&folding->draft.frameless, placed.function);
        vector_push(&folding->draft.frameless, placed.caller);
        if (placed.group)
            vector_push(&folding->draft.rooted, draft_child(folding, 0, placed.group));
    }
    for (uint32_t id = 1; id < function_count; id++) {
        const struct coverage *coverage = &tally->functions.items[id].coverage;

        if (coverage->counted || *coverage->refusal)
            vector_push(&folding->draft.frameless, folding->shown_as[id]);
    }
}

bool fold(struct tally *tally, struct error *error)
{
    size_t function_count = tally->functions.count;
    AUTO_FREE uint8_t *marks = patterns_apply(tally, error);

    if (!marks)
        return false;
    describe_recording(tally);

    AUTO_FREE uint32_t *shown_as = choose_shown_functions(tally, marks, function_count);
    AUTO_FREE uint32_t *groups = choose_groups(tally);
    AUTO_FREE struct placement *placements =
        allocate(intern_count(&tally->frames), sizeof(*placements));
    struct folding folding = {tally,
                              tally->selection,
                              marks,
                              shown_as,
                              groups,
                              placements,
                              .other = tally_pseudo_function(tally, ROLE_CODE, OTHER_FUNCTION)};

    draft_child(&folding, 0, 0);
    bool placed = place_stacks(&folding, error);
    if (placed) {
        if (tally->selection->stack_limit)
            limit_stacks(&folding, tally->selection->stack_limit);
        if (tally->profile->has_calls)
            place_calls(&folding, function_count);
        lay_out(tally, &folding.draft);
        describe_selection(tally);
    }
    vector_deinit(&folding.pending);
    draft_deinit(&folding.draft);
    return placed;
}

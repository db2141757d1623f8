#include "analyzer/model/fold/fold.h"

#include "analyzer/model/fold/charges.h"
#include "analyzer/model/fold/collections.h"
#include "analyzer/model/fold/describe.h"
#include "analyzer/model/fold/layout.h"
#include "analyzer/model/fold/mine.h"
#include "analyzer/model/fold/patterns.h"
#include "analyzer/model/fold/stalls.h"
#include "analyzer/model/fold/summarise.h"
#include "analyzer/model/fold/waits.h"
#include "analyzer/model/names/names.h"

/* What one of the tally's frames becomes, under the group for which it was last worked out. */
struct placement {
    uint32_t group_plus_one;
    uint32_t frame; /* in the draft: itself, or the nearest caller that is kept */
    uint32_t body;  /* the innermost real function among those kept */
};

struct folding {
    struct draft *draft;
    const struct selection *selection;
    const uint8_t *marks;     /* by function */
    uint32_t *shown_as;       /* by function: itself, its module, or 0 if it is left out */
    const uint8_t *ownership; /* by frame of the tally */
    uint32_t *groups;         /* by thread */
    struct placement *placements;
    VECTOR(uint32_t) pending;
};

static void merge_coverage(struct coverage *module, const struct coverage *function)
{
    module->counted |= function->counted;
    module->partial |= function->partial;
}

/* Returns the function that stands for all builds of this one. */
static uint32_t merge_builds(struct draft *draft, uint32_t id)
{
    uint32_t identity = identity_of(&draft->tally->identities, id);
    struct coverage *all = &draft->functions.items[identity].coverage;
    const struct coverage *one = &draft->functions.items[id].coverage;

    merge_coverage(all, one);
    all->inlined |= one->inlined;
    all->refusal = *all->refusal ? all->refusal : one->refusal;
    return identity;
}

/* "" if it is not grouped with others. */
static const char *module_name(const struct selection *selection, const struct function *function)
{
    return selection->grouping == GROUP_MODULE   ? function->module
           : selection->grouping == GROUP_OBJECT ? function->package
                                                 : "";
}

static uint32_t *choose_shown_functions(struct draft *draft, const uint8_t *marks, size_t count)
{
    const struct selection *selection = draft->selection;
    uint32_t *shown_as = allocate(count, sizeof(*shown_as));

    for (uint32_t id = 1; id < count; id++) {
        struct function function = draft->functions.items[id];

        if (selection->cost_centres.count && !(marks[id] & MARK_COST_CENTRE))
            continue;
        if (selection->mine && function.origin != ORIGIN_MINE && function.origin != ORIGIN_NONE)
            continue;
        shown_as[id] = merge_builds(draft, id);
        if (*module_name(selection, &function)) {
            shown_as[id] = draft_stand_in(draft, ROLE_MODULE, module_name(selection, &function));
            merge_coverage(&draft->functions.items[shown_as[id]].coverage, &function.coverage);
        }

        struct function *shown = &draft->functions.items[shown_as[id]];
        shown->origin = shown->origin == ORIGIN_MINE ? ORIGIN_MINE : function.origin;
        shown->focused |= (marks[id] & MARK_FOCUS) != 0;
    }
    return shown_as;
}

static char *group_name(const struct draft *draft, const struct thread *thread)
{
    bool by_thread = draft->selection->grouping == GROUP_THREAD;
    bool many_hosts = draft->profile->summary.host_count > 1;
    const char *process = *thread->command_line ? thread->command_line : thread->process_name;

    if (draft->selection->grouping == GROUP_TASK)
        return copy_string(*thread->task ? thread->task : "[no task]");
    if (draft->selection->grouping == GROUP_COMMAND)
        return copy_string(*thread->process_name ? thread->process_name : "[no name]");
    return format_string("%s (%s %u%s%s)", by_thread ? thread->name : process,
                         by_thread ? "thread" : "pid", by_thread ? thread->tid : thread->pid,
                         many_hosts ? " on " : "", many_hosts ? thread->host : "");
}

static uint32_t *choose_groups(struct draft *draft)
{
    uint32_t *groups = allocate(draft->threads.count, sizeof(*groups));

    for (size_t id = 1; id < draft->threads.count && groups_threads(draft->selection); id++) {
        AUTO_FREE char *name = group_name(draft, &draft->threads.items[id].thread);

        groups[id] = draft_stand_in(draft, ROLE_GROUP, name);
        draft->functions.items[groups[id]].coverage.partial |=
            draft->profile->has_calls &&
            !draft->tally->processes.items[draft->threads.items[id].process].has_calls;
    }
    return groups;
}

static struct placement place_under(struct folding *folding, struct placement parent, uint32_t id)
{
    struct frame frame = frame_at(&folding->draft->tally->frames, id);
    const struct selection *selection = folding->selection;
    uint32_t function = folding->shown_as[frame.function];
    bool is_module = folding->draft->functions.items[function].role == ROLE_MODULE;
    bool is_kept =
        selection->mine ? folding->ownership[id] : !frame.inlined || selection->inline_frames;

    if (!function || !is_kept)
        return parent;
    if (!frame.inlined || is_module)
        parent.body = function;
    else if (selection->mine && folding->ownership[id] == OWNS_AS_GUEST)
        parent.body = frame.inlined = 0;
    if (is_module && frame_at(&folding->draft->frames, parent.frame).function == function)
        return parent;
    if (is_module || !selection->by_line)
        frame = (struct frame){0};
    frame.parent = parent.frame;
    frame.function = function;
    parent.frame = frame_intern(&folding->draft->frames, frame);
    return parent;
}

static uint32_t draft_child(struct folding *folding, uint32_t parent, uint32_t function)
{
    return frame_intern(&folding->draft->frames, (struct frame){parent, .function = function});
}

static struct placement place(struct folding *folding, uint32_t frame, uint32_t group)
{
    const struct frame_tree *frames = &folding->draft->tally->frames;
    struct placement *placements = folding->placements;

    placements[0] = (struct placement){group + 1, draft_child(folding, 0, group), 0};
    for (uint32_t id = frame; placements[id].group_plus_one != group + 1;
         id = frame_at(frames, id).parent)
        vector_push(&folding->pending, id);
    while (folding->pending.count) {
        uint32_t id = folding->pending.items[--folding->pending.count];

        placements[id] = place_under(folding, placements[frame_at(frames, id).parent], id);
    }

    struct placement placed = placements[frame];
    if (placed.frame == placements[0].frame)
        placed.frame = draft_child(folding, placed.frame, folding->draft->tally->other);
    return placed;
}

/* For each frame, the marks of all functions from the outermost down to it. */
static uint8_t *inherit_marks(const struct folding *folding)
{
    const struct frame_tree *frames = &folding->draft->tally->frames;
    uint8_t *inherited = allocate(frame_count(frames), 1);

    for (uint32_t id = 1; id < frame_count(frames); id++) {
        struct frame frame = frame_at(frames, id);

        inherited[id] = inherited[frame.parent] | folding->marks[frame.function];
    }
    return inherited;
}

static int compare_by_group(const void *left, const void *right, void *context)
{
    const struct stack *first = *(struct stack *const *)left;
    const struct stack *second = *(struct stack *const *)right;
    const uint32_t *groups = context;

    return COMPARE(groups[first->thread], groups[second->thread]) ?: COMPARE(first, second);
}

/* Moves each stack that is not selected to frame 0, and divides the others by --per. */
static void select_stacks(struct folding *folding)
{
    AUTO_FREE uint8_t *inherited = inherit_marks(folding);
    struct pass_divider divider = draft_divider(folding->draft);
    uint8_t wanted = folding->selection->focus.count ? MARK_FOCUS : 0;

    vector_each (stack, &folding->draft->stacks) {
        if ((inherited[stack->node] & (MARK_FOCUS | MARK_IGNORE)) != wanted ||
            weight_is_empty(&stack->weight))
            stack->node = 0;
        else
            stack->weight = weight_per_pass(stack->weight, &divider);
    }
}

/* Moves each selected stack to a frame of the draft. */
static bool place_stacks(struct folding *folding, struct error *error)
{
    struct draft *draft = folding->draft;
    AUTO_FREE struct stack **order = allocate(draft->stacks.count, sizeof(*order));

    for (size_t i = 0; i < draft->stacks.count; i++)
        order[i] = &draft->stacks.items[i];
    if (groups_threads(folding->selection))
        qsort_r(order, draft->stacks.count, sizeof(*order), compare_by_group, folding->groups);

    for (size_t i = 0; i < draft->stacks.count; i++) {
        struct stack *stack = order[i];

        if (!stack->node)
            continue;

        struct placement placed = place(folding, stack->node, folding->groups[stack->thread]);
        stack->node = placed.frame;
        draft->functions.items[placed.body].body_amount += stack->weight.amount;
        if (frame_count(&folding->draft->frames) > MAX_FRAMES)
            return fail(error,
                        "cannot group: past the limit of %s distinct frames; select fewer "
                        "threads with --pid or --thread",
                        format_count(MAX_FRAMES).text);
    }
    return true;
}

struct ranked_frame {
    uint32_t frame;
    uint64_t amount;
};

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct ranked_frame *first = left, *second = right;

    return COMPARE(second->amount, first->amount) ?: COMPARE(first->frame, second->frame);
}

static void limit_stacks(struct folding *folding, size_t limit)
{
    size_t count = frame_count(&folding->draft->frames);
    AUTO_FREE struct ranked_frame *ranked = allocate(count, sizeof(*ranked));
    AUTO_FREE bool *kept = allocate(count, sizeof(*kept));
    const struct metric *metric = &folding->draft->profile->metric;
    uint64_t whole = 0, moved = 0;

    vector_each (stack, &folding->draft->stacks) {
        if (stack->node)
            ranked[stack->node] = (struct ranked_frame){stack->node, ranked[stack->node].amount +
                                                                         stack->weight.amount};
    }
    qsort(ranked, count, sizeof(*ranked), compare_heaviest_first);
    for (size_t i = 0; i < count && i < limit; i++)
        kept[ranked[i].frame] = true;
    vector_each (stack, &folding->draft->stacks) {
        whole += stack->node ? stack->weight.amount : 0;
        if (!stack->node || kept[stack->node])
            continue;
        moved += stack->weight.amount;
        stack->node = draft_child(folding, draft_child(folding, 0, folding->groups[stack->thread]),
                                  folding->draft->tally->other);
    }
    if (moved)
        profile_warn(folding->draft->profile,
                     "--limit charged %s of the %s to " OTHER_FUNCTION ", so the %s of "
                     "functions in the lighter stacks are too low.",
                     format_share(moved, whole).text, metric->noun,
                     metric_is_time(metric) ? "times" : "shares");
}

/* Calls are stored by process, which may have had several names: they go to the busiest. */
static uint32_t *choose_process_groups(const struct folding *folding)
{
    struct draft *draft = folding->draft;
    uint32_t *groups = allocate(draft->tally->processes.count, sizeof(*groups));
    AUTO_FREE uint64_t *most = allocate(draft->tally->processes.count, sizeof(*most));

    if (!groups_processes(folding->selection))
        return groups;
    for (size_t id = 1; id < draft->threads.count; id++) {
        const struct tally_thread *thread = &draft->threads.items[id];

        if (thread->thread.weight.amount >= most[thread->process]) {
            most[thread->process] = thread->thread.weight.amount;
            groups[thread->process] = folding->groups[id];
        }
    }
    for (size_t id = 1; id < draft->tally->processes.count; id++) {
        if (groups[id] || !draft->tally->processes.items[id].has_calls)
            continue;

        AUTO_FREE char *name =
            format_string("[never sampled] (pid %u)", draft->tally->processes.items[id].pid);
        groups[id] = draft_stand_in(draft, ROLE_GROUP, name);
    }
    return groups;
}

static void place_calls(struct folding *folding, size_t function_count)
{
    struct draft *draft = folding->draft;
    AUTO_FREE uint32_t *groups = choose_process_groups(folding);

    vector_each (calls, &draft->tally->calls) {
        struct calls placed = {groups[calls->process], folding->shown_as[calls->caller],
                               folding->shown_as[calls->function], .in_passes = calls->count};

        if (!placed.function || (calls->caller && !draft->profile->has_callers))
            continue;
        vector_push(&folding->draft->calls, placed);
        vector_push(&folding->draft->frameless, placed.function);
        vector_push(&folding->draft->frameless, placed.caller);
        if (placed.group)
            vector_push(&folding->draft->rooted, draft_child(folding, 0, placed.group));
    }
    for (uint32_t id = 1; id < function_count; id++) {
        const struct coverage *coverage = &draft->functions.items[id].coverage;

        if (coverage->counted || *coverage->refusal)
            vector_push(&folding->draft->frameless, folding->shown_as[id]);
    }
}

static void fold_delays(const struct folding *folding)
{
    const struct tally *tally = folding->draft->tally;

    if (!tally->waits.waits.count && !tally->stretches.kept.count)
        return;

    CLEANUP(trails_deinit) struct trails trails;
    AUTO_FREE uint8_t *inherited = inherit_marks(folding);

    trails_init(&trails, folding->draft, folding->ownership, folding->shown_as);
    fold_waits(&trails, folding->groups);
    fold_stalls(&trails, inherited);
}

bool fold(const struct tally *tally, struct profile *profile, struct error *error)
{
    CLEANUP(draft_deinit) struct draft draft;
    size_t function_count = tally->functions.count;

    draft_init(&draft, tally, profile);
    summarise_inputs(&draft);
    decide_origins(&draft);

    AUTO_FREE uint8_t *marks = patterns_apply(&draft, error);
    if (!marks)
        return false;
    describe_recording(&draft);
    share_collections(&draft);

    AUTO_FREE uint32_t *shown_as = choose_shown_functions(&draft, marks, function_count);
    AUTO_FREE uint32_t *groups = choose_groups(&draft);
    AUTO_FREE uint8_t *ownership = find_owning_frames(&draft);
    struct folding folding = {&draft, draft.selection,   marks, shown_as, ownership,
                              groups, .placements = NULL};

    select_stacks(&folding);
    if (draft.selection->with_charges && !draft.selection->cost_centres.count)
        charge_stacks(&draft, ownership, shown_as);
    fold_delays(&folding);
    draft_child(&folding, 0, 0);
    folding.placements = allocate(frame_count(&tally->frames), sizeof(*folding.placements));

    bool placed = place_stacks(&folding, error);

    free(folding.placements);
    if (placed) {
        if (draft.selection->stack_limit)
            limit_stacks(&folding, draft.selection->stack_limit);
        if (profile->has_calls)
            place_calls(&folding, function_count);
        frame_tree_finish(&draft.frames);
        lay_out(&draft);
        describe_selection(&draft);
    }
    vector_deinit(&folding.pending);
    return placed;
}

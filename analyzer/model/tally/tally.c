#include "analyzer/model/tally/tally.h"

#include <sys/param.h>

#include "lib/base/text.h"

uint32_t tally_marker(struct tally *tally, const char *name)
{
    return tally_function(tally,
                          &(struct trace_function){TRACE_MARKER, name, "", "", "", .line = 0});
}

void tally_init(struct tally *tally, const struct selection *selection)
{
    *tally = (struct tally){.selection = selection, .to = UINT64_MAX, .pool = string_pool_create()};
    tally->by_thread = selection->by_thread || groups_threads(selection);
    tally_string(tally, "");
    tally_function(tally, &(struct trace_function){TRACE_MARKER, "", "", "", "", .line = 0});
    tally->other = tally_marker(tally, OTHER_FUNCTION);
    tally_thread(tally, "", &(struct trace_thread){0, 0, "", "", "", ""});
    frame_intern(&tally->frames, (struct frame){0});
    timeline_builder_init(&tally->timeline, selection->timeline);
}

static void unsettled_deinit(struct unsettled *unsettled)
{
    vector_deinit(&unsettled->uses);
    table_history_deinit(&unsettled->tables);
    *unsettled = (struct unsettled){0};
}

void tally_deinit(struct tally *tally)
{
    struct intern_table *tables[] = {&tally->string_ids, &tally->thread_ids,  &tally->thread_frames,
                                     &tally->call_ids,   &tally->process_ids, &tally->notes,
                                     &tally->recordings, &tally->runs};

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_deinit(tables[i]);
    frame_tree_deinit(&tally->frames);
    identities_deinit(&tally->identities);
    vector_deinit(&tally->offered);
    vector_deinit(&tally->inputs);
    vector_deinit(&tally->strings);
    vector_deinit(&tally->functions);
    vector_deinit(&tally->threads);
    vector_deinit(&tally->processes);
    vector_deinit(&tally->stacks);
    vector_deinit(&tally->stack_plus_one);
    vector_deinit(&tally->calls);
    uncounted_deinit(&tally->uncounted);
    levels_deinit(&tally->levels);
    curve_builder_deinit(&tally->curve);
    vector_deinit(&tally->managed_bytes);
    table_list_deinit(&tally->tables);
    unsettled_deinit(&tally->unsettled);
    timeline_builder_deinit(&tally->timeline);
    wait_roles_deinit(&tally->wait_roles);
    wait_sums_deinit(&tally->waits);
    stretches_deinit(&tally->stretches);
    string_pool_release(tally->pool);
}

struct metric tally_metric(struct tally *tally, const char *name, enum unit unit, bool is_level)
{
    AUTO_FREE char *noun = metric_noun(name, unit);
    struct metric metric = {tally_text(tally, name), tally_text(tally, noun), unit, is_level};
    bool wanted = !metric_is_time(&metric) && tally->offered.count < MAX_METRICS;

    vector_each (offered, &tally->offered)
        wanted &= offered->name != metric.name;
    if (wanted)
        vector_push(&tally->offered, metric);
    return metric;
}

bool tally_select_time(struct tally *tally, struct span starts, struct error *error)
{
    struct span window;

    if (!moments_resolve(tally->selection->from, tally->selection->to, starts, &window, error))
        return false;
    tally->from = window.from;
    tally->to = window.to;
    return true;
}

bool tally_selects_input(const struct tally *tally, const struct tally_input *input,
                         struct span *selected)
{
    *selected = (struct span){MAX(input->start, tally->from), MIN(input->end, tally->to)};
    return selected->from < selected->to ||
           (selected->from == selected->to && input->end == input->start);
}

static bool last_input_is_selected(const struct tally *tally)
{
    struct span selected;

    return tally->inputs.count && !tally_last_input(tally)->imported &&
           tally_selects_input(tally, tally_last_input(tally), &selected);
}

void tally_settle(const struct tally *tally, function_list *functions, table_list *tables)
{
    const struct unsettled *unsettled = &tally->unsettled;
    const struct tally_input *first = tally->inputs.items;
    struct span selected;
    uint32_t id;

    if (!last_input_is_selected(tally))
        return;
    for (size_t i = 0; i < unsettled->uses.count; i++)
        functions->items[i].coverage.partial |= unsettled->uses.items[i] == USE_SAMPLED;
    while (!tally_selects_input(tally, first, &selected) || first->imported)
        first++;
    table_history_sum(
        &unsettled->tables, tables,
        intern_find(&tally->recordings, &tally_last_input(tally)->recording, sizeof(uint64_t), &id),
        selected.from);
}

static bool check_addition(const struct tally *tally, struct metric metric, struct error *error)
{
    const struct metric *earlier = &tally->metric;

    if (!tally->inputs.count)
        return true;
    if (earlier->unit != metric.unit && !unit_is_measured(earlier->unit))
        return fail(
            error,
            "counts with no unit cannot be added to %s; for folded stacks, give it with --unit",
            unit_words(metric.unit)->name);
    if (earlier->unit != metric.unit)
        return fail(error, "its %s cannot be added to the %s of an earlier input",
                    unit_words(metric.unit)->name, unit_words(earlier->unit)->name);
    if (strcasecmp(earlier->name, metric.name) != 0)
        return fail(error, "its %s cannot be added to the %s of an earlier input", metric.noun,
                    earlier->noun);
    if (earlier->is_level != metric.is_level && !tally_last_input(tally)->imported)
        return fail(error, "%s is a level in one input and a flow in another", metric.name);
    return true;
}

bool tally_begin_input(struct tally *tally, const struct tally_input *input, struct metric metric,
                       struct error *error)
{
    if (!check_addition(tally, metric, error))
        return false;
    tally_settle(tally, &tally->functions, &tally->tables);
    if (last_input_is_selected(tally))
        intern(&tally->recordings, &tally_last_input(tally)->recording, sizeof(uint64_t), NULL);
    unsettled_deinit(&tally->unsettled);
    tally->metric = metric;

    uint64_t run[] = {input->recording, input->imported ? tally->inputs.count : 0};
    tally->run = intern(&tally->runs, run, sizeof(run), NULL) + 1;
    tally->work_left = WORK_AN_INPUT;
    vector_push(&tally->inputs, *input);
    return true;
}

uint32_t tally_string(struct tally *tally, const char *raw)
{
    bool added;
    size_t length = strlen(raw);
    uint32_t id = intern(&tally->string_ids, raw, length, &added);

    tally->work_left -= (int64_t)length;

    if (added)
        vector_push(&tally->strings, string_pool_keep(tally->pool, text_printable(raw)));
    return id;
}

uint32_t tally_process(struct tally *tally, const char *host, uint32_t pid)
{
    uint32_t key[] = {tally_string(tally, host), pid};
    uint32_t id = intern(&tally->process_ids, key, sizeof(key), NULL);

    vector_resize(&tally->processes, intern_count(&tally->process_ids));
    tally->processes.items[id].pid = pid;
    return id;
}

uint32_t tally_thread(struct tally *tally, const char *host, const struct trace_thread *thread)
{
    bool added;
    uint32_t key[] = {
        tally_process(tally, host, thread->pid),
        thread->tid,
        tally_string(tally, thread->process_name),
        tally_string(tally, thread->name),
        tally_string(tally, thread->command_line),
        tally->selection->by_run ? tally->run : 0,
        tally->selection->grouping == GROUP_TASK ? tally_string(tally, thread->task ?: "") : 0};
    uint32_t id = intern(&tally->thread_ids, key, sizeof(key), &added);

    if (added) {
        struct thread defined = {.pid = thread->pid,
                                 .tid = thread->tid,
                                 .run = key[5],
                                 .process_name = tally->strings.items[key[2]],
                                 .name = tally->strings.items[key[3]],
                                 .command_line = tally->strings.items[key[4]],
                                 .task = tally->strings.items[key[6]]};

        defined.host = tally_text(tally, host);
        vector_push(&tally->threads, (struct tally_thread){defined, key[0]});
    }
    return id;
}

uint32_t tally_stack(struct tally *tally, uint32_t thread, uint32_t frame)
{
    uint32_t key[] = {tally->by_thread ? thread : 0, frame};
    uint32_t index =
        tally->by_thread ? intern(&tally->thread_frames, key, sizeof(key), NULL) : frame;

    if (index >= tally->stack_plus_one.count)
        vector_resize(&tally->stack_plus_one, index + 1);

    uint32_t *known = &tally->stack_plus_one.items[index];
    if (!*known) {
        vector_push(&tally->stacks, (struct stack){.thread = key[0], .node = frame});
        *known = tally->stacks.count;
    }
    return *known - 1;
}

void tally_calls(struct tally *tally, struct tally_calls calls)
{
    if (calls.count > MAX_AMOUNT - tally->all_calls) {
        tally->overflowed = true;
        return;
    }
    tally->all_calls += calls.count;
    if (!groups_processes(tally->selection))
        calls.process = 0;

    bool added;
    uint32_t key[] = {calls.process, calls.caller, calls.function};
    uint32_t id = intern(&tally->call_ids, key, sizeof(key), &added);
    if (added)
        vector_push(&tally->calls, calls);
    else
        tally->calls.items[id].count += calls.count;
}

void tally_start_over(struct tally *tally)
{
    /* A moment is left, as an input with no selected time would not be described. */
    tally->from = MAX(tally->from, MIN(tally_last_input(tally)->end, tally->to) - 1);
    vector_each (stack, &tally->stacks)
        stack->weight = (struct weight){0};
    vector_each (thread, &tally->threads)
        thread->thread.weight = (struct weight){0};
    wait_sums_deinit(&tally->waits);
    intern_clear(&tally->call_ids);
    tally->calls.count = tally->all_amounts = tally->all_calls = 0;
    memset(tally->losses, 0, sizeof(tally->losses));
}

void tally_note(struct tally *tally, const char *text)
{
    if (intern_count(&tally->notes) <= MAX_NOTES)
        intern_string(&tally->notes, text, NULL);
}

bool tally_check(const struct tally *tally, struct error *error)
{
    static const char remedy[] = "take less at once, with fewer inputs or --from and --to";

    if (tally->overflowed)
        return fail(error, "its amounts or calls add up to more than 2^62");
    if (MAX(MAX(frame_count(&tally->frames), tally->levels.holdings.count),
            MAX(tally->stacks.count, tally->calls.count)) > MAX_FRAMES ||
        MAX(tally->waits.waits.count, tally->waits.wakers.count) > MAX_FRAMES ||
        MAX(intern_count(&tally->uncounted.samples), tally->stretches.sums.count) > MAX_FRAMES)
        return fail(error, "past the limit of %s distinct frames or stacks; %s",
                    format_count(MAX_FRAMES).text, remedy);
    if (MAX(MAX(tally->functions.count, tally->strings.count),
            MAX(tally->threads.count, tally->processes.count)) > MAX_NAMES)
        return fail(error, "past the limit of %s distinct functions, threads or names; %s",
                    format_count(MAX_NAMES).text, remedy);
    if (tally->string_ids.bytes.count + tally->label_bytes > MAX_NAME_BYTES)
        return fail(error, "past the limit of %s of names; %s", format_size(MAX_NAME_BYTES).text,
                    remedy);
    if (tally->work_left < 0)
        return fail(error, "it repeats its names or frames far more often than any recording does");
    if (MAX(tally->tables.count, tally->unsettled.tables.spans.count) > MAX_TABLES)
        return fail(error, "past the limit of %s tables", format_count(MAX_TABLES).text);
    return true;
}

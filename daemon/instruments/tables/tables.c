#include "daemon/instruments/tables/tables.h"

#include <sys/param.h>

#include "daemon/process/expected_libraries.h"

bool tables_init(struct tables *tables, const struct instrument_options *options,
                 struct instrument_context context, struct error *error)
{
    *tables = (struct tables){options, context, .statistics.recorder = context.recorder};
    if (options->tables.count > MAX_TABLES)
        return fail(error, "--table can be given at most %d times", MAX_TABLES);
    tables->unchecked = options->target->kind == TARGET_PIDS ? options->target->pids.count : 1;
    vector_resize(&tables->all, options->tables.count);
    for (size_t i = 0; i < tables->all.count; i++) {
        if (!table_request_parse(&tables->all.items[i].request, options->tables.items[i], error))
            return false;
    }
    return true;
}

void tables_deinit(struct tables *tables)
{
    vector_each (table, &tables->all) {
        table_request_deinit(&table->request);
        free(table->name);
    }
    vector_deinit(&tables->all);
    table_statistics_deinit(&tables->statistics);
}

/* NULL if the helper has made the index up. */
static struct table *requested_table(struct tables *tables, const struct planned_table *planned)
{
    return planned->index < tables->all.count ? &tables->all.items[planned->index] : NULL;
}

static bool settle(struct tables *tables, const struct planned_table *planned,
                   const struct object *object, struct error *error)
{
    struct table *table = requested_table(tables, planned);

    if (!table || table->name)
        return true;
    if (planned->refusal)
        return fail(error, "--table %s: cannot table %s in %s: %s", table->request.text,
                    table->request.function, object->file.path, planned->refusal);
    table->name = copy_string(planned->name);
    table->signature = planned->signature;
    if (table->signature.inlined)
        recorder_warn(
            tables->context.recorder,
            "table %s: the function is also inlined into callers, whose calls are not seen",
            table->name);
    return true;
}

/* Asks for a plan with only those tables that are still open. */
static bool search(struct tables *tables, const struct object *object, bool is_program,
                   struct error *error)
{
    struct plan_request request = {.role = is_program ? ROLE_EXECUTABLE : ROLE_LIBRARY};
    AUTO_BYTES arguments = {0};
    AUTO_BYTES reply = {0};
    CLEANUP(patch_plan_deinit) struct patch_plan plan = {0};
    bool has_any = false;

    vector_each (table, &tables->all) {
        bool is_open = !table->name && table_request_concerns(table->request.text, &object->file);

        vector_push(&request.tables, is_open ? table->request.text : "");
        has_any |= is_open;
    }
    plan_request_write(&request, &arguments);
    vector_deinit(&request.tables);
    if (!has_any || object->file.path[0] != '/' ||
        !object_ask(object, REQUEST_PATCH_PLAN, &arguments, &reply))
        return true;
    patch_plan_read(&plan, bytes_cursor(&reply), object->file.path);
    vector_each (planned, &plan.tables) {
        if (!settle(tables, planned, object, error))
            return false;
    }
    return true;
}

/* The executable first, so that its function wins over a library's of the same name. */
static bool search_running(struct tables *tables, struct process *process, struct error *error)
{
    for (int programs = 1; programs >= 0; programs--) {
        vector_each (mapping, &process->space.mappings) {
            if (process_runs(process->pid, mapping->object) == programs &&
                !search(tables, mapping->object, programs, error))
                return false;
        }
    }
    return true;
}

/* The file that the request names by its path, which the process may map at any time. */
static bool search_named_file(struct tables *tables, const struct table *table, struct error *error)
{
    if (table->name || !table_request_has_path(&table->request))
        return true;

    struct object *object = open_local_object(tables->context.objects, table->request.place);
    if (!object)
        return fail(error, "--table %s: cannot read %s: %m", table->request.text,
                    table->request.place);

    bool is_searched = search(tables, object, false, error);
    code_release(&object->code);
    return is_searched;
}

static bool fail_as_absent(const struct table *table, struct error *error)
{
    const struct table_request *request = &table->request;

    return fail(error,
                "--table %s: found no function %s in %s; use the name that a report shows (a "
                "function that is always inlined, or stripped, cannot be tabled)",
                request->text, request->function,
                request->place ? request->place : "the program or its libraries");
}

static bool check_found(const struct tables *tables, const struct table *table, bool may_come_later,
                        struct error *error)
{
    const struct table_request *request = &table->request;

    for (const struct table *other = tables->all.items; table->name && other < table; other++) {
        if (other->name && strcmp(other->name, table->name) == 0)
            return fail(error, "--table %s and --table %s are the same table", other->request.text,
                        request->text);
    }
    if (table->name)
        return true;
    if (table_request_has_path(request) ||
        !(may_come_later || (request->place && strstr(request->place, ".so"))))
        return fail_as_absent(table, error);
    print_notice("--table %s: no such function yet, so waiting for it to be loaded", request->text);
    return true;
}

bool tables_check(struct tables *tables, struct process *process, bool held, struct error *error)
{
    CLEANUP(expected_libraries_deinit) struct expected_libraries expected = {0};
    bool is_last = --tables->unchecked == 0;

    if (!tables->all.count)
        return true;
    if (held)
        expected_libraries_init(&expected, tables->context.objects,
                                tables->options->target->command);
    vector_each (each, &expected.objects) {
        if (!search(tables, each->object, each->is_program, error))
            return false;
    }
    if (!held && !search_running(tables, process, error))
        return false;
    vector_each (table, &tables->all) {
        if (!search_named_file(tables, table, error) ||
            (is_last &&
             !check_found(tables, table, held && expected_libraries_may_grow(&expected), error)))
            return false;
    }
    return true;
}

void tables_notice_plan(struct tables *tables, const struct patch_plan *plan,
                        const struct object *object)
{
    struct error error;

    vector_each (planned, &plan->tables) {
        if (!settle(tables, planned, object, &error))
            recorder_warn(tables->context.recorder, "%s", error.message);
    }
}

/* NULL for a namesake. */
static struct table *table_of(struct tables *tables, const struct planned_table *planned)
{
    struct table *table = requested_table(tables, planned);

    return table && table->name && !planned->refusal && strcmp(table->name, planned->name) == 0
               ? table
               : NULL;
}

void tables_notice_trouble(struct tables *tables, const struct patch_plan *plan, uint64_t start,
                           const char *trouble)
{
    vector_each (planned, &plan->tables) {
        if (planned->start == start && table_of(tables, planned))
            recorder_warn(tables->context.recorder, "table %s lacks the calls of a process: %s",
                          planned->name, trouble);
    }
}

void tables_add(struct tables *tables, const struct patch_plan *plan, const struct table_gain *gain)
{
    vector_each (planned, &plan->tables) {
        struct table *table = planned->index == gain->table ? table_of(tables, planned) : NULL;

        if (!table)
            continue;
        table->capacity = MIN(table->capacity ?: gain->capacity, gain->capacity);
        for (size_t i = 0; i < TABLE_FIGURE_COUNT; i++)
            table->sums.words[i] += gain->figures.words[i];
    }
}

static struct trace_table_step step_of(const char *name, enum value_kind kind, uint64_t lookups,
                                       uint64_t fresh)
{
    return (struct trace_table_step){name,
                                     kind == VALUE_ADDRESS || kind == VALUE_ASKED_ADDRESS,
                                     value_is_doubtful(kind),
                                     {lookups, .insertions = MIN(fresh, lookups)},
                                     value_kind_name(kind)};
}

static void record_table(struct tables *tables, const struct table *table, uint64_t now)
{
    const struct table_counts *counts = &table->sums.named.counts;
    const struct signature *signature = &table->signature;
    uint64_t results =
        signature->result.step_count ? counts->exits - MIN(counts->exits, counts->lost_results) : 0;
    struct trace_table_step steps[MAX_TABLE_STEPS];

    for (unsigned i = 0; i < signature->key.step_count; i++)
        steps[i] = step_of(signature->parameters[i].name, signature->parameters[i].kind,
                           counts->lookups, counts->fresh[i]);
    table_statistics_record(
        &tables->statistics,
        &(struct trace_table){
            .time = now,
            .name = table->name,
            .capacity = table->capacity,
            .unplaced = counts->unplaced,
            .step_count = signature->key.step_count,
            .steps = steps,
            .result_kind = value_kind_name(signature->result_kind),
            .result_is_doubtful = value_is_doubtful(signature->result_kind),
            .memo = {counts->unread, counts->exits, results, counts->fresh_results,
                     results - MIN(results, counts->first_results), counts->conflicts,
                     counts->old_time, counts->new_time, table->sums.named.caches}});
}

void tables_record(struct tables *tables, uint64_t now)
{
    vector_each (table, &tables->all) {
        if (table->name)
            record_table(tables, table, now);
    }
}

bool tables_were_found(const struct tables *tables, struct error *error)
{
    vector_each (table, &tables->all) {
        if (!table->name)
            return fail_as_absent(table, error);
    }
    return true;
}

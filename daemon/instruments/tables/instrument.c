/* --table as an instrument: tells each table which objects the targets have, or will have. */
#include "daemon/instruments/instrument.h"

#include <fcntl.h>

#include "daemon/instruments/tables/table.h"
#include "daemon/process/expected_libraries.h"
#include "lib/base/clock.h"

enum {
    MAX_TABLES = 8
};

struct tables {
    struct instrument instrument;
    const struct instrument_options *options;
    struct object_store *store;
    struct table_statistics statistics;
    VECTOR(struct table) all;
    size_t unattached; /* targets */
};

static struct tables *tables_of(struct instrument *instrument)
{
    return CONTAINER_OF(instrument, struct tables, instrument);
}

static struct candidate candidate_of(const struct process *process, const struct mapping *mapping,
                                     enum probe_timing timing)
{
    struct object *object = mapping->object;

    return (struct candidate){process->pid, object, process_runs(process->pid, object), timing,
                              &process->space};
}

static bool probe_running(struct table *table, struct process *process, struct error *error)
{
    /* The executable first, so that its function wins over a library's of the same name. */
    for (int programs = 1; programs >= 0; programs--) {
        vector_each (mapping, &process->space.mappings) {
            struct candidate candidate = candidate_of(process, mapping, PROBE_AT_START);

            if (candidate.is_program == programs && !table_probe(table, candidate, error))
                return false;
        }
    }
    return true;
}

static bool probe_expected(struct table *table, const struct expected_libraries *expected,
                           pid_t pid, struct error *error)
{
    vector_each (each, &expected->objects) {
        struct candidate candidate = {pid, each->object, each->is_program,
                                      .timing = PROBE_BEFORE_EXEC};

        if (!table_probe(table, candidate, error))
            return false;
    }
    return true;
}

/* The file that the request names by its path, which the process may map at any time. */
static bool probe_named_file(struct table *table, struct object_store *store, pid_t pid, bool held,
                             struct error *error)
{
    if (!table_request_has_path(&table->request))
        return true;

    struct object *object = open_local_object(store, table->request.place);
    if (!object)
        return table->name || fail(error, "--table %s: cannot read %s: %m", table->request.text,
                                   table->request.place);

    struct candidate candidate = {pid, object, .timing = held ? PROBE_BEFORE_EXEC : PROBE_AT_START};
    bool probed = table_probe(table, candidate, error);
    code_release(&object->code);
    return probed;
}

static bool fail_as_absent(const struct table *table, struct error *error)
{
    const struct table_request *request = &table->request;

    return fail(error,
                "--table %s: found no function %s in %s; use the name that a report shows (a "
                "function that is always inlined, or stripped, cannot be probed)",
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
    print_notice(
        "--table %s: no such function yet, so waiting for it to be loaded; to see its very "
        "first calls, name its file: --table PATH:%s/%u",
        request->text, request->function, request->step_count);
    return true;
}

static bool collect(struct instrument *self, uint64_t now, struct error *error)
{
    struct tables *tables = tables_of(self);

    vector_each (table, &tables->all) {
        if (!table_record(table, &tables->statistics, now, error))
            return false;
    }
    return true;
}

static bool attach(struct instrument *self, struct process *process, bool held, struct error *error)
{
    struct tables *tables = tables_of(self);
    CLEANUP(expected_libraries_deinit) struct expected_libraries expected = {0};
    bool is_last = --tables->unattached == 0;

    if (held)
        expected_libraries_init(&expected, tables->store, tables->options->target->command);
    vector_each (table, &tables->all) {
        if (!table_load(table, error) ||
            !(held ? probe_expected(table, &expected, process->pid, error)
                   : probe_running(table, process, error)) ||
            !probe_named_file(table, tables->store, process->pid, held, error) ||
            (is_last &&
             !check_found(tables, table, held && expected_libraries_may_grow(&expected), error)))
            return false;
    }
    return true;
}

static void notice_mapping(struct instrument *self, struct process *process,
                           const struct mapping *mapping)
{
    struct candidate candidate = candidate_of(process, mapping, PROBE_LATE);
    struct error error;

    /* What the targets have mapped from the start is for `attach`. */
    if (tables_of(self)->unattached)
        return;
    vector_each (table, &tables_of(self)->all) {
        if (!table_probe(table, candidate, &error))
            recorder_warn(table->recorder, "%s", error.message);
    }
}

/* A child does not inherit a probe. */
static void notice_fork(struct instrument *self, struct process *child, pid_t parent, uint64_t time)
{
    (void)parent;
    (void)time;
    vector_each (mapping, &child->space.mappings)
        notice_mapping(self, child, mapping);
}

static void attach_descendant(struct instrument *self, struct process *process,
                              struct process *ancestor)
{
    struct error error;

    (void)ancestor;
    vector_each (table, &tables_of(self)->all) {
        if (!probe_running(table, process, &error))
            recorder_warn(table->recorder, "%s", error.message);
    }
}

static void notice_thread_exit(struct instrument *self, struct process *process, pid_t tid)
{
    vector_each (table, &tables_of(self)->all)
        table_notice_thread_exit(table, process->pid, tid);
}

/* A probe lasts through exec. */
static void forget(struct instrument *self, struct process *process)
{
    vector_each (table, &tables_of(self)->all) {
        if (process->ended)
            table_notice_process_end(table, process->pid);
    }
}

static void print(struct instrument *self)
{
    struct error error;

    if (collect(self, monotonic_now(), &error))
        table_statistics_print(&tables_of(self)->statistics, stderr);
    else
        print_notice("%s", error.message);
}

static bool detach(struct instrument *self, uint64_t now, struct error *error)
{
    struct tables *tables = tables_of(self);

    vector_each (table, &tables->all)
        table_remove_probes(table);
    if (!collect(self, now, error))
        return false;
    vector_each (table, &tables->all) {
        if (!table->name)
            return fail_as_absent(table, error);
    }
    return true;
}

static void destroy(struct instrument *self)
{
    struct tables *tables = tables_of(self);

    vector_each (table, &tables->all)
        table_deinit(table);
    vector_deinit(&tables->all);
    table_statistics_deinit(&tables->statistics);
    free(tables);
}

static const struct instrument_operations operations = {
    .attach = attach,
    .attach_descendant = attach_descendant,
    .notice_mapping = notice_mapping,
    .notice_fork = notice_fork,
    .notice_thread_exit = notice_thread_exit,
    .forget = forget,
    .collect = collect,
    .print = print,
    .detach = detach,
    .destroy = destroy,
};

bool tables_create(const struct instrument_options *options, struct instrument_context context,
                   struct instrument **instrument, struct error *error)
{
    *instrument = NULL;
    if (!options->tables.count)
        return true;
    if (options->tables.count > MAX_TABLES)
        return fail(error, "--table can be given at most %d times", MAX_TABLES);

    struct tables *tables = allocate(1, sizeof(*tables));
    *tables = (struct tables){
        {&operations}, options, context.objects, .statistics.recorder = context.recorder};
    tables->unattached = options->target->kind == TARGET_PIDS ? options->target->pids.count : 1;
    vector_resize(&tables->all, options->tables.count);
    for (size_t i = 0; i < tables->all.count; i++) {
        if (!table_init(&tables->all.items[i], options->tables.items[i], options, context.recorder,
                        error)) {
            destroy(&tables->instrument);
            return false;
        }
    }
    *instrument = &tables->instrument;
    return true;
}

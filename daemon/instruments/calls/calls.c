/* The instrument that patches, for --calls, --alloc and --table. docs/calls.md explains its parts.
 */
#include <signal.h>

#include "daemon/instruments/calls/news.h"
#include "lib/base/clock.h"

#define ANSWER_NAP (10 * MILLISECOND)
#define REPORT_PATIENCE (200 * MILLISECOND) /* samples wait meanwhile */
#define DETACH_PATIENCE (60 * SECOND)

static bool check_guardian(struct calls *calls, struct error *error)
{
    if (calls->has_failed)
        return fail(error, "%s", calls->failure.message);
    return !calls->guardian.is_gone ||
           fail(error, GUARDIAN_NAME " has died; the targets run on correctly with their stubs, "
                                     "which the next --calls removes");
}

static bool is_asked_to_stop(void)
{
    sigset_t pending;

    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static bool is_answered(const struct calls *calls, struct order order)
{
    if (order.kind == ORDER_DETACH)
        return calls->has_detached;
    return calls->has_failed ||
           (calls->answered.kind == order.kind && calls->answered.pid == order.pid &&
            calls->answered.time == order.time);
}

/* With no deadline, only a signal ends the wait early. */
static void ask(struct calls *calls, struct order order, uint64_t deadline)
{
    guardian_order(&calls->guardian, order);
    for (read_news(calls); !is_answered(calls, order) && !calls->guardian.is_gone;
         read_news(calls)) {
        if (deadline ? monotonic_now() > deadline : is_asked_to_stop())
            return;
        guardian_await(&calls->guardian, ANSWER_NAP);
    }
}

static void begin_counting(struct calls *calls, struct process *process, enum order_kind kind)
{
    process->stubs = &view_of(calls, process->pid)->resolver;
    ask(calls, (struct order){kind, process->pid, 0}, 0);
}

static const struct counted_file *program_of(struct calls *calls, const struct process *process)
{
    vector_each (mapping, &process->space.mappings) {
        if (process_runs(process->pid, mapping->object))
            return counted_files_of(&calls->files, mapping->object);
    }
    return NULL;
}

static bool attach(struct instrument *self, struct process *process, bool held, struct error *error)
{
    struct calls *calls = calls_of(self);
    const struct instrument_options *options = calls->options;
    struct guardian_task task = {options->callers ? COUNT_CALLERS
                                 : options->calls ? COUNT_CALLS
                                                  : COUNT_NOTHING,
                                 &options->call_globs, &options->tables, options->allocation_period,
                                 calls->bell};

    if (!tables_check(&calls->tables, process, held, error) ||
        (!calls->guardian.pid && !guardian_start(&calls->guardian, &task, error)))
        return false;
    vector_push(&calls->named, process->pid);
    vector_push(&calls->programs, program_of(calls, process));
    begin_counting(calls, process, held ? ORDER_LAUNCH : ORDER_ATTACH);
    return check_guardian(calls, error);
}

static bool is_named_program(const struct calls *calls, const struct process *process,
                             const struct object *object)
{
    vector_each (program, &calls->programs) {
        if (*program && (*program)->object == object)
            return process_runs(process->pid, object);
    }
    return false;
}

static void attach_descendant(struct instrument *self, struct process *process,
                              struct process *ancestor)
{
    struct calls *calls = calls_of(self);
    bool is_wanted = calls->options->call_globs.count || calls->options->allocation_period ||
                     calls->tables.all.count;

    (void)ancestor;
    vector_each (mapping, &process->space.mappings)
        is_wanted = is_wanted || is_named_program(calls, process, mapping->object);
    if (is_wanted)
        begin_counting(calls, process, ORDER_JOIN);
}

static void order_look(struct calls *calls, struct process *process)
{
    uint64_t now = monotonic_now();

    process->stubs = &view_of(calls, process->pid)->resolver;

    /* The guardian waits a while before it looks, so one order does for a burst. */
    if (calls->last_look.pid == process->pid && now < calls->last_look.time + ANSWER_NAP)
        return;
    calls->last_look = (struct order){ORDER_LOOK, process->pid, now};
    guardian_order(&calls->guardian, calls->last_look);
}

static void notice_mapping(struct instrument *self, struct process *process,
                           const struct mapping *mapping)
{
    struct calls *calls = calls_of(self);

    if (mapping->object->file.fd >= 0 && (id_map_get(&calls->views, process->pid) ||
                                          is_named_program(calls, process, mapping->object)))
        order_look(calls, process);
}

static void notice_fork(struct instrument *self, struct process *child, pid_t parent, uint64_t time)
{
    struct calls *calls = calls_of(self);

    if (!id_map_get(&calls->views, parent))
        return;
    if (time > calls->informed)
        read_news(calls);
    process_view_inherit(view_of(calls, child->pid), view_of(calls, parent), time);
    order_look(calls, child);
}

/* Time in a variant of an IFUNC goes to the name that its calls are counted under. */
static void rename_variant(const struct counted_file *file, struct frame *frame)
{
    const struct planned_function *function = patch_plan_find(&file->plan->table, frame->address);

    if (function && function->named_at != function->start)
        frame->address = function->named_at;
}

static void notice_stack(struct instrument *self, struct process *process, uint64_t time,
                         frames *stack)
{
    struct calls *calls = calls_of(self);
    struct process_view *view = id_map_get(&calls->views, process->pid);
    const struct counted_file *file = NULL;
    bool is_stray = false;

    if (time > calls->informed)
        read_news(calls);
    vector_each (frame, stack) {
        struct object *object = object_of_code(frame->code);

        if (!object || object->file.fd < 0 || object->file.path[0] == '[')
            continue;
        if (!file || file->object != object) {
            file = view ? counted_files_of(&calls->files, object)
                        : id_map_get(&calls->files.by_object, (uintptr_t)object);
            is_stray =
                view && (file->plan || !file->is_planned) && !process_view_counts(view, file, time);
        }
        if (is_stray)
            process_view_add_stray(view, file, frame->address);
        if (file && file->has_variants)
            rename_variant(file, frame);
    }
}

static void notice_fault(struct instrument *self, struct process *process,
                         const struct mapping *mapping, uint64_t pc)
{
    struct calls *calls = calls_of(self);

    (void)process;
    read_news(calls);

    const struct counted_file *file =
        id_map_get(&calls->files.by_object, (uintptr_t)mapping->object);
    const struct planned_function *function =
        file && file->plan ? patch_plan_find(&file->plan->table, pc - mapping->bias) : NULL;
    if (function && function->counted && !function->refusal &&
        pc - mapping->bias < function->site.address)
        post_gap(calls->recorder, file->plan, function, "faulted before its call was counted");
}

static void destroy_view(struct process_view *view)
{
    process_view_deinit(view);
    free(view);
}

static void forget(struct instrument *self, struct process *process)
{
    struct calls *calls = calls_of(self);
    struct process_view *view = id_map_get(&calls->views, process->pid);

    if (!view)
        return;
    process_view_disinherit(view);
    if (!process->ended)
        return;
    if (!calls->has_detached)
        process_view_post_strays(view, calls->recorder);
    destroy_view(id_map_remove(&calls->views, process->pid));
}

static void set_allocation_period(struct instrument *self, uint64_t period)
{
    if (calls_of(self)->guardian.pid)
        guardian_order(&calls_of(self)->guardian, (struct order){ORDER_PERIOD, 0, period});
}

static void post_strays(struct calls *calls)
{
    id_map_each (struct process_view, view, &calls->views)
        process_view_post_strays(view, calls->recorder);
}

static bool collect(struct instrument *self, uint64_t now, struct error *error)
{
    struct calls *calls = calls_of(self);

    ask(calls, (struct order){ORDER_REPORT, 0, now}, monotonic_now() + REPORT_PATIENCE);
    post_strays(calls);
    tables_record(&calls->tables, now);
    return check_guardian(calls, error);
}

static void print(struct instrument *self)
{
    struct error error;

    if (collect(self, monotonic_now(), &error))
        table_statistics_print(&calls_of(self)->tables.statistics, stderr);
}

static void warn_of_unmatched_globs(const struct calls *calls)
{
    vector_each (glob, &calls->options->call_globs) {
        bool is_matched = false;

        vector_each (matched, &calls->matched_globs)
            is_matched |= strcmp(*matched, *glob) == 0;
        if (!is_matched)
            recorder_warn(calls->recorder,
                          "--calls=%s matched no function; give a name as reports show it, or "
                          "LIBRARY:* for a whole library",
                          *glob);
    }
}

static void print_totals(const struct calls *calls)
{
    AUTO_FREE char *others = format_string(" and %zu more", calls->named.count - 1);

    print_notice("pid %d%s: counted %s functions and left %s alone; its longest stop was %s",
                 calls->named.items[0], calls->named.count > 1 ? others : "",
                 format_count(calls->totals.counted).text, format_count(calls->totals.refused).text,
                 format_duration(calls->farewell.longest_hold).text);
}

static bool detach(struct instrument *self, uint64_t now, struct error *error)
{
    struct calls *calls = calls_of(self);

    if (!calls->guardian.pid)
        return true;
    ask(calls, (struct order){ORDER_DETACH, 0, now}, monotonic_now() + DETACH_PATIENCE);
    post_strays(calls);
    tables_record(&calls->tables, now);
    if (!check_guardian(calls, error))
        return false;
    if (!calls->has_detached)
        print_notice(GUARDIAN_NAME " is still restoring the code, and ends by itself");
    else if (calls->files.plans.count && calls->options->calls)
        print_totals(calls);
    if (calls->files.plans.count)
        warn_of_unmatched_globs(calls);
    if (calls->options->allocation_period && !calls->has_hooked)
        recorder_warn(calls->recorder, "--alloc found no allocator, so nothing was measured; a "
                                       "program that is linked statically needs its symbols");
    return tables_were_found(&calls->tables, error);
}

static void destroy(struct instrument *self)
{
    struct calls *calls = calls_of(self);

    guardian_let_go(&calls->guardian, !calls->has_detached || calls->farewell.lingers);
    id_map_each (struct process_view, view, &calls->views)
        destroy_view(view);
    id_map_deinit(&calls->views);
    counted_files_deinit(&calls->files);
    tables_deinit(&calls->tables);
    vector_deinit(&calls->named);
    vector_deinit(&calls->programs);
    vector_deinit(&calls->matched_globs);
    free(calls);
}

bool calls_create(const struct instrument_options *options, struct instrument_context context,
                  struct instrument **instrument, struct error *error)
{
    static const struct instrument_operations operations = {
        .attach = attach,
        .attach_descendant = attach_descendant,
        .notice_mapping = notice_mapping,
        .notice_fork = notice_fork,
        .notice_stack = notice_stack,
        .notice_fault = notice_fault,
        .forget = forget,
        .collect = collect,
        .set_allocation_period = set_allocation_period,
        .print = print,
        .detach = detach,
        .destroy = destroy,
    };

    *instrument = NULL;
    if (!options->calls && !options->allocation_period && !options->tables.count)
        return true;

    struct calls *calls = allocate(1, sizeof(*calls));
    *calls = (struct calls){{&operations},
                            options,
                            context.recorder,
                            context.bell,
                            .files = {context.objects, .callers = options->callers}};
    if (!tables_init(&calls->tables, options, context, error)) {
        destroy(&calls->instrument);
        return false;
    }
    *instrument = &calls->instrument;
    return true;
}

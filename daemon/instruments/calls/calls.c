/* The instrument that patches, for --calls, --alloc and --table. docs/calls.md explains its parts.
 */
#include <signal.h>

#include "daemon/inject/borrow/injector.h"
#include "daemon/inject/patch/patch.h"
#include "daemon/instruments/calls/hooks.h"
#include "daemon/instruments/calls/named_entries.h"
#include "daemon/instruments/calls/process_view.h"
#include "daemon/instruments/tables/tables.h"
#include "lib/base/clock.h"

#define ANSWER_NAP (10 * MILLISECOND)
#define REPORT_PATIENCE (200 * MILLISECOND) /* samples wait meanwhile */
#define DETACH_PATIENCE (60 * SECOND)

struct calls {
    struct instrument instrument;
    const struct instrument_options *options;
    struct recorder *recorder;
    int bell;
    bool has_hooked;
    struct tables tables;

    struct guardian_link guardian;
    uint64_t informed; /* all news up to this time has been read */
    struct order answered;
    struct error failure;
    bool has_failed, has_detached;
    struct detached_news farewell;

    struct counted_files files;
    struct id_map views; /* by pid, for each process that is to be counted */
    pid_list named;
    VECTOR(const struct counted_file *) programs; /* of the named processes */
    struct order last_look;
    word_list matched_globs;
    struct coverage_totals totals;
};

static struct calls *calls_of(struct instrument *instrument)
{
    return CONTAINER_OF(instrument, struct calls, instrument);
}

static void read_news(struct calls *calls);

static const char *resolve(struct stub_resolver *resolver, const struct capture *capture,
                           struct registers *registers)
{
    struct process_view *view = CONTAINER_OF(resolver, struct process_view, resolver);

    if (capture->time > calls_of(view->owner)->informed)
        read_news(calls_of(view->owner));
    return process_view_resolve(view, capture, registers);
}

static enum allocation_use judge(struct stub_resolver *resolver, const frames *callers,
                                 bool is_mapping)
{
    return hooks_judge(CONTAINER_OF(resolver, struct process_view, resolver), callers, is_mapping);
}

static struct process_view *view_of(struct calls *calls, pid_t pid)
{
    struct process_view *view = id_map_get(&calls->views, pid);

    if (!view) {
        view = allocate(1, sizeof(*view));
        *view = (struct process_view){{resolve, injector_runs_at, judge, calls->options->calls,
                                       calls->options->allocation_period},
                                      .owner = &calls->instrument};
        id_map_put(&calls->views, pid, view);
    }
    return view;
}

static void take_plan(struct calls *calls, struct cursor news)
{
    const struct counted_plan *added = counted_files_add_plan(&calls->files, news);
    const struct patch_plan *plan = &added->table;

    tables_notice_plan(&calls->tables, plan, added->file->object);
    vector_append(&calls->matched_globs, plan->matched_globs.items, plan->matched_globs.count);
    vector_each (warning, &plan->warnings)
        recorder_warn(calls->recorder, "%s", *warning);
}

static void notice_untabled(struct calls *calls, const struct counted_plan *plan,
                            struct cursor troubles)
{
    vector_each (request, &plan->stubs.requests) {
        enum site_trouble trouble = cursor_integer(&troubles, 1);

        if (trouble && request->tables && !request->only_exits)
            tables_notice_trouble(&calls->tables, &plan->table, request->start,
                                  site_trouble_text(trouble));
    }
}

static void take_tables(struct calls *calls, struct cursor news)
{
    const struct counted_plan *plan =
        counted_files_plan(&calls->files, cursor_integer(&news, sizeof(uint32_t)));

    for (struct table_gain gain; news.left;) {
        cursor_copy(&news, &gain, sizeof(gain));
        tables_add(&calls->tables, &plan->table, &gain);
    }
}

static void take_patch(struct calls *calls, enum news_kind kind, struct cursor news)
{
    struct patch_news patch;

    cursor_copy(&news, &patch, sizeof(patch));

    struct counted_plan *plan = counted_files_plan(&calls->files, patch.plan);
    if (kind == NEWS_PATCH) {
        process_view_add(view_of(calls, patch.pid), plan, &patch);
        hooks_notice(view_of(calls, patch.pid), plan, news, calls->recorder);
        notice_untabled(calls, plan, news);
        calls->has_hooked |= plan->stubs.has_hooks;
        post_coverage(calls->recorder, plan, news, &calls->totals);
    } else if (id_map_get(&calls->views, patch.pid)) {
        process_view_retire(view_of(calls, patch.pid), &patch);
    }
}

static void take_stubs(struct calls *calls, struct cursor news)
{
    struct stubs_news about;

    cursor_copy(&news, &about, sizeof(about));
    process_view_add_stubs(view_of(calls, about.pid), about.code, news);
}

static void take_news(struct calls *calls, enum news_kind kind, struct cursor news)
{
    switch (kind) {
    case NEWS_FILE:
        return counted_files_add(&calls->files, &calls->guardian, news);
    case NEWS_PLAN:
        return take_plan(calls, news);
    case NEWS_PATCH:
    case NEWS_RETIRED:
        return take_patch(calls, kind, news);
    case NEWS_CALLS:
        return post_calls(calls->recorder, &calls->files, news);
    case NEWS_TABLES:
        return take_tables(calls, news);
    case NEWS_STUBS:
        return take_stubs(calls, news);
    case NEWS_MODULE:
        return post_module(calls->recorder, news, &calls->totals);
    case NEWS_NAMED_CALLS:
        return post_named_calls(calls->recorder, news);
    case NEWS_MATCH:
        vector_push(&calls->matched_globs,
                    calls->options->call_globs.items[cursor_integer(&news, sizeof(size_t))]);
        return;
    case NEWS_WARNING:
        return recorder_warn(calls->recorder, "%s", cursor_string(&news));
    case NEWS_NOTICE:
        return print_notice("%s", cursor_string(&news));
    case NEWS_FAILURE:
        if (!calls->has_failed)
            error_set(&calls->failure, "%s", cursor_string(&news));
        calls->has_failed = true;
        return;
    case NEWS_READY:
        return cursor_copy(&news, &calls->answered, sizeof(calls->answered));
    case NEWS_DETACHED:
        calls->has_detached = true;
        return cursor_copy(&news, &calls->farewell, sizeof(calls->farewell));
    }
}

static void read_news(struct calls *calls)
{
    enum news_kind kind;
    struct cursor news;

    calls->informed = monotonic_now();
    while (guardian_next_news(&calls->guardian, &kind, &news))
        take_news(calls, kind, news);
}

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

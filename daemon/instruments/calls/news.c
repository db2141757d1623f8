#include "daemon/instruments/calls/news.h"

#include "daemon/inject/borrow/injector.h"
#include "daemon/inject/patch/patch.h"
#include "daemon/instruments/calls/hooks.h"
#include "daemon/instruments/calls/named_entries.h"
#include "lib/base/clock.h"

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

struct process_view *view_of(struct calls *calls, pid_t pid)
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

void read_news(struct calls *calls)
{
    enum news_kind kind;
    struct cursor news;

    calls->informed = monotonic_now();
    while (guardian_next_news(&calls->guardian, &kind, &news))
        take_news(calls, kind, news);
}

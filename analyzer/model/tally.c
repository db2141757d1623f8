#include "analyzer/model/tally.h"

#include <sys/param.h>

#include "analyzer/model/names.h"
#include "lib/base/text.h"

uint32_t frame_intern(struct intern_table *frames, struct frame frame)
{
    return intern(frames, &frame, sizeof(frame), NULL);
}

void tally_init(struct tally *tally, struct profile *profile, const struct selection *selection)
{
    *tally = (struct tally){.profile = profile, .selection = selection, .to = UINT64_MAX};
    tally->by_thread = selection->by_thread || groups_by_task(selection);
    profile->passes = selection->passes;
    profile->timed = profile->uniform = true;
    profile->summary.target = profile->summary.host = tally_text(tally, "");
    tally_function(tally, &(struct trace_function){TRACE_MARKER, "", "", "", "", 0});
    tally_thread(tally, "", &(struct trace_thread){0, 0, "", ""});
    frame_intern(&tally->frames, (struct frame){0});
    timeline_builder_init(&tally->timeline, selection->timeline);
}

void tally_deinit(struct tally *tally)
{
    struct intern_table *tables[] = {&tally->frames,      &tally->string_ids, &tally->function_ids,
                                     &tally->thread_ids,  &tally->stack_ids,  &tally->call_ids,
                                     &tally->process_ids, &tally->hosts,      &tally->notes,
                                     &tally->recordings};

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_deinit(tables[i]);
    vector_deinit(&tally->strings);
    vector_deinit(&tally->functions);
    vector_deinit(&tally->threads);
    vector_deinit(&tally->processes);
    vector_deinit(&tally->stacks);
    vector_deinit(&tally->calls);
    timeline_builder_deinit(&tally->timeline);
}

uint32_t tally_string(struct tally *tally, const char *raw)
{
    bool added;
    size_t length = strlen(raw);
    uint32_t id = intern(&tally->string_ids, raw, length, &added);

    tally->work_left -= (int64_t)length;

    if (added)
        vector_push(&tally->strings, profile_keep(tally->profile, text_printable(raw)));
    return id;
}

/*
 * Tells util.c in one folder from util.c in another. Only the last folder counts, as compilers
 * spell the path of one header in many ways.
 */
static const char *folder_and_name(const char *path)
{
    const char *name = strrchr(path, '/');
    const char *folder = name ? memrchr(path, '/', name - path) : NULL;

    return folder ? folder + 1 : path;
}

uint32_t tally_function(struct tally *tally, const struct trace_function *function)
{
    bool added;
    uint32_t key[] = {
        function->kind,
        tally_string(tally, function->name),
        tally_string(tally, function->module),
        tally_string(tally, function->object),
        function->kind == TRACE_NATIVE ? tally_string(tally, folder_and_name(function->file)) : 0,
    };
    uint32_t id = intern(&tally->function_ids, key, sizeof(key), &added);

    if (added) {
        struct function defined = {
            .kind = function->kind,
            .name = tally->strings.items[key[1]],
            .module = tally->strings.items[key[2]],
            .object = tally->strings.items[key[3]],
            .line = function->line,
            .coverage.refusal = "",
        };

        defined.file = tally_text(tally, function->file);
        if (id && !*defined.name)
            defined.name = "[no name]";
        name_function(tally->profile, &defined);
        tally->label_bytes += strlen(defined.label);
        vector_push(&tally->functions, defined);
    }
    return id;
}

uint32_t tally_pseudo_function(struct tally *tally, enum function_role role, const char *name)
{
    if (role == ROLE_CODE)
        return tally_function(tally, &(struct trace_function){TRACE_MARKER, name, "", "", "", 0});

    bool added;
    uint32_t key[] = {role, tally_string(tally, name)};
    uint32_t id = intern(&tally->function_ids, key, sizeof(key), &added);

    if (added) {
        struct function defined = tally->functions.items[0];

        defined.role = role;
        defined.name = profile_keep(tally->profile, copy_string(name));
        defined.module = role == ROLE_MODULE ? defined.name : "";
        name_function(tally->profile, &defined);
        vector_push(&tally->functions, defined);
    }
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
    uint32_t key[] = {tally_process(tally, host, thread->pid), thread->tid,
                      tally_string(tally, thread->process_name), tally_string(tally, thread->name)};
    uint32_t id = intern(&tally->thread_ids, key, sizeof(key), &added);

    if (added) {
        struct thread defined = {.pid = thread->pid,
                                 .tid = thread->tid,
                                 .process_name = tally->strings.items[key[2]],
                                 .name = tally->strings.items[key[3]]};

        defined.host = tally_text(tally, host);
        vector_push(&tally->threads, (struct tally_thread){defined, key[0]});
    }
    return id;
}

uint32_t tally_stack(struct tally *tally, uint32_t thread, uint32_t frame)
{
    bool added;
    uint32_t key[] = {tally->by_thread ? thread : 0, frame};
    uint32_t id = intern(&tally->stack_ids, key, sizeof(key), &added);

    if (added)
        vector_push(&tally->stacks, (struct stack){.thread = key[0], .node = frame});
    return id;
}

void tally_calls(struct tally *tally, struct tally_calls calls)
{
    if (calls.count > MAX_AMOUNT - tally->all_calls) {
        tally->overflowed = true;
        return;
    }
    tally->all_calls += calls.count;
    if (tally->selection->grouping != GROUP_PROCESS)
        calls.process = 0;

    bool added;
    uint32_t key[] = {calls.process, calls.caller, calls.function};
    uint32_t id = intern(&tally->call_ids, key, sizeof(key), &added);
    if (added)
        vector_push(&tally->calls, calls);
    else
        tally->calls.items[id].count += calls.count;
}

void tally_note(struct tally *tally, const char *text)
{
    bool added = false;

    if (intern_count(&tally->notes) <= MAX_NOTES)
        intern_string(&tally->notes, text, &added);
    if (added)
        profile_warn(tally->profile, "%s",
                     intern_count(&tally->notes) > MAX_NOTES
                         ? "The inputs have further warnings; analyze fewer at once to see them."
                         : text);
}

bool tally_check(const struct tally *tally, struct error *error)
{
    static const char remedy[] = "take less at once, with fewer inputs or --from and --to";

    if (tally->overflowed)
        return fail(error, "its times or calls add up to more than 2^62");
    if (MAX(intern_count(&tally->frames), MAX(tally->stacks.count, tally->calls.count)) >
        MAX_FRAMES)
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
    if (tally->profile->tables.count > MAX_TABLES)
        return fail(error, "past the limit of %s tables", format_count(MAX_TABLES).text);
    return true;
}

#include "analyzer/input/imported.h"

#include <fnmatch.h>

#include "analyzer/input/text_lines.h"
#include "analyzer/model/fold/patterns.h"
#include "analyzer/model/names/names.h"

#define JIT_OBJECT "[jit]"

bool imported_allows(const struct tally *tally, struct imported_format format, struct error *error)
{
    const struct selection *selection = tally->selection;

    if (selection->from.kind || selection->to.kind)
        return fail(error, "%s no times of day, which --from and --to need", format.subject);
    if (format.lack_of_threads &&
        (selection->pids.count || selection->threads.count || groups_threads(selection)))
        return fail(error, "%s no threads or processes to select or group by; %s", format.subject,
                    format.lack_of_threads);
    if (format.lack_of_processes && (selection->pids.count || selection->grouping == GROUP_PROCESS))
        return fail(error, "%s no process ids; %s", format.subject, format.lack_of_processes);
    return true;
}

bool imported_begin(struct tally *tally, const char *name, struct metric metric, uint64_t period,
                    struct error *error)
{
    struct tally_input input = {tally_text(tally, name), "", .imported = true, .period = period};

    return tally_begin_input(tally, &input, tally_metric(tally, metric.name, metric.unit, false),
                             error);
}

static bool matches_any(const char *text, const char *const *globs)
{
    while (*globs && fnmatch(*globs, text, 0) != 0)
        globs++;
    return *globs;
}

uint32_t imported_function(struct tally *tally, const char *name, const char *object,
                           const char *file, uint32_t line)
{
    static const char *const kernel[] = {KERNEL_OBJECT, "\\[kernel.*", "\\[guest.kernel*",
                                         "vmlinux",     "vmlinux-*",   "*.ko",
                                         "*.ko.*",      NULL};
    static const char *const jit[] = {"perf-[0-9]*.map", "jitted-*.so", "\\[jit]", "\\[JIT]*",
                                      NULL};
    struct trace_function function = {TRACE_NATIVE, name, .object = object, file, line};
    AUTO_FREE char *bare = copy_string(name);

    /* The paths of both differ from run to run. */
    if (matches_any(basename(object), kernel)) {
        cut_ending(bare, KERNEL_SUFFIX);
        function.name = bare;
        function.kind = TRACE_KERNEL;
        function.object = KERNEL_OBJECT;
    } else if (matches_any(basename(object), jit)) {
        function.kind = TRACE_JIT;
        function.object = JIT_OBJECT;
    }
    function.module = basename(*file ? file : function.object);
    if (!*name) {
        function.kind = *object ? TRACE_UNNAMED : TRACE_MARKER;
        function.name = *object ? function.module : TRACE_UNKNOWN;
    } else if (!*object && name[0] == '[' && name[strlen(name) - 1] == ']') {
        function.kind = TRACE_MARKER;
    }
    return tally_function(tally, &function);
}

bool imported_sample(struct tally *tally, const struct trace_thread *thread, uint32_t frame,
                     const struct weight *weight, struct error *error)
{
    uint32_t id = tally_thread(tally, "", thread);

    if (!frame)
        frame = frame_intern(&tally->frames,
                             (struct frame){.function = imported_function(tally, "", "", "", 0)});
    if (selects_thread(tally->selection, &tally->threads.items[id].thread))
        tally_weight(tally, id, tally_stack(tally, id, frame), weight);
    tally->work_left += WORK_A_SAMPLE;
    return tally_check(tally, error);
}

void imported_note(struct tally *tally, char *text)
{
    tally_note(tally, tally_text(tally, text));
    free(text);
}

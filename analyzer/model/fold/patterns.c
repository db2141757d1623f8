#include "analyzer/model/fold/patterns.h"

#include <fnmatch.h>

#include "analyzer/model/names/names.h"
#include "analyzer/model/names/suggest.h"
#include "lib/base/text.h"

bool selects_pid(const struct selection *selection, uint32_t pid)
{
    vector_each (wanted, &selection->pids) {
        if (*wanted == pid)
            return true;
    }
    return !selection->pids.count;
}

static bool thread_matches(const struct thread *thread, const char *glob)
{
    uint64_t tid;

    return strcmp(glob, thread->name) == 0 || fnmatch(glob, thread->name, 0) == 0 ||
           (parse_count(glob, UINT32_MAX, &tid) && tid == thread->tid);
}

bool selects_thread(const struct selection *selection, const struct thread *thread)
{
    bool matched = !selection->threads.count;

    vector_each (glob, &selection->threads)
        matched = matched || thread_matches(thread, *glob);
    return matched && selects_pid(selection, thread->pid);
}

/* Takes over `message`. `hopeless` says that this miss leaves the flag with nothing. */
static bool report_miss(struct draft *draft, char *message, bool hopeless, struct error *error)
{
    profile_keep(draft->profile, message);
    if (hopeless && !draft->selection->may_be_empty)
        return fail(error, "%s", message);
    profile_warn(draft->profile, "%s", message);
    return true;
}

static char *explain_function_miss(const struct draft *draft, const uint8_t *marks,
                                   const char *flag, const char *glob)
{
    AUTO_FREE char *shown = text_printable(glob);
    struct suggestions near = {.pattern = glob};

    for (size_t id = 1; id < draft->functions.count; id++) {
        const struct function *function = &draft->functions.items[id];

        if (!(marks[id] & MARK_SEEN))
            continue;
        if (function_matches(function, glob))
            return format_string("%s '%s' matches only inlined code; add --inline.", flag, shown);
        suggestions_offer(&near, function->label, function->label);
    }

    AUTO_FREE char *ending = suggestions_ending(&near);
    return format_string("%s '%s' matches no function in the profile%s%s", flag, shown, ending,
                         strchr(glob, ',') ? " To give several patterns, repeat the option." : "");
}

static bool mark_functions(struct draft *draft, uint8_t *marks, const char *flag,
                           const string_list *globs, enum function_mark mark, struct error *error)
{
    enum function_mark candidate = mark == MARK_COST_CENTRE ? MARK_VISIBLE : MARK_SEEN;
    size_t misses = 0;

    vector_each (glob, globs) {
        bool matched = false;

        for (size_t id = 1; id < draft->functions.count; id++) {
            if ((marks[id] & candidate) && function_matches(&draft->functions.items[id], *glob)) {
                marks[id] |= mark;
                matched = true;
            }
        }
        if (!matched && !report_miss(draft, explain_function_miss(draft, marks, flag, *glob),
                                     ++misses == globs->count && mark != MARK_IGNORE, error))
            return false;
    }
    return true;
}

static bool check_threads(struct draft *draft, struct error *error)
{
    const string_list *globs = &draft->selection->threads;
    size_t misses = 0;

    vector_each (glob, globs) {
        struct suggestions near = {.pattern = *glob};
        bool matched = false;

        for (size_t id = 1; id < draft->threads.count && !matched; id++) {
            const struct thread *thread = &draft->threads.items[id].thread;

            matched = thread_matches(thread, *glob);
            suggestions_offer(&near, thread->name, thread->name);
        }
        if (matched)
            continue;

        AUTO_FREE char *shown = text_printable(*glob);
        AUTO_FREE char *ending = suggestions_ending(&near);
        char *message = format_string("--thread '%s' matches no thread that was sampled%s", shown,
                                      near.count ? ending : "; --group thread lists them.");
        if (!report_miss(draft, message, ++misses == globs->count, error))
            return false;
    }
    return true;
}

static bool check_pids(struct draft *draft, struct error *error)
{
    size_t misses = 0;

    vector_each (pid, &draft->selection->pids) {
        bool matched = false;

        vector_each (process, &draft->tally->processes)
            matched = matched || process->pid == *pid;
        if (!matched && !report_miss(draft,
                                     format_string("--pid %u matches no process that was sampled; "
                                                   "--group process lists them.",
                                                   *pid),
                                     ++misses == draft->selection->pids.count, error))
            return false;
    }
    return true;
}

static uint8_t *mark_seen(const struct draft *draft)
{
    uint8_t *marks = allocate(draft->functions.count, 1);

    for (uint32_t id = 1; id < frame_count(&draft->tally->frames); id++) {
        struct frame frame = frame_at(&draft->tally->frames, id);
        bool hidden = frame.inlined && !draft->selection->inline_frames;

        marks[frame.function] |= hidden ? MARK_SEEN : MARK_SEEN | MARK_VISIBLE;
    }
    for (size_t id = 1; id < draft->functions.count; id++) {
        const struct coverage *coverage = &draft->functions.items[id].coverage;

        if (coverage->counted || *coverage->refusal)
            marks[id] |= MARK_SEEN | MARK_VISIBLE;
    }
    return marks;
}

uint8_t *patterns_apply(struct draft *draft, struct error *error)
{
    const struct selection *selection = draft->selection;
    uint8_t *marks = mark_seen(draft);

    if (check_pids(draft, error) && check_threads(draft, error) &&
        mark_functions(draft, marks, "--focus", &selection->focus, MARK_FOCUS, error) &&
        mark_functions(draft, marks, "--ignore", &selection->ignore, MARK_IGNORE, error) &&
        mark_functions(draft, marks, "--cost-centre", &selection->cost_centres, MARK_COST_CENTRE,
                       error))
        return marks;
    free(marks);
    return NULL;
}

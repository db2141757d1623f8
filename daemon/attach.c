#include "daemon/attach.h"

#include <errno.h>

#include "daemon/process/expected_libraries.h"
#include "daemon/runtimes/runtime.h"
#include "daemon/target/lineage.h"
#include "lib/base/clock.h"

enum {
    LISTING_ROUNDS = 4
};

static bool check_descriptors(const struct session *session, pid_t pid, struct error *error)
{
    return !session->collector.tracker.objects.out_of_descriptors ||
           fail(error,
                "cannot open the code of process %d: too many open files; raise the limit "
                "with ulimit -n",
                pid);
}

static bool follow(struct session *session, pid_t pid, struct error *error)
{
    struct tracker *tracker = &session->collector.tracker;
    enum target_kind kind = session->target->kind;

    if (!session->source->operations->follow(session->source, pid, kind == TARGET_COMMAND, error))
        return false;
    if (kind == TARGET_COMMAND)
        tracker_expect(tracker, pid);
    else if (!tracker_adopt(tracker, pid) && kind == TARGET_PIDS)
        return fail(error, "cannot read the mappings of process %d: %m%s", pid,
                    errno == EACCES || errno == EPERM ? "; run with sudo" : "");
    return check_descriptors(session, pid, error);
}

static bool follow_target(struct session *session, struct error *error)
{
    pid_list pids = {0};
    bool followed = true;

    target_list(session->target, &pids);
    vector_each (pid, &pids)
        followed = followed && follow(session, *pid, error);
    vector_deinit(&pids);
    return followed;
}

/* Descendants that could not be followed, as another user's cannot without root. */
struct refusals {
    size_t count;
    struct error first;
};

/* A failure must not keep the rest from being recorded. One that has just ended is none. */
static bool follow_descendant(struct session *session, pid_t pid, struct refusals *refusals)
{
    struct process_stat stat;
    struct error error;

    if (follow(session, pid, &error))
        return true;
    if (process_stat_read(&stat, pid) && stat.is_alive && !refusals->count++)
        refusals->first = error;
    return false;
}

/* A process that is not yet followed may fork after the listing, so the listing is repeated. */
static void follow_descendants(struct session *session, descendant_list *followed)
{
    struct refusals refusals = {0};
    pid_list seen = {0};
    bool found = true;

    for (int round = 0; found && round < LISTING_ROUNDS; round++) {
        descendant_list listed = {0};

        list_descendants(&session->target->pids, &listed);
        found = false;
        vector_each (each, &listed) {
            if (!each->stat.is_alive || pid_list_holds(&seen, each->stat.pid))
                continue;
            found = true;
            vector_push(&seen, each->stat.pid);
            if (follow_descendant(session, each->stat.pid, &refusals))
                vector_push(followed, *each);
        }
        vector_deinit(&listed);
    }
    vector_deinit(&seen);
    if (refusals.count)
        recorder_warn(session->recorder, "left out %zu of the target's descendants: %s",
                      refusals.count, refusals.first.message);

    /* Some were born since their parents were followed. Instruments must not hear of that later. */
    if (followed->count)
        collector_drain(&session->collector);
}

static bool attach_instruments(struct session *session, const descendant_list *descendants,
                               struct error *error)
{
    struct tracker *tracker = &session->collector.tracker;

    vector_each (pid, &session->target->pids) {
        if (!instruments_attach(&session->instruments, tracker_process(tracker, *pid),
                                session->target->kind == TARGET_COMMAND, error))
            return false;
    }
    vector_each (each, descendants)
        instruments_notify(&session->instruments, attach_descendant,
                           tracker_process(tracker, each->stat.pid),
                           tracker_process(tracker, each->ancestor));
    return true;
}

/* Reading a runtime's file takes a while, in which a command would run with no capture. */
static void prepare_runtimes(struct session *session)
{
    CLEANUP(expected_libraries_deinit) struct expected_libraries expected;

    expected_libraries_init(&expected, &session->collector.tracker.objects,
                            (char *[]){session->options->target.command[0], NULL});
    vector_each (each, &expected.objects) {
        struct machine_code *code = object_machine_code(each->object);

        runtimes_prepare(each->object);
        if (each->object->runtime_files.count)
            code->describe(code, each->object->summary.code.items->address); /* loads its CFI */
    }
}

bool session_attach(struct session *session, struct error *error)
{
    const struct target_options *options = &session->options->target;
    descendant_list descendants = {0};

    if (!follow_target(session, error))
        return false;
    if (options->kind == TARGET_COMMAND)
        prepare_runtimes(session);
    if (options->kind == TARGET_PIDS && !options->no_children)
        follow_descendants(session, &descendants);
    collector_refresh(&session->collector, monotonic_now());

    bool attached = attach_instruments(session, &descendants, error);
    vector_deinit(&descendants);
    return attached;
}

/* The instrument behind --calls and --callers. docs/calls.md explains how the parts fit. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "daemon/calls/watcher.h"
#include "daemon/instruments/instrument.h"
#include "lib/base/units.h"

struct subject {
    struct watcher watcher;
    int claim; /* a lock that keeps other daemons off, and ends with this one */
    bool *glob_matched;
};

struct calls {
    struct instrument instrument;
    const struct instrument_options *options;
    struct recorder *recorder;
    VECTOR(struct subject *) targets;
};

static struct calls *calls_of(struct instrument *instrument)
{
    return CONTAINER_OF(instrument, struct calls, instrument);
}

static bool refuse(pid_t pid, const char *reason, struct error *error)
{
    return fail(error, "cannot count calls in pid %d: %s", pid, reason);
}

static struct subject *add_target(struct calls *calls, pid_t pid, bool held)
{
    const struct instrument_options *options = calls->options;
    struct subject *target = allocate(1, sizeof(*target));
    AUTO_FREE char *folder = format_string("/proc/%d", pid);

    target->claim = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    target->glob_matched = allocate(options->call_globs.count + 1, sizeof(bool));
    target->watcher.is_launched = held;

    struct selection selection = {
        &options->call_globs,
        target->glob_matched,
        .gates =
            {[GATE_LOADER] = options->call_globs.count || options->callers, [GATE_EXEC] = held},
    };
    patient_init(&target->watcher.patient, pid, syscall(SYS_pidfd_open, pid, 0), calls->recorder,
                 &selection, options->callers);
    vector_push(&calls->targets, target);
    return target;
}

static bool attach(struct instrument *self, struct process *process, bool held, struct error *error)
{
    struct subject *target = add_target(calls_of(self), process->pid, held);
    struct error cause;

    if (target->watcher.patient.pidfd < 0 || target->claim < 0)
        return refuse(process->pid, strerror(errno), error);
    if (flock(target->claim, LOCK_EX | LOCK_NB) != 0)
        return refuse(process->pid, "another kiri-sampled is counting them; wait for it to end",
                      error);
    process->stubs = &target->watcher.patient.resolver;
    return watcher_start(&target->watcher, &cause) || refuse(process->pid, cause.message, error);
}

static void notice_mapping(struct instrument *self, struct process *process,
                           const struct mapping *mapping)
{
    vector_each (target, &calls_of(self)->targets) {
        struct watcher *watcher = &(*target)->watcher;

        if (watcher->patient.process.pid != process->pid)
            continue;
        process->stubs = &watcher->patient.resolver;
        if (mapping->object->file.fd >= 0)
            watcher_notice_mapping(watcher);
    }
}

static bool check_watcher(const struct watcher *watcher, struct error *error)
{
    return !watcher->has_failed ||
           refuse(watcher->patient.process.pid, watcher->failure.message, error);
}

static bool collect(struct instrument *self, uint64_t now, struct error *error)
{
    vector_each (target, &calls_of(self)->targets) {
        patient_report(&(*target)->watcher.patient, now, false);
        if (!check_watcher(&(*target)->watcher, error))
            return false;
    }
    return true;
}

static void warn_of_unmatched_globs(const struct calls *calls)
{
    const word_list *globs = &calls->options->call_globs;

    for (size_t i = 0; i < globs->count; i++) {
        bool matched = false;

        vector_each (target, &calls->targets)
            matched |= (*target)->glob_matched[i];
        if (!matched)
            recorder_warn(calls->recorder,
                          "--calls=%s matched no function; give a name as reports show it, or "
                          "LIBRARY:* for a whole library",
                          globs->items[i]);
    }
}

static bool release(struct subject *target, struct error *error)
{
    struct patient *patient = &target->watcher.patient;
    pid_t pid = patient->process.pid;
    struct error cause;

    watcher_stop(&target->watcher);
    if (!patient_restore(patient, &cause))
        return fail(error,
                    "cannot restore the code of pid %d: %s; it runs on correctly with the stubs, "
                    "which the next --calls removes",
                    pid, cause.message);
    if (patient->known.count && !target->watcher.has_failed)
        print_notice("pid %d: counted %s functions and left %s alone; its longest stop was %s", pid,
                     format_count(patient->counted).text, format_count(patient->refused).text,
                     format_duration(patient->longest_stop).text);
    return check_watcher(&target->watcher, error);
}

static bool detach(struct instrument *self, uint64_t now, struct error *error)
{
    struct calls *calls = calls_of(self);
    bool ok = true, has_looked = false;

    /* At once, so that calls and time are of the same window. */
    vector_each (target, &calls->targets)
        patient_report(&(*target)->watcher.patient, now, true);
    vector_each (target, &calls->targets) {
        ok &= release(*target, error);
        has_looked |= (*target)->watcher.patient.known.count > 0;
    }
    if (ok && has_looked)
        warn_of_unmatched_globs(calls);
    return ok;
}

static void destroy(struct instrument *self)
{
    struct calls *calls = calls_of(self);

    vector_each (target, &calls->targets) {
        patient_deinit(&(*target)->watcher.patient);
        close_variable(&(*target)->claim);
        free((*target)->glob_matched);
        free(*target);
    }
    vector_deinit(&calls->targets);
    free(calls);
}

bool calls_create(const struct instrument_options *options, struct recorder *recorder,
                  struct instrument **instrument, struct error *error)
{
    static const struct instrument_operations operations = {
        .attach = attach,
        .notice_mapping = notice_mapping,
        .collect = collect,
        .detach = detach,
        .destroy = destroy,
    };

    (void)error;
    *instrument = NULL;
    if (!options->calls)
        return true;

    struct calls *calls = allocate(1, sizeof(*calls));
    *calls = (struct calls){{&operations}, options, .recorder = recorder};
    *instrument = &calls->instrument;
    return true;
}

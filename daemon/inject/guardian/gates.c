/* Deals with a thread that waits at a gate, and follows one through exec. */
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "daemon/core/target_memory.h"
#include "daemon/inject/guardian/jobs.h"
#include "daemon/inject/guardian/news.h"
#include "lib/base/clock.h"

#define CATCH_PATIENCE (10 * MILLISECOND) /* a thread that still waits rings again */

enum {
    MAX_EXEC_ATTEMPTS = 1000, /* one for each folder of PATH */
    MAX_POINTER_CALLS = 4,
};

/* The kernel would run such a program without its rights, under a tracer that lacks them. */
static bool would_lose_rights(pid_t tid, uint64_t path_address)
{
    char path[PATH_MAX + 1] = "";
    struct stat status;

    if (status_number(getpid(), "CapEff", 16) >> CAP_SYS_PTRACE & 1)
        return false;
    memory_read(memory_of(tid), path_address, path, PATH_MAX);

    AUTO_FREE char *ours =
        format_string("/proc/%d/%s/%s", tid, *path == '/' ? "root" : "cwd", path);
    return stat(ours, &status) == 0 && ((status.st_mode & (S_ISUID | S_ISGID)) ||
                                        getxattr(ours, "security.capability", NULL, 0) >= 0);
}

/* The time in which the thread runs on by itself is no hold. */
static bool run_through(struct counted_process *self, long number)
{
    struct borrower *borrower = &self->borrower;
    struct system_call call = {.number = number};

    borrower_pause_clock(borrower);

    bool has_run =
        ptrace_stop_run_to(&borrower->stop, &call, &self->roster->is_leaving) &&
        !(number == SYS_execve && would_lose_rights(borrower->stop.tid, call.arguments[0])) &&
        ptrace_stop_finish_call(&borrower->stop, &self->roster->is_leaving);
    borrower->held_since = monotonic_now();
    if (!has_run)
        borrower_release(borrower);
    return has_run;
}

static bool has_loader(const struct counted_process *self)
{
    vector_each (loaded, &self->loaded) {
        if (loaded->plan->table.is_loader)
            return true;
    }
    return false;
}

static bool look_and_patch(struct counted_process *self, enum occasion occasion,
                           struct error *error)
{
    return counted_process_look(self, error) && patch_new_objects(self, occasion, error);
}

/*
 * The only thread stands before a new program's first instruction. The loader sets the thread
 * pointer after it has mapped the libraries, and before it runs any of their code.
 */
static bool greet_program(struct counted_process *self, struct error *error)
{
    struct ptrace_stop *stop = &self->borrower.stop;

    self->is_given_up = self->borrower.has_let_run = false;
    self->loaded.count = 0;
    if (!look_and_patch(self, OCCASION_START, error))
        return false;
    if (!has_loader(self))
        return true;

    struct loader_guard guard = counted_process_guard(self, NULL);
    if (guard.gates)
        counters_set_gates(guard.gates, GATES_OFF);
    for (int i = 0; i < MAX_POINTER_CALLS && stop->is_held && !THREAD_POINTER(stop->registers); i++)
        run_through(self, THREAD_POINTER_CALL);
    if (guard.gates)
        counters_set_gates(guard.gates, guard.at_rest);
    return !stop->is_held || look_and_patch(self, OCCASION_START, error);
}

static bool has_execed(struct counted_process *self)
{
    return run_through(self, SYS_execve) && THREAD_CALL_RESULT(self->borrower.stop.registers) == 0;
}

void job_launch(struct counted_process *self)
{
    struct borrower *borrower = &self->borrower;
    struct order order = self->unanswered;
    struct error error;

    self->unanswered.pid = 0;

    bool is_held = counted_process_claim(self, false, &error) && borrower_hold(borrower, &error);
    if (!is_held)
        report_trouble(self, true, &error);
    borrower->may_hold_long = true;
    self->unanswered = order;
    counted_process_answer(self);
    for (int i = 0; i < MAX_EXEC_ATTEMPTS && borrower->stop.is_held; i++) {
        if (!has_execed(self))
            continue;
        if (greet_program(self, &error) || self->roster->is_leaving ||
            counted_process_is_ending(self))
            break;

        /* It has run none of its own code, and was started only to be counted. */
        news_post_text(NEWS_FAILURE, "cannot %s in pid %d: %s", plans_purpose(&self->roster->plans),
                       self->pid, error.message);
        syscall(SYS_pidfd_send_signal, self->pidfd, SIGKILL, NULL, 0);
        break;
    }
    borrower_release(borrower);
}

/* A child of vfork has its parent's private page as it is, and so counts as its parent. */
static bool was_forked(const struct counted_process *self, const struct counted_patch *patch)
{
    struct private_page page = {.key_bits = KEY_BITS};

    if (patch && patch->is_inherited)
        process_memory_read(&self->borrower.memory, arena_private_page(&patch->patch.arena), &page,
                            sizeof(page));
    return !page.key_bits && !page.unowned;
}

static bool adopt_patch(struct counted_process *self, struct counted_patch *patch,
                        struct error *error)
{
    struct counters *parents = patch->patch.counters;
    struct counters *own =
        counted_process_claim(self, false, error)
            ? counters_create(&patch->patch.arena, parents->layout, &self->borrower, error)
            : NULL;

    if (!own)
        return false;
    counters_set_period(own, self->roster->period);
    pthread_mutex_lock(&self->roster->lock);
    patch->patch.counters = own;
    patch->tables = keeper_take(self->roster->keeper, &patch->patch);
    patch->is_inherited = false;
    pthread_mutex_unlock(&self->roster->lock);
    counters_release(parents);
    return true;
}

/* Gives a forked child counters of its own. Failing that, it must not ring for them again. */
static void adopt(struct counted_process *self)
{
    struct private_page unowned = {.unowned = true};
    struct error error, ignored;
    bool has_failed = false, is_heir = false;

    vector_each (loaded, &self->loaded) {
        struct counted_patch *patch = counted_process_patch_at(self, loaded->arena);

        borrower_yield(&self->borrower);
        if (was_forked(self, patch) &&
            (has_failed || (has_failed = !adopt_patch(self, patch, &error))))
            process_memory_write(&self->borrower.memory, arena_private_page(&patch->patch.arena),
                                 &unowned, sizeof(unowned), &ignored);
        is_heir |= patch && patch->is_inherited;
    }
    self->is_heir = is_heir;
    if (has_failed && self->roster->plans.counts &&
        process_memory_is_current(&self->borrower.memory) && !self->roster->is_leaving)
        news_post_text(NEWS_WARNING, "a forked child's calls are counted as its parent's: %s",
                       error.message);
}

/* The gate that the held thread was waiting at, or 0. */
static unsigned pass_gate(struct counted_process *self)
{
    struct ptrace_stop *stop = &self->borrower.stop;

    vector_each (loaded, &self->loaded) {
        unsigned gate = loaded->arena ? stubs_waiting_gate(loaded->arena, &stop->registers) : 0;

        if (gate) {
            stubs_pass_gate(loaded->arena, &stop->registers);
            ptrace_stop_store(stop);
            return gate;
        }
    }
    return 0;
}

/* The loader also passes its gate before it begins, when there is nothing to do yet. */
static bool pass_loader(struct counted_process *self, struct error *error)
{
    struct loader_guard guard = counted_process_guard(self, NULL);

    if (loader_is_busy(&guard, &self->borrower.memory))
        return true;
    self->is_late = self->awaits_plans;

    bool is_done = look_and_patch(self, OCCASION_LOADING, error);
    self->is_late = false;
    return is_done;
}

static bool serve(struct counted_process *self, unsigned gate, struct error *error)
{
    self->borrower.has_let_run = false;
    self->borrower.may_hold_long = self->roster->is_launch && gate != GATE_FORK;
    if (gate == GATE_EXEC)
        return !has_execed(self) || greet_program(self, error);
    if (self->is_heir)
        adopt(self);
    if (gate == GATE_MODULE)
        return self->is_given_up || erlang_follow(self, error);
    return gate != GATE_LOADER || pass_loader(self, error);
}

/* Another thread is borrowed instead. */
static void serve_unheld(struct counted_process *self)
{
    struct counters *gates = counted_process_guard(self, NULL).gates;
    struct error error;

    if (!gates || self->is_heir || !counters_sees_waiter(gates, GATE_LOADER))
        return;
    gates->references++;
    self->unheld_at = gates;
    if (!pass_loader(self, &error))
        report_trouble(self, false, &error);
    self->unheld_at = NULL;
    borrower_release(&self->borrower);
    counters_open_gate(gates, GATE_LOADER);
    counters_release(gates);
}

void job_gates(struct counted_process *self)
{
    struct thread_state state;
    struct error error;
    pid_list tids = {0};
    unsigned gate = 0;

    if (!counted_process_look(self, &error))
        self->is_heir = false;
    else if (self->loaded.count)
        process_list_threads(self->pid, &tids);
    vector_each (tid, &tids) {
        if (!borrower_hold_if_running(&self->borrower, *tid, CATCH_PATIENCE, &state))
            continue;

        gate = pass_gate(self);
        if (!serve(self, gate, &error))
            report_trouble(self, false, &error);
        if (gate)
            break;
    }
    borrower_release(&self->borrower);
    if (!gate && tids.count > 1)
        serve_unheld(self);
    vector_deinit(&tids);
}

#include "daemon/inject/guardian/guardian.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "daemon/inject/guardian/jobs.h"
#include "daemon/inject/guardian/news.h"
#include "daemon/inject/patch/code_alias.h"
#include "lib/base/clock.h"

/* A thread at a gate can wake nobody, so gates are polled: briskly just after one was used. */
#define BRISK_NAP (100 * MICROSECOND)
#define BRISK_TIME (20 * MILLISECOND)
#define GATE_NAP (2 * MILLISECOND)
#define LEAVING_NAP (20 * MILLISECOND)

#define GATE_PATIENCE (25 * MILLISECOND)
#define LOOK_DELAY (30 * MILLISECOND) /* gives a gate the chance to tell of new code first */
#define CENSUS_PERIOD (100 * MILLISECOND)

enum {
    NICENESS = -10, /* keeps holds short on a busy machine */
    TIMED_SPINS = 2000,
    SPIN_TIMINGS = 8,
};

struct guardian {
    struct roster roster;
    int wake_fd;
    bool has_daemon, has_detached;
    uint64_t last_ring, census_due, longest_hold;
};

static uint32_t calibrate_gates(void)
{
    uint64_t quickest = UINT64_MAX;

    for (int i = 0; i < SPIN_TIMINGS; i++) {
        uint64_t began = monotonic_now();

        stubs_spin(TIMED_SPINS);
        quickest = MIN(quickest, monotonic_now() - began + 1);
    }
    return MIN(INT32_MAX, GATE_PATIENCE * TIMED_SPINS / quickest);
}

static void *work(void *argument)
{
    static void (*const jobs[])(struct counted_process *) = {job_launch,  job_attach, job_gates,
                                                             job_modules, job_look,   job_restore};
    struct counted_process *process = argument;

    process->borrower.patience = patience_of_counting;
    for (unsigned left; (left = process->jobs);) {
        int next = __builtin_ctz(left);

        process->jobs &= ~(1U << next);
        if (!process->roster->is_leaving || 1U << next == JOB_RESTORE)
            jobs[next](process);
    }
    process_memory_close(&process->borrower.memory);
    process->worker_is_done = true;
    eventfd_write(process->roster->plans.wake_fd, 1);
    return NULL;
}

static struct counted_process *find_process(const struct guardian *self, pid_t pid)
{
    vector_each (process, &self->roster.processes) {
        if ((*process)->pid == pid && !(*process)->ended && !counted_process_has_ended(*process))
            return *process;
    }
    return NULL;
}

/* NULL if it has gone. */
static struct counted_process *add_process(struct guardian *self, pid_t pid)
{
    struct counted_process *process = counted_process_create(&self->roster, pid);

    if (process && counted_process_has_ended(process)) {
        counted_process_destroy(process);
        return NULL;
    }
    if (process) {
        pthread_mutex_lock(&self->roster.lock);
        vector_push(&self->roster.processes, process);
        pthread_mutex_unlock(&self->roster.lock);
    }
    return process;
}

/* The daemon tells of children too, but later than one that waits at a gate would like. */
static void add_children(struct guardian *self, pid_t pid, enum job job)
{
    pid_list tids = {0}, children = {0};

    process_list_threads(pid, &tids);
    vector_each (tid, &tids)
        thread_list_children(pid, *tid, &children);
    vector_each (child, &children) {
        struct counted_process *added =
            find_process(self, *child) ? NULL : add_process(self, *child);

        if (added)
            added->jobs |= job;
    }
    vector_deinit(&tids);
    vector_deinit(&children);
}

static void report(struct guardian *self, uint64_t now)
{
    vector_each (process, &self->roster.processes) {
        pthread_mutex_lock(&self->roster.lock);
        counted_process_report(*process, now);
        pthread_mutex_unlock(&self->roster.lock);
    }
    plans_post_warnings(&self->roster.plans);
}

static void begin_leaving(struct guardian *self, uint64_t now)
{
    if (self->roster.is_leaving)
        return;
    self->roster.is_leaving = true;
    report(self, now);
    self->roster.has_reported_all = true;
    pthread_mutex_lock(&self->roster.lock);
    vector_each (process, &self->roster.processes) {
        (*process)->jobs |= JOB_RESTORE;
        vector_each (patch, &(*process)->patches) {
            counters_set_gates((*patch)->patch.counters, GATES_OFF);
            counters_discard((*patch)->patch.counters);
        }
    }
    pthread_mutex_unlock(&self->roster.lock);
}

static void begin_counting(struct guardian *self, const struct order *order)
{
    struct counted_process *process = find_process(self, order->pid);

    /* One that is known already was born with its patches. */
    if (process || !(process = add_process(self, order->pid))) {
        news_post(NEWS_READY, order, sizeof(*order), NULL, 0);
        return;
    }
    self->roster.is_launch |= order->kind == ORDER_LAUNCH;
    process->unanswered = *order;
    process->is_wanted = true;
    process->is_named = order->kind != ORDER_JOIN;
    process->jobs |= order->kind == ORDER_LAUNCH ? JOB_LAUNCH : JOB_ATTACH;
}

static void order_look(struct guardian *self, pid_t pid, uint64_t now)
{
    struct counted_process *process = find_process(self, pid);

    /* A new one is looked at while its parent's patches are still known. */
    if (!process && (process = add_process(self, pid)))
        process->jobs |= JOB_GATES;
    if (!process)
        return;
    process->is_wanted = true;
    process->look_due = process->look_due ?: now + LOOK_DELAY;
}

static void take_orders(struct guardian *self, uint64_t now)
{
    struct order order;
    ssize_t size;

    while ((size = recv(GUARDIAN_SOCKET, &order, sizeof(order), MSG_DONTWAIT)) == sizeof(order)) {
        if (order.kind == ORDER_DETACH) {
            begin_leaving(self, order.time);
        } else if (order.kind == ORDER_REPORT) {
            report(self, order.time);
            news_post(NEWS_READY, &order, sizeof(order), NULL, 0);
        } else if (order.kind == ORDER_PERIOD) {
            self->roster.period = order.time;
        } else if (order.kind == ORDER_LOOK) {
            order_look(self, order.pid, now);
        } else {
            begin_counting(self, &order);
        }
    }
    if (size >= 0 || errno != EAGAIN) {
        self->has_daemon = false;
        begin_leaving(self, now);
    }
}

/* Returns the gates at which the process, or one that has its counters, has rung. */
static unsigned take_rings(struct guardian *self, struct counted_process *process, uint64_t now)
{
    unsigned rings = 0;

    pthread_mutex_lock(&self->roster.lock);
    vector_each (each, &process->patches) {
        struct counters *counters = (*each)->patch.counters;

        counters_set_period(counters, self->roster.period);
        if ((*each)->is_inherited)
            continue;
        rings |= counters_take_rings(counters);
        if (counters_reopen_gates(counters, now) && counters->references > 1 &&
            stub_list_measures(&(*each)->plan->stubs))
            news_post_text(NEWS_WARNING, "some calls of a forked child may be counted as its "
                                         "parent's, as it could not be reached in time");
    }
    pthread_mutex_unlock(&self->roster.lock);
    return rings;
}

/* Whoever waits is the counters' owner, or a child that has none of its own yet. */
static void answer_gates(struct guardian *self, uint64_t now)
{
    size_t known = self->roster.processes.count;
    bool may_be_heir = false;

    for (size_t i = 0; i < known; i++) {
        struct counted_process *owner = self->roster.processes.items[i];
        unsigned rings = take_rings(self, owner, now);

        if (!rings)
            continue;
        self->last_ring = now;
        if (rings & 1U << GATE_MODULE) {
            owner->has_rung_for_module = true;
            owner->jobs |= JOB_MODULES;
        }
        if (!(rings &= ~(1U << GATE_MODULE)))
            continue;
        may_be_heir = true;
        add_children(self, owner->pid, JOB_GATES);
        if (rings != 1U << GATE_FORK)
            owner->jobs |= JOB_GATES;
    }
    for (size_t i = 0; i < known && may_be_heir; i++) {
        struct counted_process *heir = self->roster.processes.items[i];

        if (heir->is_heir && !heir->ended && !heir->has_worker) {
            heir->jobs |= JOB_GATES;
            add_children(self, heir->pid, JOB_GATES);
        }
    }
}

static void schedule_looks(struct guardian *self, uint64_t now)
{
    size_t finished = self->roster.plans.finished;

    vector_each (each, &self->roster.processes) {
        struct counted_process *process = *each;

        if (atomic_exchange(&process->wants_another_look, false))
            process->look_due = now + LOOK_DELAY;
        if ((process->look_due && now >= process->look_due) ||
            (process->awaits_plans && !process->has_worker && process->seen_plans != finished)) {
            process->jobs |= JOB_LOOK;
            process->look_due = 0;
            process->seen_plans = finished;
        }
    }
}

/* A child that was forked while its parent was being restored has the patches too. */
static void tend_workers(struct guardian *self)
{
    for (size_t i = 0; i < self->roster.processes.count; i++) {
        struct counted_process *process = self->roster.processes.items[i];

        if (process->has_worker && process->worker_is_done) {
            pthread_join(process->worker, NULL);
            process->has_worker = false;
            process->worker_is_done = false;
            self->longest_hold = MAX(self->longest_hold, process->borrower.longest_hold);
            if (self->roster.is_leaving && process->had_arenas)
                add_children(self, process->pid, JOB_RESTORE);
        }
        if (process->ended)
            process->jobs = 0;
        if (!process->has_worker && process->jobs)
            process->has_worker = pthread_create(&process->worker, NULL, work, process) == 0;
    }
}

static void take_census(struct guardian *self, uint64_t now)
{
    size_t kept = 0;

    self->census_due = now + CENSUS_PERIOD;
    pthread_mutex_lock(&self->roster.lock);
    vector_each (each, &self->roster.processes) {
        struct counted_process *process = *each;

        if (!process->ended && !process->has_worker && counted_process_has_ended(process)) {
            process->ended = now;
            counted_process_retire(process, now);
        }
        if (process->erlang && !self->roster.is_leaving)
            process->jobs |= JOB_MODULES;
        if (process->ended && !process->patches.count)
            counted_process_destroy(process);
        else
            self->roster.processes.items[kept++] = process;
    }
    self->roster.processes.count = kept;
    pthread_mutex_unlock(&self->roster.lock);
}

/* Whether all is restored. Before that, the daemon may leave once only lingering ones are left. */
static bool see_out(struct guardian *self)
{
    struct detached_news news = {.longest_hold = self->longest_hold};

    vector_each (process, &self->roster.processes) {
        if (((*process)->has_worker || (*process)->jobs) && !(*process)->is_lingering)
            return false;
        news.lingers |= (*process)->has_worker;
    }
    if (!self->has_detached)
        news_post(NEWS_DETACHED, &news, sizeof(news), NULL, 0);
    if (!self->has_detached && news.lingers) {
        AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

        dup2(nowhere, STDERR_FILENO);
    }
    self->has_detached = true;
    return !news.lingers;
}

static void rest(struct guardian *self, uint64_t now)
{
    struct pollfd watched[] = {{self->wake_fd, POLLIN, 0},
                               {self->has_daemon ? GUARDIAN_SOCKET : -1, POLLIN, 0}};
    struct timespec nap = timespec_of(self->roster.is_leaving              ? LEAVING_NAP
                                      : now < self->last_ring + BRISK_TIME ? BRISK_NAP
                                                                           : GATE_NAP);
    eventfd_t count;

    ppoll(watched, COUNT_OF(watched), &nap, NULL);
    if (watched[0].revents)
        eventfd_read(self->wake_fd, &count);
    if (watched[1].revents)
        take_orders(self, monotonic_now());
}

/* The daemon opens files through our descriptors, so we stay for as long as it does. */
static void serve(struct guardian *self)
{
    for (;;) {
        uint64_t now = monotonic_now();

        if (!self->roster.is_leaving) {
            answer_gates(self, now);
            schedule_looks(self, now);
        }
        tend_workers(self);
        if (now >= self->census_due)
            take_census(self, now);
        if (self->roster.is_leaving && see_out(self) && !self->has_daemon)
            return;
        rest(self, now);
    }
}

/* A session of its own may get its own share of the CPU, which has a niceness too. */
static void raise_priority(void)
{
    AUTO_CLOSE int group = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);

    dprintf(group, "%d", NICENESS);
    setpriority(PRIO_PROCESS, 0, NICENESS);
}

int guardian_run(int argc, char **argv)
{
    struct guardian self = {.roster.lock = PTHREAD_MUTEX_INITIALIZER,
                            .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                            .has_daemon = true};
    struct plans *plans = &self.roster.plans;
    size_t table_count = argc < 4 ? 0 : strtoul(argv[3], NULL, 10);
    struct error error;

    if (argc < 4 || table_count > (size_t)argc - 4 ||
        fcntl(GUARDIAN_SOCKET, F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(GUARDIAN_NEWS, F_SETFD, FD_CLOEXEC) != 0)
        return EXIT_MISUSE;
    prctl(PR_SET_NAME, GUARDIAN_NAME);
    prctl(PR_SET_TIMERSLACK, 1);
    raise_priority();
    libbpf_set_print(NULL);
    code_aliases_prepare();
    fcntl(GUARDIAN_BELL, F_SETFD, FD_CLOEXEC);
    self.roster.period = strtoull(argv[2], NULL, 10);
    plans->counts = strtol(argv[1], NULL, 10) != COUNT_NOTHING;
    plans->callers = strtol(argv[1], NULL, 10) == COUNT_CALLERS;
    plans->samples_allocations = self.roster.period;
    plans->wake_fd = self.wake_fd;
    vector_append(&plans->tables, argv + 4, table_count);
    vector_append(&plans->globs, argv + 4 + table_count, argc - 4 - table_count);
    self.roster.gate_spins = calibrate_gates();

    bool is_open = plans_open(plans, &error) &&
                   (!table_count || (self.roster.keeper = keeper_start(GUARDIAN_BELL, &error)));
    if (is_open)
        serve(&self);
    else
        news_post_text(NEWS_FAILURE, "cannot %s: %s", plans_purpose(plans), error.message);
    vector_each (process, &self.roster.processes)
        counted_process_destroy(*process);
    vector_deinit(&self.roster.processes);
    keeper_stop(self.roster.keeper);
    plans_close(plans);
    vector_deinit(&plans->tables);
    vector_deinit(&plans->globs);
    return is_open ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include "daemon/calls/watcher.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"

/* A thread at a gate can wake nobody, so gates are polled: briskly just after one was used. */
#define BRISK_NAP (100 * MICROSECOND)
#define BRISK_TIME (50 * MILLISECOND)
#define GATE_NAP (2 * MILLISECOND)
#define IDLE_NAP (20 * MILLISECOND)

/* After this long, code that no gate has announced was not mapped by the loader. */
#define LOADING_TIME (200 * MILLISECOND)

enum {
    MAX_EXEC_ATTEMPTS = 1000, /* one for each folder of PATH */
    MAX_ARCH_CALLS = 4,
};

static struct watcher *watcher_of(void *patient)
{
    return CONTAINER_OF(patient, struct watcher, patient);
}

/* The threads that have come to one gate of one arena. */
struct queue {
    struct arena *arena;
    enum gate gate;
    uint64_t tickets;
};

static bool find_queue(const struct patient *patient, struct queue *queue)
{
    vector_each (arena, &patient->arenas) {
        for (enum gate gate = GATE_LOADER; (*arena)->has_gate && gate < GATE_COUNT; gate++) {
            struct gate_state *state = counters_gate(&(*arena)->counters, gate);

            *queue =
                (struct queue){*arena, gate, __atomic_load_n(&state->requested, __ATOMIC_SEQ_CST)};
            if (queue->tickets != __atomic_load_n(&state->served, __ATOMIC_SEQ_CST))
                return true;
        }
    }
    return false;
}

/* NULL if its arena has been retired since, and perhaps destroyed. */
static struct gate_state *gate_of(const struct patient *patient, const struct queue *queue)
{
    vector_each (arena, &patient->arenas) {
        if (*arena == queue->arena)
            return counters_gate(&(*arena)->counters, queue->gate);
    }
    return NULL;
}

static bool was_abandoned(const struct patient *patient, const struct queue *queue)
{
    struct gate_state *state = gate_of(patient, queue);

    return !state || __atomic_load_n(&state->abandoned, __ATOMIC_SEQ_CST);
}

static void serve(const struct patient *patient, const struct queue *queue)
{
    struct gate_state *state = gate_of(patient, queue);

    if (!state)
        return;
    __atomic_store_n(&state->served, queue->tickets, __ATOMIC_SEQ_CST);
    __atomic_store_n(&state->abandoned, 0, __ATOMIC_SEQ_CST);
}

/* An open gate lets every thread through at once. */
static void set_gate_open(const struct patient *patient, enum gate gate, bool open)
{
    vector_each (arena, &patient->arenas) {
        struct gate_state *state = counters_gate(&(*arena)->counters, gate);
        uint64_t requested = __atomic_load_n(&state->requested, __ATOMIC_SEQ_CST);

        __atomic_store_n(&state->served, open ? UINT64_MAX : requested, __ATOMIC_SEQ_CST);
    }
}

/* Halts a thread that spins at a gate, so that it waits at no cost and for as long as it takes. */
static struct halted_thread *catch_waiting(const struct patient *patient, struct halt *halt)
{
    struct error ignored;
    pid_t waiting = 0;

    halt_running(halt, &ignored);
    vector_each (thread, &halt->threads) {
        vector_each (arena, &patient->arenas) {
            if (stubs_is_gate(&(*arena)->stubs, THREAD_PC(thread->registers)))
                waiting = thread->tid;
        }
    }
    halt_release(halt, waiting);
    return waiting ? halt->threads.items : NULL;
}

/* A thread in vfork cannot be halted while its child waits to exec. */
static bool patch(struct patient *patient, struct halt *halt, bool late, struct error *error)
{
    if (!patient_has_new_objects(patient))
        return true;
    set_gate_open(patient, GATE_EXEC, true);

    bool ok = patient_patch(patient, halt, late, error);
    set_gate_open(patient, GATE_EXEC, false);
    return ok;
}

static bool look_and_patch(struct patient *patient, struct halt *halt, bool late,
                           struct error *error)
{
    return patient_look(patient, error) && patch(patient, halt, late, error);
}

static bool is_dynamic(const struct patient *patient)
{
    const struct object *first = NULL;

    vector_each (mapping, &patient->image.space.mappings) {
        if (mapping->object->file.path[0] == '[')
            continue;
        if (first && first != mapping->object)
            return true;
        first = mapping->object;
    }
    return false;
}

/*
 * The only thread stands before a new program's first instruction. The loader sets the thread
 * pointer after it has mapped the libraries, and before it runs any of their code.
 */
static bool greet_program(struct patient *patient, struct halt *halt, struct error *error)
{
    if (!look_and_patch(patient, halt, false, error))
        return false;
    if (!is_dynamic(patient) || !halt->threads.count)
        return true;

    struct halted_thread *thread = halt->threads.items;
    halt_release(halt, thread->tid);
    set_gate_open(patient, GATE_LOADER, true);
    for (int i = 0; i < MAX_ARCH_CALLS && !THREAD_POINTER(thread->registers); i++) {
        if (!halt_run_through(halt, thread, SYS_arch_prctl))
            break;
    }
    set_gate_open(patient, GATE_LOADER, false);
    return !thread->tid || look_and_patch(patient, halt, false, error);
}

static bool has_execed(struct halt *halt, struct halted_thread *thread)
{
    return halt_run_through(halt, thread, SYS_execve) && THREAD_CALL_RESULT(thread->registers) == 0;
}

static bool launch(struct halt *halt, void *patient, struct error *error)
{
    struct watcher *watcher = watcher_of(patient);

    if (!halt_all(halt, error))
        return false;

    struct halted_thread *thread = halt->threads.items;
    halt->complete_since = 0;
    sem_post(&watcher->started);
    for (int i = 0; i < MAX_EXEC_ATTEMPTS && thread->tid; i++) {
        if (!has_execed(halt, thread))
            continue;
        if (greet_program(patient, halt, error))
            return true;

        /* It has run none of its own code, and was started only to be counted. */
        watcher->failure = *error;
        watcher->has_failed = true;
        syscall(SYS_pidfd_send_signal, halt->pidfd, SIGKILL, NULL, 0);
        return false;
    }
    return true;
}

static bool attach(struct halt *halt, void *patient, struct error *error)
{
    return look_and_patch(patient, halt, false, error);
}

static bool catch_up(struct halt *halt, void *patient, struct error *error)
{
    return look_and_patch(patient, halt, true, error);
}

static bool pass_loader(struct patient *patient, struct halt *halt, const struct queue *queue,
                        struct error *error)
{
    watcher_of(patient)->last_mapping = 0;
    if (!patient_look(patient, error))
        return false;
    if (!patient_has_new_objects(patient))
        return true;

    bool is_held = catch_waiting(patient, halt);
    return patch(patient, halt, !is_held || was_abandoned(patient, queue), error);
}

static bool pass_gate(struct halt *halt, void *patient, struct error *error)
{
    struct queue queue;

    if (!find_queue(patient, &queue))
        return true;
    if (queue.gate == GATE_LOADER) {
        bool ok = pass_loader(patient, halt, &queue, error);

        serve(patient, &queue);
        return ok;
    }

    /* None of its threads waits if the caller is a child of vfork. */
    struct halted_thread *thread = catch_waiting(patient, halt);
    serve(patient, &queue);
    return !thread || !has_execed(halt, thread) || greet_program(patient, halt, error);
}

static bool has_gate(const struct patient *patient)
{
    vector_each (arena, &patient->arenas) {
        if ((*arena)->has_gate)
            return true;
    }
    return false;
}

/* False once the process has ended. */
static bool nap(const struct patient *patient, uint64_t length)
{
    struct timespec timeout = timespec_of(length);

    return ppoll(&(struct pollfd){patient->pidfd, POLLIN, 0}, 1, &timeout, NULL) <= 0;
}

static halt_job *next_job(struct watcher *watcher, uint64_t last_passage)
{
    uint64_t mapped = watcher->last_mapping;
    struct queue queue;

    if (find_queue(&watcher->patient, &queue))
        return pass_gate;
    if (image_is_current(&watcher->patient.image) &&
        (!mapped || monotonic_now() < MAX(mapped, last_passage) + LOADING_TIME))
        return NULL;
    watcher->last_mapping = 0;
    return catch_up;
}

static void follow(struct watcher *watcher)
{
    struct patient *patient = &watcher->patient;
    uint64_t last_passage = monotonic_now(), length = 0;
    struct error error;

    while (nap(patient, length) && !watcher->stopping) {
        halt_job *job = next_job(watcher, last_passage);

        if (job && !patient_halt(patient, job, &error) && nap(patient, IDLE_NAP))
            recorder_warn(patient->recorder, "cannot count calls in the new code of pid %d: %s",
                          patient->process.pid, error.message);
        if (job == pass_gate)
            last_passage = monotonic_now();
        if (!has_gate(patient))
            length = IDLE_NAP;
        else
            length = monotonic_now() < last_passage + BRISK_TIME ? BRISK_NAP : GATE_NAP;
    }
}

static void *watch(void *argument)
{
    struct watcher *watcher = argument;
    struct error error;

    if (watcher->is_launched && !patient_halt(&watcher->patient, launch, &error)) {
        if (!watcher->has_failed) {
            watcher->failure = error;
            watcher->has_failed = true;
        }
        sem_post(&watcher->started);
        return NULL;
    }
    follow(watcher);
    return NULL;
}

bool watcher_start(struct watcher *watcher, struct error *error)
{
    sem_init(&watcher->started, 0, !watcher->is_launched);
    if (!watcher->is_launched && !patient_halt(&watcher->patient, attach, error))
        return false;
    errno = pthread_create(&watcher->thread, NULL, watch, watcher);
    if (errno)
        return fail(error, "cannot start a thread: %m");
    watcher->has_thread = true;
    while (sem_wait(&watcher->started) != 0)
        continue;
    return !watcher->has_failed || fail(error, "%s", watcher->failure.message);
}

/* The first one counts, so that a process that maps code all the time is still looked at. */
void watcher_notice_mapping(struct watcher *watcher)
{
    if (!watcher->last_mapping)
        watcher->last_mapping = monotonic_now();
}

void watcher_stop(struct watcher *watcher)
{
    watcher->stopping = true;
    if (watcher->has_thread)
        pthread_join(watcher->thread, NULL);
    watcher->has_thread = false;
}

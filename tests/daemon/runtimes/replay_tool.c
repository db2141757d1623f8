/*
 * replay_tool MILLISECONDS SAMPLES ROUNDS COMMAND...: once the command has used so much CPU time,
 * samples it by ptrace, keeping each page that a capture or a runtime reads. Then, from those pages
 * alone, finds the runtimes and walks each sample again. Prints "live STACK" and "replayed STACK"
 * for each. Last, it replays them ROUNDS times with damaged pages, and prints "damaged WALKS
 * WHOLE".
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "daemon/process/tracker.h"
#include "daemon/runtimes/runtime.h"
#include "daemon/source/sleeping_thread.h"
#include "daemon/unwind/walker.h"
#include "lib/base/clock.h"
#include "tests/support/thread_registers.h"

enum {
    NATIVE_STACK_SIZE = 128 << 10,
    MAX_STACK = 1 << 20,
};

/* Each page as it was when it was first read. */
struct snapshot {
    struct memory_stand_in stand_in;
    pid_t source;    /* 0 once no more may be read */
    unsigned damage; /* one word in so many is changed; or 0 */
    struct intern_table addresses;
    VECTOR(uint8_t *) pages; /* NULL where there was none */
};

struct sample {
    struct registers registers;
    uint64_t thread_pointer;
    struct snapshot memory;
};

struct run {
    struct process_observer observer;
    struct warnings *warnings;
    struct process *process;
    struct walker *walker;
    struct snapshot memory;
    VECTOR(struct sample) samples;
};

static const uint8_t *page_at(struct snapshot *snapshot, uint64_t address)
{
    bool is_new;
    uint32_t index = intern(&snapshot->addresses, &address, sizeof(address), &is_new);

    if (is_new) {
        uint8_t *page = snapshot->source ? allocate(1, STACK_PAGE_SIZE) : NULL;

        if (page &&
            !memory_read_exactly(memory_of(snapshot->source), address, page, STACK_PAGE_SIZE)) {
            free(page);
            page = NULL;
        }
        vector_push(&snapshot->pages, page);
    }
    return snapshot->pages.items[index];
}

/* Values near the true one get further than wild ones. */
static uint64_t damaged(uint64_t word, uint64_t neighbour)
{
    const uint64_t choices[] = {0,
                                UINT64_MAX,
                                neighbour,
                                word ^ UINT64_C(1) << random() % 64,
                                word + (random() % 33 - 16) * WORD_SIZE,
                                random() % 256};

    return choices[random() % COUNT_OF(choices)];
}

static void damage_words(uint8_t *bytes, size_t size, unsigned rarity)
{
    size_t count = size / WORD_SIZE;

    for (size_t i = random() % rarity; i < count; i += 1 + random() % (2L * rarity)) {
        uint64_t word, neighbour;

        memcpy(&word, bytes + i * WORD_SIZE, WORD_SIZE);
        memcpy(&neighbour, bytes + random() % count * WORD_SIZE, WORD_SIZE);
        word = damaged(word, neighbour);
        memcpy(bytes + i * WORD_SIZE, &word, WORD_SIZE);
    }
}

static size_t read_snapshot(struct memory_stand_in *self, uint64_t address, void *bytes,
                            size_t size)
{
    struct snapshot *snapshot = CONTAINER_OF(self, struct snapshot, stand_in);
    size_t done = 0;

    while (done < size) {
        size_t within = (address + done) % STACK_PAGE_SIZE,
               part = MIN(size - done, STACK_PAGE_SIZE - within);
        const uint8_t *page = page_at(snapshot, address + done - within);

        if (!page)
            break;
        memcpy((uint8_t *)bytes + done, page + within, part);
        done += part;
    }
    if (snapshot->damage)
        damage_words(bytes, done, snapshot->damage);
    return done;
}

static void snapshot_deinit(struct snapshot *snapshot)
{
    vector_each (page, &snapshot->pages)
        free(*page);
    vector_deinit(&snapshot->pages);
    intern_deinit(&snapshot->addresses);
}

static void ignore_mapping(struct process_observer *self, struct process *process,
                           const struct mapping *mapping, bool inherited)
{
    (void)self, (void)process, (void)mapping, (void)inherited;
}

static void forget(struct process_observer *self, struct process *process)
{
    (void)self;
    runtimes_forget(process);
}

static void attach_afresh(struct run *run)
{
    if (run->walker)
        walker_destroy(run->walker);
    run->walker = walker_create();
    runtimes_forget(run->process);
    vector_each (mapping, &run->process->space.mappings)
        runtimes_notice_mapping(run->process, mapping, run->warnings);
}

/* Without a label, only generated code is named, and nothing is printed. */
static void show(const char *label, const frames *stack)
{
    named_frames names = {0};

    for (size_t i = stack->count; i-- > 0;) {
        struct frame frame = stack->items[i];

        names.count = 0;
        if (frame.code && (label || !object_of_code(frame.code)))
            frame.code->operations->name(frame.code, frame.address, &names);
        if (label)
            printf("%s%s%s", i + 1 == stack->count ? label : "",
                   names.count ? names.items[0].function.name : frame.marker, i ? ";" : "\n");
    }
    vector_deinit(&names);
}

static bool walk_sample(struct run *run, struct sample *sample, const char *label)
{
    struct capture capture = {monotonic_now(), .registers = sample->registers};
    frames stack = {0};
    CLEANUP(sleeping_thread_deinit)
    struct sleeping_thread thread = {.memory.stand_in = &sample->memory.stand_in,
                                     .settings = &run->process->settings,
                                     .thread_pointer = sample->thread_pointer,
                                     .max_stack = MAX_STACK,
                                     .capture = &capture};

    if (sample->memory.damage)
        damage_words((uint8_t *)capture.registers.value, sizeof(capture.registers.value),
                     sample->memory.damage);
    sleeping_thread_copy(&thread,
                         (struct stack_region){capture.registers.value[REGISTER_SP] - RED_ZONE_SIZE,
                                               .size = NATIVE_STACK_SIZE});

    bool is_whole = walker_walk(run->walker, run->process, &capture, &stack) == WALK_WHOLE;
    if (!is_whole)
        vector_push(&stack, marker_frame(TRACE_TRUNCATED));
    show(label, &stack);
    vector_deinit(&stack);
    return is_whole;
}

static void sample_if_running(struct run *run, pid_t tid)
{
    AUTO_FREE char *state = process_status(tid, "State");
    thread_registers r;
    int status;

    if (!state || !strstr(state, "(running)") || ptrace(PTRACE_SEIZE, tid, 0, 0) != 0)
        return;
    if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) != 0 || waitpid(tid, &status, __WALL) != tid ||
        !thread_load(tid, NULL, &r))
        exit(EXIT_FAILURE);

    struct sample sample = {registers_of(&r), THREAD_POINTER(r), {{read_snapshot}, .source = tid}};
    walk_sample(run, &sample, "live ");
    sample.memory.source = 0;
    vector_push(&run->samples, sample);
    ptrace(PTRACE_DETACH, tid, 0, status >> 16 ? 0 : WSTOPSIG(status));
}

static void let_run(pid_t pid, uint64_t time)
{
    clockid_t clock;

    if (clock_getcpuclockid(pid, &clock) != 0)
        exit(EXIT_FAILURE);
    for (uint64_t end = read_clock(clock) + time; read_clock(clock) < end; usleep(500)) {
        if (waitpid(pid, NULL, WNOHANG) != 0)
            exit(EXIT_FAILURE);
    }
}

static void take_samples(struct run *run, size_t count)
{
    while (run->samples.count < count) {
        pid_list tids = {0};

        let_run(run->process->pid, MILLISECOND);
        process_list_threads(run->process->pid, &tids);
        vector_each (tid, &tids)
            sample_if_running(run, *tid);
        vector_deinit(&tids);
    }
}

/* Heavy damage to what a runtime reads would only keep it from attaching. */
static void replay_damaged(struct run *run, unsigned rounds)
{
    size_t whole = 0;

    for (unsigned round = 0; round < rounds; round++) {
        run->memory.damage = round % 2 ? 0 : 1U << (4 + random() % 14);
        attach_afresh(run);
        vector_each (sample, &run->samples) {
            sample->memory.damage = 1U << (2 + random() % 8);
            whole += walk_sample(run, sample, NULL);
        }
    }
    printf("damaged %zu %zu\n", rounds * run->samples.count, whole);
}

static pid_t launch(char **command)
{
    pid_t pid = fork();

    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execvp(command[0], command);
        _exit(EXIT_FAILURE);
    }
    return pid;
}

int main(int count, char **arguments)
{
    if (count < 5)
        return EXIT_FAILURE;

    pid_t pid = launch(arguments + 4);
    struct run run = {
        {ignore_mapping, forget}, warnings_create(), .memory = {{read_snapshot}, .source = pid}};
    struct helpers helpers = {.tables = helper_create(run.warnings),
                              .names = helper_create(run.warnings)};
    struct tracker tracker;

    printf("pid %d\n", pid);
    let_run(pid, strtoul(arguments[1], NULL, 10) * MILLISECOND);
    kill(pid, SIGSTOP);
    tracker_init(&tracker, &run.observer, &helpers);
    run.process = tracker_process(&tracker, pid);
    run.process->stand_in = &run.memory.stand_in;
    attach_afresh(&run);
    kill(pid, SIGCONT);
    take_samples(&run, strtoul(arguments[2], NULL, 10));

    /* It stays, because a perf map is found through its process. */
    kill(pid, SIGSTOP);
    run.memory.source = 0;
    attach_afresh(&run);
    vector_each (sample, &run.samples)
        walk_sample(&run, sample, "replayed ");
    replay_damaged(&run, strtoul(arguments[3], NULL, 10));
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);

    tracker_deinit(&tracker);
    walker_destroy(run.walker);
    vector_each (sample, &run.samples)
        snapshot_deinit(&sample->memory);
    vector_deinit(&run.samples);
    snapshot_deinit(&run.memory);
    helper_destroy(helpers.tables);
    helper_destroy(helpers.names);
    warnings_destroy(run.warnings);
    return 0;
}

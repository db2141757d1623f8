/*
 * step_tool [--from-entry] PROGRAM...: runs a program one instruction at a time, and unwinds a
 * capture at each. The true stack is kept by watching calls and returns. Prints a line
 * "truncated|wrong OBJECT ADDRESS" for each miss, then "steps N frames N nanoseconds N KiB N".
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/borrow.h"
#include "arch/instruction.h"
#include "daemon/process/tracker.h"
#include "daemon/unwind/live_code.h"
#include "daemon/unwind/walker.h"
#include "lib/base/clock.h"
#include "tests/support/thread_registers.h"

struct caller {
    uint64_t slot;    /* it is gone once the stack pointer has been above this */
    uint64_t address; /* as a frame gives it */
};

struct run {
    pid_t pid;
    struct tracker tracker;
    struct walker *walker;
    thread_registers now;
    uint64_t first_sp;
    VECTOR(struct caller) callers;
    frames stack;
    uint64_t steps, frame_count, nanoseconds;
};

#ifdef __aarch64__
#define BREAKPOINT 0xd4200000
#define SYSTEM_CALL_BYTES "01 00 00 d4"
#define REGISTER_CALL_NUMBER REGISTER_X8
#else
#define BREAKPOINT 0xcc
#define SYSTEM_CALL_BYTES "0f 05"
#define REGISTER_CALL_NUMBER REGISTER_RAX
#endif

static uint64_t sp_of(const struct run *run)
{
    return registers_of(&run->now).value[REGISTER_SP];
}

static void ignore_mapping(struct process_observer *self, struct process *process,
                           const struct mapping *mapping, bool inherited)
{
    (void)self, (void)process, (void)mapping, (void)inherited;
}

static void ignore_process(struct process_observer *self, struct process *process)
{
    (void)self, (void)process;
}

static uint64_t word_at(const struct run *run, uint64_t address)
{
    return ptrace(PTRACE_PEEKDATA, run->pid, address, 0);
}

/* The signal that stopped it, or 0 once it has ended. */
static int resume(struct run *run, enum __ptrace_request how, int signal)
{
    int status;

    ptrace(how, run->pid, 0, signal);
    waitpid(run->pid, &status, 0);
    if (WIFSTOPPED(status)) {
        thread_load(run->pid, NULL, &run->now);
        return WSTOPSIG(status);
    }
    if (status != 0)
        exit(EXIT_FAILURE);
    return 0;
}

static void run_to_entry(struct run *run)
{
    uint64_t at = sp_of(run) + (word_at(run, sp_of(run)) + 2) * WORD_SIZE;

    while (word_at(run, at))
        at += WORD_SIZE;
    for (at += WORD_SIZE; word_at(run, at) != AT_ENTRY;)
        at += 2 * WORD_SIZE;

    uint64_t entry = word_at(run, at + WORD_SIZE), original = word_at(run, entry);

    ptrace(PTRACE_POKETEXT, run->pid, entry, BREAKPOINT);
    resume(run, PTRACE_CONT, 0);
    ptrace(PTRACE_POKETEXT, run->pid, entry, original);
    THREAD_PC(run->now) = entry;
    thread_store(run->pid, &run->now);
}

static bool is_frame_at(const struct process *process, struct frame frame, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&process->space, address);

    return mapping && frame.code == &mapping->object->code &&
           frame.address == address - mapping->bias;
}

static const char *judge(struct run *run, const struct process *process, enum walk_end end)
{
    size_t count = run->callers.count;

    for (size_t i = 1; i < run->stack.count; i++) {
        if (i > count ||
            !is_frame_at(process, run->stack.items[i], run->callers.items[count - i].address))
            return "wrong";
    }
    if (end != WALK_WHOLE)
        return "truncated";
    return run->stack.count == count + 1 ? NULL : "wrong";
}

static void check(struct run *run)
{
    static uint8_t bytes[1 << 18];
    uint64_t pc = THREAD_PC(run->now);
    struct process *process = tracker_process(&run->tracker, run->pid);
    struct capture capture = {
        .registers = registers_of(&run->now),
        .region_count = 1,
        .regions = {{.address = sp_of(run) - RED_ZONE_SIZE, .bytes = bytes}},
    };
    size_t size = run->first_sp + WORD_SIZE - capture.regions[0].address;

    capture.regions[0].size = memory_read(memory_of(run->pid), capture.regions[0].address, bytes,
                                          size < sizeof(bytes) ? size : sizeof(bytes));
    run->stack.count = 0;

    const char *verdict =
        judge(run, process, walker_walk(run->walker, process, &capture, &run->stack));
    const struct mapping *mapping = address_space_find(&process->space, pc);

    if (verdict)
        printf("%s %s %" PRIx64 "\n", verdict, mapping->object->file.path, pc - mapping->bias);

    uint64_t start = monotonic_now();
    run->stack.count = 0;
    walker_walk(run->walker, process, &capture, &run->stack);
    run->nanoseconds += monotonic_now() - start;
    run->frame_count += run->stack.count;
    run->steps++;
}

static bool step(struct run *run)
{
    struct live_code live = live_code_of(memory_of(run->pid));
    struct registers before = registers_of(&run->now);
    struct instruction done;
    struct decoder decoder;

    decoder_init(&decoder, &live.code);
    if (!decoder_decode(&decoder, before.value[REGISTER_PC], &done))
        exit(EXIT_FAILURE);

    int signal = resume(run, PTRACE_SINGLESTEP, 0);
    bool is_system_call = decoder_matches(&decoder, done.address, SYSTEM_CALL_BYTES);

    if (signal == SIGUSR1) {
        uint64_t interrupted = THREAD_PC(run->now);

        resume(run, PTRACE_SINGLESTEP, signal);
        vector_push(&run->callers, (struct caller){sp_of(run) + WORD_SIZE, interrupted});
        vector_push(&run->callers,
                    (struct caller){sp_of(run),
                                    entry_rule.holds_return
                                        ? registers_of(&run->now).value[entry_rule.return_register]
                                        : word_at(run, sp_of(run))});
    } else if (signal != SIGTRAP) {
        return signal == SIGCHLD;
    } else if (THREAD_PC(run->now) == done.address) {
        return true; /* some kernels report a step over a system call twice */
    } else if (done.flow == FLOW_CALL) {
        vector_push(&run->callers, (struct caller){sp_of(run), done.next - 1});
    } else if (done.flow == FLOW_RETURN || done.flow == FLOW_JUMP ||
               (is_system_call && before.value[REGISTER_CALL_NUMBER] == SYS_rt_sigreturn)) {
        run->callers.count -= entry_rule.holds_return && done.flow == FLOW_RETURN;
        while (run->callers.count && run->callers.items[run->callers.count - 1].slot < sp_of(run))
            run->callers.count--;
    } else if (is_system_call) {
        tracker_adopt(&run->tracker, run->pid);
    }
    return true;
}

int main(int count, char **arguments)
{
    struct process_observer observer = {ignore_mapping, ignore_process};
    bool from_entry = count > 1 && strcmp(arguments[1], "--from-entry") == 0;
    struct run run = {.pid = fork()};

    if (run.pid == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execv(arguments[1 + from_entry], arguments + 1 + from_entry);
        _exit(EXIT_FAILURE);
    }
    waitpid(run.pid, NULL, 0);
    ptrace(PTRACE_SETOPTIONS, run.pid, 0, PTRACE_O_EXITKILL);
    thread_load(run.pid, NULL, &run.now);
    run.first_sp = sp_of(&run);
    if (from_entry)
        run_to_entry(&run);
    run.walker = walker_create();

    struct warnings *warnings = warnings_create();
    struct helpers helpers = {.tables = helper_create(warnings)};
    tracker_init(&run.tracker, &observer, &helpers);
    tracker_adopt(&run.tracker, run.pid);
    do
        check(&run);
    while (step(&run));

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("steps %" PRIu64 " frames %" PRIu64 " nanoseconds %" PRIu64 " KiB %ld\n", run.steps,
           run.frame_count, run.nanoseconds, usage.ru_maxrss);

    tracker_deinit(&run.tracker);
    helper_destroy(helpers.tables);
    warnings_destroy(warnings);
    walker_destroy(run.walker);
    vector_deinit(&run.callers);
    vector_deinit(&run.stack);
    return 0;
}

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
#include <sys/user.h>
#include <sys/wait.h>

#include "arch/x86_64/decoder.h"
#include "daemon/process/tracker.h"
#include "daemon/unwind/live_code.h"
#include "daemon/unwind/walker.h"
#include "lib/base/clock.h"

struct caller {
    uint64_t slot;    /* it is gone once the stack pointer has been above this */
    uint64_t address; /* as a frame gives it */
};

struct run {
    pid_t pid;
    struct tracker tracker;
    struct walker *walker;
    struct user_regs_struct now;
    uint64_t first_sp;
    VECTOR(struct caller) callers;
    frames stack;
    uint64_t steps, frame_count, nanoseconds;
};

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
        ptrace(PTRACE_GETREGS, run->pid, 0, &run->now);
        return WSTOPSIG(status);
    }
    if (status != 0)
        exit(EXIT_FAILURE);
    return 0;
}

static void run_to_entry(struct run *run)
{
    uint64_t at = run->now.rsp + (word_at(run, run->now.rsp) + 2) * WORD_SIZE;

    while (word_at(run, at))
        at += WORD_SIZE;
    for (at += WORD_SIZE; word_at(run, at) != AT_ENTRY;)
        at += 2 * WORD_SIZE;

    uint64_t entry = word_at(run, at + WORD_SIZE), original = word_at(run, entry);

    ptrace(PTRACE_POKETEXT, run->pid, entry, 0xcc);
    resume(run, PTRACE_CONT, 0);
    ptrace(PTRACE_POKETEXT, run->pid, entry, original);
    run->now.rip = entry;
    ptrace(PTRACE_SETREGS, run->pid, 0, &run->now);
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
    const struct user_regs_struct *r = &run->now;
    struct process *process = tracker_process(&run->tracker, run->pid);
    struct capture capture = {
        .registers = {{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9,
                       r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip},
                      ALL_REGISTERS},
        .region_count = 1,
        .regions = {{.address = r->rsp - RED_ZONE_SIZE, .bytes = bytes}},
    };
    size_t size = run->first_sp + WORD_SIZE - capture.regions[0].address;

    capture.regions[0].size = memory_read(memory_of(run->pid), capture.regions[0].address, bytes,
                                          size < sizeof(bytes) ? size : sizeof(bytes));
    run->stack.count = 0;

    const char *verdict =
        judge(run, process, walker_walk(run->walker, process, &capture, &run->stack));
    const struct mapping *mapping = address_space_find(&process->space, r->rip);

    if (verdict)
        printf("%s %s %" PRIx64 "\n", verdict, mapping->object->file.path,
               (uint64_t)r->rip - mapping->bias);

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
    struct user_regs_struct before = run->now;
    struct instruction done;
    struct decoder decoder;

    decoder_init(&decoder, &live.code);
    if (!decoder_decode(&decoder, before.rip, &done))
        exit(EXIT_FAILURE);

    int signal = resume(run, PTRACE_SINGLESTEP, 0);
    bool is_system_call = done.decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL;

    if (signal == SIGUSR1) {
        uint64_t interrupted = run->now.rip;

        resume(run, PTRACE_SINGLESTEP, signal);
        vector_push(&run->callers, (struct caller){run->now.rsp + WORD_SIZE, interrupted});
        vector_push(&run->callers, (struct caller){run->now.rsp, word_at(run, run->now.rsp)});
    } else if (signal != SIGTRAP) {
        return signal == SIGCHLD;
    } else if (done.flow == FLOW_CALL) {
        vector_push(&run->callers, (struct caller){run->now.rsp, done.next - 1});
    } else if (done.flow == FLOW_RETURN || done.flow == FLOW_JUMP ||
               (is_system_call && before.rax == SYS_rt_sigreturn)) {
        while (run->callers.count && run->callers.items[run->callers.count - 1].slot < run->now.rsp)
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
    ptrace(PTRACE_GETREGS, run.pid, 0, &run.now);
    run.first_sp = run.now.rsp;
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

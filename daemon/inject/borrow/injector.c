#include "daemon/inject/borrow/injector.h"

#include <errno.h>
#include <linux/rseq.h>

#include "daemon/core/target_memory.h"

#define MEMORY_NAME "kiri-calls"

enum {
    NAME_OFFSET = CAVE_SIZE - CAVE_SPARE,
    MAX_STOPS = 100000, /* for one call, as signals may come between */
};

/* Nothing runs or reads the vDSO's end: at most its section headers are there. */
static uint64_t find_cave(const struct process_memory *memory)
{
    vector_each (region, &memory->maps.mappings) {
        if (strcmp(region->path, "[vdso]") == 0)
            return region->start + region->size - CAVE_SIZE;
    }
    return 0;
}

bool injector_runs_at(const struct mapping *mapping, uint64_t pc)
{
    return pc >= mapping->end - CAVE_SIZE && strcmp(mapping->object->file.path, "[vdso]") == 0;
}

uint64_t injector_name(const struct injector *injector)
{
    return find_cave(injector->memory) + NAME_OFFSET;
}

/* The kernel aborts an interrupted restartable sequence only if it resumes the thread there. */
static void abort_restartable_sequence(const struct injector *injector)
{
    struct ptrace_stop *stop = injector->stop;
    struct __ptrace_rseq_configuration area = {0};
    struct rseq_cs sequence;
    uint64_t address;

    ptrace(PTRACE_GET_RSEQ_CONFIGURATION, stop->tid, sizeof(area), &area);
    if (area.rseq_abi_pointer &&
        process_memory_read(injector->memory,
                            area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &address,
                            sizeof(address)) &&
        address && process_memory_read(injector->memory, address, &sequence, sizeof(sequence)) &&
        THREAD_PC(stop->registers) - sequence.start_ip < sequence.post_commit_offset)
        THREAD_PC(stop->registers) = sequence.abort_ip;
}

static bool suspend_seccomp(pid_t tid, struct error *error)
{
    if (!thread_has_seccomp(tid) ||
        ptrace(PTRACE_SETOPTIONS, tid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_SUSPEND_SECCOMP) == 0)
        return true;
    return fail(error, "its seccomp filter cannot be suspended (%m); that takes CAP_SYS_ADMIN and "
                       "no filter on the daemon itself, so run it as root on the host");
}

/* `memory` may have outlived an exec, if another process shares it. */
static bool thread_sees(pid_t tid, uint64_t cave, const uint8_t code[CAVE_SIZE])
{
    uint8_t seen[CAVE_SIZE];

    return memory_read_exactly(memory_of(tid), cave, seen, CAVE_SIZE) &&
           memcmp(seen, code, CAVE_SIZE) == 0;
}

static bool open_cave(struct injector *injector, struct error *error)
{
    struct ptrace_stop *stop = injector->stop;
    uint64_t cave = find_cave(injector->memory);
    uint8_t code[CAVE_SIZE] = {0};

    if (!thread_is_native(&stop->registers))
        return fail(error, "it is not a 64-bit program");
    if (!cave || !process_memory_read(injector->memory, cave, injector->original, CAVE_SIZE))
        return fail(error, "it has no vDSO, whose end is where it would make system calls for us");
    if (!suspend_seccomp(stop->tid, error))
        return false;
    abort_restartable_sequence(injector);
    cave_write(code, &stop->registers);
    memcpy(code + NAME_OFFSET, MEMORY_NAME, sizeof(MEMORY_NAME));
    injector->cave = cave;
    return process_memory_write(injector->memory, cave, code, CAVE_SIZE, error) &&
           (thread_sees(stop->tid, cave, code) || fail(error, "it has called exec"));
}

static void close_cave(struct injector *injector)
{
    struct error ignored;

    thread_store(injector->stop->tid, &injector->stop->registers);
    process_memory_write(injector->memory, injector->cave, injector->original, CAVE_SIZE, &ignored);
    ptrace(PTRACE_SETOPTIONS, injector->stop->tid, 0, PTRACE_O_TRACESYSGOOD);
    injector->cave = 0;
}

static bool divert(struct injector *injector, const struct system_call *call, struct error *error)
{
    if (!injector->cave && !open_cave(injector, error))
        return false;

    thread_registers registers = injector->stop->registers;
    thread_prepare_call(&registers, injector->cave, call);
    return thread_store(injector->stop->tid, &registers) || fail(error, "it has ended");
}

/* Whether the signal in hand comes from our own instructions, as under syscall user dispatch. */
static bool is_fault(pid_t tid)
{
    siginfo_t signal = {0};

    ptrace(PTRACE_GETSIGINFO, tid, 0, &signal);
    return signal.si_code > 0 &&
           (signal.si_signo == SIGSEGV || signal.si_signo == SIGSYS || signal.si_signo == SIGILL);
}

/* The handler must see, and return to, the thread's own registers. */
static bool take_signal(struct injector *injector, int signal, struct error *error)
{
    if (is_fault(injector->stop->tid))
        return fail(error, "it may not make system calls from its own code");
    close_cave(injector);
    return ptrace_stop_settle(injector->stop, signal) || fail(error, "it has ended");
}

/* With seccomp suspended, a target that rewrote the cave must not get a call of its choice. */
static bool check_entry(const struct injector *injector, const struct system_call *call,
                        const struct __ptrace_syscall_info *seen, struct error *error)
{
    thread_registers registers = injector->stop->registers;

    if (system_call_is(seen, call))
        return true;
    thread_cancel_call(&registers);
    thread_store(injector->stop->tid, &registers);
    return fail(error, "its code changed while it was stopped");
}

/* Only from a plain stop does the kernel restart the system call that the thread was in. */
static bool finish(void *context, struct error *error)
{
    struct injector *injector = context;
    thread_registers own = injector->stop->registers;

    (void)error;
    if (thread_forgets_call(&own))
        thread_recall(injector->stop->tid, &own);
    ptrace_stop_settle(injector->stop, 0);
    injector->stop->registers = own;
    close_cave(injector);
    return true;
}

struct injection {
    struct injector *injector;
    const struct system_call *call;
    uint64_t result;
};

static bool inject(void *context, struct error *error)
{
    struct injection *injection = context;
    struct injector *injector = injection->injector;
    const struct system_call *call = injection->call;
    struct __ptrace_syscall_info seen = {0};

    if (!divert(injector, call, error))
        return false;
    for (int i = 0; seen.op != PTRACE_SYSCALL_INFO_EXIT; i++) {
        struct stop event = ptrace_stop_step(injector->stop, 0, NULL);

        if (event.kind == STOP_ENDED)
            return fail(error, "it has ended");
        if (event.kind == STOP_SIGNAL &&
            !(take_signal(injector, event.signal, error) &&
              (i < MAX_STOPS || fail(error, "it does nothing but take signals")) &&
              divert(injector, call, error)))
            return false;
        ptrace(PTRACE_GET_SYSCALL_INFO, injector->stop->tid, sizeof(seen), &seen);
        if (seen.op == PTRACE_SYSCALL_INFO_ENTRY && !check_entry(injector, call, &seen, error))
            return false;
    }
    if (thread_forgets_call(&injector->stop->registers))
        finish(injector, error); /* at once, as a signal must end that call */
    injection->result = seen.exit.rval;
    errno = seen.exit.is_error ? (int)-seen.exit.rval : 0;
    return !errno || fail(error, "%s failed in it: %m", call->name);
}

bool injector_call(struct injector *injector, const struct system_call *call, uint64_t *result,
                   struct error *error)
{
    struct injection injection = {injector, call, 0};

    if (!injector->stop->is_held)
        return fail(error, "it has ended");

    bool succeeded = tracer_run(&injector->stop->tracer, inject, &injection, error);
    if (result)
        *result = injection.result;
    return succeeded;
}

void injector_finish(struct injector *injector)
{
    struct error unused;

    if (injector->cave)
        tracer_run(&injector->stop->tracer, finish, injector, &unused);
}

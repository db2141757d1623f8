#include "daemon/calls/injector.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/rseq.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "daemon/calls/site.h"
#include "daemon/calls/thread_state.h"

#define MEMORY_NAME "kiri-calls"

enum {
    NAME_OFFSET = CAVE_SIZE - sizeof(MEMORY_NAME),
    MAX_ATTEMPTS = 1000,
};

static bool is_occupied(const struct halt *halt, uint64_t cave)
{
    vector_each (thread, &halt->threads) {
        if (thread->registers.rip - cave < CAVE_SIZE)
            return true;
    }
    return false;
}

/* The end of the mapping's last page, if its code leaves that unused; or 0. */
static uint64_t cave_of(const struct mapping *mapping)
{
    uint64_t cave = mapping->end - CAVE_SIZE;
    size_t ending_before = 0, reaching = 0;

    vector_each (segment, &mapping->object->summary.code) {
        uint64_t end = mapping->bias + segment->address + segment->size;

        ending_before += end <= cave && end > mapping->end - CODE_PAGE_SIZE;
        reaching += end > cave && end - segment->size < mapping->end;
    }
    return ending_before && !reaching ? cave : 0;
}

bool injector_runs_at(const struct mapping *mapping, uint64_t pc)
{
    return pc >= mapping->end - CAVE_SIZE && cave_of(mapping);
}

/* A thread can be in a cave if an earlier daemon died while the process was stopped. */
static uint64_t find_cave(const struct halt *halt, const struct image *image)
{
    vector_each (mapping, &image->space.mappings) {
        uint64_t cave = cave_of(mapping);

        if (cave && region_is_plain_code(image_region_at(image, cave)) && !is_occupied(halt, cave))
            return cave;
    }
    return 0;
}

/* One that was asleep has least to lose. Those with no pc are the kernel's workers. */
static struct halted_thread *choose_thread(const struct halt *halt)
{
    struct halted_thread *chosen = NULL;

    vector_each (thread, &halt->threads) {
        if (thread->registers.rip && thread_is_native(&thread->registers) &&
            (!chosen || (thread_is_in_system_call(&thread->registers) &&
                         !thread_is_in_system_call(&chosen->registers))))
            chosen = thread;
    }
    return chosen;
}

/* The kernel aborts an interrupted restartable sequence only if it resumes the thread there. */
static void abort_restartable_sequence(const struct image *image, struct halted_thread *thread)
{
    struct __ptrace_rseq_configuration area = {0};
    struct rseq_cs sequence;
    uint64_t address;

    ptrace(PTRACE_GET_RSEQ_CONFIGURATION, thread->tid, sizeof(area), &area);
    if (area.rseq_abi_pointer &&
        image_read(image, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &address,
                   sizeof(address)) &&
        address && image_read(image, address, &sequence, sizeof(sequence)) &&
        thread->registers.rip - sequence.start_ip < sequence.post_commit_offset)
        thread->registers.rip = sequence.abort_ip;
}

static bool suspend_seccomp(pid_t tid, struct error *error)
{
    AUTO_FREE char *mode = process_status(tid, "Seccomp");

    if (!mode || strcmp(mode, "0") == 0 ||
        ptrace(PTRACE_SETOPTIONS, tid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_SUSPEND_SECCOMP) == 0)
        return true;
    return fail(error, "its seccomp filter cannot be suspended (%m); that takes CAP_SYS_ADMIN and "
                       "no filter on the daemon itself, so run it as root on the host");
}

bool injector_open(struct injector *injector, struct halt *halt, const struct image *image,
                   struct error *error)
{
    uint64_t cave = find_cave(halt, image);

    *injector = (struct injector){.halt = halt, .image = image, .thread = choose_thread(halt)};
    if (!injector->thread)
        return fail(error, "it is not a 64-bit program");
    if (!cave || !image_read(image, cave, injector->original, CAVE_SIZE))
        return fail(error, "none of its code pages has %d bytes to spare", CAVE_SIZE);
    injector->cave = cave;
    injector->name = cave + NAME_OFFSET;
    return suspend_seccomp(injector->thread->tid, error);
}

static bool write_cave(const struct injector *injector, struct error *error)
{
    struct user_regs_struct resumed = thread_resumed(&injector->thread->registers);
    const struct __attribute__((packed)) {
        char opcode[2];
        uint64_t value;
    } loads[] = {
        {"\x48\xb8", resumed.rax}, {"\x48\xb9", resumed.rcx}, {"\x48\xba", resumed.rdx},
        {"\x48\xbe", resumed.rsi}, {"\x48\xbf", resumed.rdi}, {"\x49\xb8", resumed.r8},
        {"\x49\xb9", resumed.r9},  {"\x49\xba", resumed.r10}, {"\x49\xbb", resumed.r11},
    };
    uint8_t code[CAVE_SIZE] = {0x0f, 0x05}; /* syscall */
    uint8_t *next = mempcpy(code + 2, loads, sizeof(loads));

    next = mempcpy(next, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
    memcpy(next, &resumed.rip, sizeof(resumed.rip));
    memcpy(code + NAME_OFFSET, MEMORY_NAME, sizeof(MEMORY_NAME));
    return image_write(injector->image, injector->cave, code, CAVE_SIZE) ||
           fail(error, "cannot write to its code: %m");
}

static bool divert(struct injector *injector, const struct system_call *call, struct error *error)
{
    if (!injector->diverted) {
        abort_restartable_sequence(injector->image, injector->thread);
        if (!write_cave(injector, error))
            return false;
    }

    struct halted_thread diverted = *injector->thread;
    diverted.registers.rip = injector->cave;
    diverted.registers.orig_rax = -1;
    diverted.registers.rax = call->number;
    diverted.registers.rdi = call->arguments[0];
    diverted.registers.rsi = call->arguments[1];
    diverted.registers.rdx = call->arguments[2];
    diverted.registers.r10 = call->arguments[3];
    diverted.registers.r8 = call->arguments[4];
    diverted.registers.r9 = call->arguments[5];
    injector->diverted = true;
    return halt_store_registers(&diverted, error);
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
    if (is_fault(injector->thread->tid))
        return fail(error, "it may not make system calls from its own code");
    injector->diverted = false;
    return halt_store_registers(injector->thread, error) &&
           halt_settle(injector->halt, injector->thread, signal, error);
}

/* With seccomp suspended, a target that rewrote the cave must not get a call of its choice. */
static bool check_entry(struct injector *injector, const struct system_call *call,
                        const struct __ptrace_syscall_info *seen, struct error *error)
{
    if ((long)seen->entry.nr == call->number && seen->arch == AUDIT_ARCH_X86_64 &&
        memcmp(seen->entry.args, call->arguments, sizeof(call->arguments)) == 0)
        return true;
    ptrace(PTRACE_POKEUSER, injector->thread->tid, offsetof(struct user, regs.orig_rax), -1L);
    return fail(error, "its code changed while it was stopped");
}

bool inject(struct injector *injector, const struct system_call *call, uint64_t *result,
            struct error *error)
{
    struct __ptrace_syscall_info seen = {0};

    if (!injector->cave || !injector->thread->tid)
        return fail(error, "its borrowed thread is gone");
    if (!divert(injector, call, error))
        return false;
    for (int i = 0; seen.op != PTRACE_SYSCALL_INFO_EXIT; i++) {
        struct stop stop = halt_step(injector->halt, injector->thread, 0);

        if (stop.kind == STOP_ENDED)
            return fail(error, "it has ended");
        if (stop.kind == STOP_TIMED_OUT || i == MAX_ATTEMPTS) {
            /* It will find its own way out, so the cave must stay. */
            injector->diverted = false;
            injector->cave = injector->thread->tid = 0;
            return fail(error, "%s did not finish in it", call->name);
        }
        if (stop.kind == STOP_SIGNAL &&
            !(take_signal(injector, stop.signal, error) && divert(injector, call, error)))
            return false;
        ptrace(PTRACE_GET_SYSCALL_INFO, injector->thread->tid, sizeof(seen), &seen);
        if (seen.op == PTRACE_SYSCALL_INFO_ENTRY && !check_entry(injector, call, &seen, error))
            return false;
    }
    if (result)
        *result = seen.exit.rval;
    errno = seen.exit.is_error ? -seen.exit.rval : 0;
    return !errno || fail(error, "%s failed in it: %m", call->name);
}

/* Only from a plain halt does the kernel restart the system call that the thread was in. */
bool injector_pause(struct injector *injector, struct error *error)
{
    if (!injector->diverted)
        return true;

    struct user_regs_struct own = injector->thread->registers;
    if (!halt_settle(injector->halt, injector->thread, 0, error))
        return false;
    injector->thread->registers = own;
    injector->diverted = false;
    return halt_store_registers(injector->thread, error);
}

void injector_close(struct injector *injector)
{
    struct error ignored;

    if (injector->cave && injector_pause(injector, &ignored)) {
        image_write(injector->image, injector->cave, injector->original, CAVE_SIZE);
        ptrace(PTRACE_SETOPTIONS, injector->thread->tid, 0, PTRACE_O_TRACESYSGOOD);
    }
}

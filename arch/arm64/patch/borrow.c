/*
 * By the time that a tracer sees a thread, this kernel has rewound its interrupted call and keeps
 * the rest of what it knew to itself. So that is worked out from what the thread was last seen at.
 */
#include "arch/borrow.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <sys/uio.h>
#include <time.h>

#include "arch/arm64/decoder.h"

#define BRANCH_TYPE_BITS (UINT64_C(3) << 10) /* of the state: what may be landed on */
#define VECTOR_RECORD_HEADER UINT64_C(0x0000021046508001)

void system_call_modernize(struct system_call *call)
{
    (void)call;
}

static bool exchange(pid_t tid, enum __ptrace_request request, long set, const void *bytes,
                     size_t size)
{
    struct iovec whole = {(void *)bytes, size};

    return ptrace(request, tid, set, &whole) == 0 && whole.iov_len == size;
}

/* What the call that these registers make gives when it is interrupted. */
static int restart_of(const unsigned long long *registers)
{
    switch (registers[REGISTER_X8]) {
    case SYS_restart_syscall:
    case SYS_nanosleep:
        return RESTART_BLOCK;
    case SYS_clock_nanosleep:
        return registers[1] & TIMER_ABSTIME ? RESTART_NO_HANDLER : RESTART_BLOCK;
    case SYS_futex:
        return registers[3] && ((registers[1] & FUTEX_CMD_MASK) == FUTEX_WAIT ||
                                (registers[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
                   ? RESTART_BLOCK
                   : RESTART_SYS;
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_msgrcv:
    case SYS_msgsnd:
        return RESTART_NO_HANDLER;
    default:
        return RESTART_SYS;
    }
}

/* One that job control has stopped was seen after the rewinding. */
static bool is_rewound(pid_t tid, const struct thread_rest *rest, uint64_t pc)
{
    if (rest->call->number >= 0)
        return pc + INSTRUCTION_SIZE == rest->pc;
    return pc == rest->pc && (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, pc, 0) == WORD_SYSTEM_CALL;
}

bool thread_load(pid_t tid, const struct thread_rest *rest, thread_registers *registers)
{
    struct user_regs_struct *user = &registers->user;

    *registers = (thread_registers){.failed_call = -1};
    if (!exchange(tid, PTRACE_GETREGSET, NT_PRSTATUS, user, sizeof(*user)))
        return false;
    exchange(tid, PTRACE_GETREGSET, NT_ARM_TLS, &registers->thread_pointer, WORD_SIZE);
    if (rest && is_rewound(tid, rest, user->pc)) {
        registers->restart = restart_of(user->regs);
    } else if (rest && user->pc == rest->pc && user->regs[0] == (uint64_t)-EINTR) {
        registers->failed_call = rest->call->number;
        registers->first_argument = rest->call->arguments[0];
    }
    return true;
}

/* It is then in no call. */
bool thread_store(pid_t tid, const thread_registers *registers)
{
    return exchange(tid, PTRACE_SETREGSET, NT_PRSTATUS, &registers->user,
                    sizeof(registers->user)) &&
           exchange(tid, PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, &(int){-1}, sizeof(int));
}

bool thread_forgets_call(const thread_registers *own)
{
    return own->restart;
}

/* Its first argument is wrong until it is stored, so were we to die, another call is made. */
void thread_recall(pid_t tid, const thread_registers *own)
{
    struct user_regs_struct user = own->user;

    user.pc += INSTRUCTION_SIZE;
    user.regs[0] = -own->restart;
    user.regs[REGISTER_X8] = SYS_restart_syscall;
    exchange(tid, PTRACE_SETREGSET, NT_PRSTATUS, &user, sizeof(user));
}

bool thread_stands_at(const thread_registers *registers, uint64_t pc)
{
    return registers->user.pc == pc ||
           (registers->restart && registers->user.pc + INSTRUCTION_SIZE == pc);
}

bool thread_is_native(const thread_registers *registers)
{
    return registers->user.sp;
}

bool thread_is_interrupted(const thread_registers *registers)
{
    return registers->restart;
}

long thread_interrupted_call(const thread_registers *registers)
{
    return thread_is_native(registers) ? registers->failed_call : -1;
}

bool thread_needs_restart_call(const thread_registers *registers)
{
    return registers->restart == RESTART_BLOCK &&
           registers->user.regs[REGISTER_X8] != SYS_restart_syscall;
}

void thread_repeat_call(thread_registers *registers)
{
    if (!registers->restart) {
        registers->user.pc -= INSTRUCTION_SIZE;
        registers->user.regs[0] = registers->first_argument;
    }
    registers->failed_call = -1;
    registers->restart = RESTART_NO_HANDLER;
}

/* No jump from here can spare every register. x17 is the linker's, and hardly ever in use. */
void cave_write(uint8_t cave[CAVE_SIZE], const thread_registers *own)
{
    static const uint8_t changed[] = {0, 1, 2, 3, 4, 5, REGISTER_X8, REGISTER_X17};
    struct {
        uint32_t call, loads[sizeof(changed)], jump;
        uint64_t values[sizeof(changed)];
    } code = {WORD_SYSTEM_CALL, .jump = 0xd65f0000 | REGISTER_X17 << 5};
    struct user_regs_struct resumed = own->user;

    if (own->restart == RESTART_BLOCK)
        resumed.regs[REGISTER_X8] = SYS_restart_syscall;
    resumed.regs[REGISTER_X17] = resumed.pc;
    for (size_t i = 0; i < sizeof(changed); i++) {
        uint32_t distance = (char *)&code.values[i] - (char *)&code.loads[i];

        code.loads[i] = 0x58000000 | distance / INSTRUCTION_SIZE << 5 | changed[i];
        code.values[i] = resumed.regs[changed[i]];
    }
    memcpy(cave, &code, sizeof(code));
}

void thread_prepare_call(thread_registers *registers, uint64_t cave, const struct system_call *call)
{
    registers->user.pc = cave;
    registers->user.pstate &= ~BRANCH_TYPE_BITS;
    registers->user.regs[REGISTER_X8] = call->number;
    memcpy(registers->user.regs, call->arguments, sizeof(call->arguments));
}

bool system_call_is(const struct __ptrace_syscall_info *seen, const struct system_call *call)
{
    return (long)seen->entry.nr == call->number && seen->arch == AUDIT_ARCH_AARCH64 &&
           memcmp(seen->entry.args, call->arguments, sizeof(call->arguments)) == 0;
}

void thread_cancel_call(thread_registers *registers)
{
    (void)registers; /* storing them does that */
}

/* struct sigcontext has the pc, the state, padding, and then the record of the vector registers. */
void saved_contexts_recognise(const uint64_t *words, size_t count, address_list *found)
{
    for (size_t i = SAVED_CONTEXT_WORDS - 1; i < count; i++) {
        if (words[i] == VECTOR_RECORD_HEADER)
            vector_push(found, words[i - 3]);
    }
}

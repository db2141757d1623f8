#include "arch/borrow.h"

#include <errno.h>
#include <linux/audit.h>
#include <sys/uio.h>

enum {
    USER_CODE_SEGMENT = 0x33,
    USER_STACK_SEGMENT = 0x2b,
    SYSTEM_CALL_SIZE = 2,
};

void system_call_modernize(struct system_call *call)
{
    switch (call->number) {
    case SYS_pause:
        call->number = SYS_rt_sigsuspend;
        break;
    case SYS_epoll_wait:
        call->number = SYS_epoll_pwait;
        break;
    case SYS_select:
        call->number = SYS_pselect6;
        break;
    case SYS_poll:
        call->number = SYS_ppoll;
        break;
    default:
        break;
    }
}

/* A 32-bit thread has fewer. */
static bool exchange(pid_t tid, enum __ptrace_request request, const thread_registers *registers)
{
    struct iovec whole = {(void *)registers, sizeof(*registers)};

    return ptrace(request, tid, NT_PRSTATUS, &whole) == 0 && whole.iov_len == sizeof(*registers);
}

bool thread_load(pid_t tid, const struct thread_rest *rest, thread_registers *registers)
{
    (void)rest;
    return exchange(tid, PTRACE_GETREGSET, registers);
}

bool thread_store(pid_t tid, const thread_registers *registers)
{
    return exchange(tid, PTRACE_SETREGSET, registers);
}

bool thread_forgets_call(const thread_registers *own)
{
    (void)own;
    return false;
}

void thread_recall(pid_t tid, const thread_registers *own)
{
    (void)tid, (void)own;
}

bool thread_stands_at(const thread_registers *registers, uint64_t pc)
{
    return registers->rip == pc;
}

bool thread_is_native(const thread_registers *registers)
{
    return registers->cs == USER_CODE_SEGMENT;
}

static uint64_t error_of_call(const thread_registers *registers)
{
    return (int64_t)registers->orig_rax >= 0 ? -registers->rax : 0;
}

bool thread_is_interrupted(const thread_registers *registers)
{
    uint64_t code = error_of_call(registers);

    return (code >= RESTART_SYS && code <= RESTART_NO_HANDLER) || code == RESTART_BLOCK;
}

long thread_interrupted_call(const thread_registers *registers)
{
    return thread_is_native(registers) && error_of_call(registers) == EINTR
               ? (long)registers->orig_rax
               : -1;
}

bool thread_needs_restart_call(const thread_registers *registers)
{
    return error_of_call(registers) == RESTART_BLOCK && registers->orig_rax != SYS_restart_syscall;
}

void thread_repeat_call(thread_registers *registers)
{
    registers->rax = -RESTART_NO_HANDLER;
}

/* Where the thread would go on from if no signal came, with any restart carried out. */
static thread_registers thread_resumed(const thread_registers *registers)
{
    thread_registers resumed = *registers;

    if (thread_is_interrupted(registers)) {
        resumed.rax =
            error_of_call(registers) == RESTART_BLOCK ? SYS_restart_syscall : registers->orig_rax;
        resumed.rip -= SYSTEM_CALL_SIZE;
    }
    return resumed;
}

void cave_write(uint8_t cave[CAVE_SIZE], const thread_registers *own)
{
    thread_registers resumed = thread_resumed(own);
    const struct __attribute__((packed)) {
        uint16_t move; /* movabs $value, register */
        uint64_t value;
    } loads[] = {
        {0xb848, resumed.rax}, {0xb948, resumed.rcx}, {0xba48, resumed.rdx},
        {0xbe48, resumed.rsi}, {0xbf48, resumed.rdi}, {0xb849, resumed.r8},
        {0xb949, resumed.r9},  {0xba49, resumed.r10}, {0xbb49, resumed.r11},
    };
    uint8_t *next = mempcpy(cave, "\x0f\x05", 2); /* syscall */

    next = mempcpy(next, loads, sizeof(loads));
    next = mempcpy(next, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
    memcpy(next, &resumed.rip, sizeof(resumed.rip));
}

void thread_prepare_call(thread_registers *registers, uint64_t cave, const struct system_call *call)
{
    thread_cancel_call(registers);
    registers->rip = cave;
    registers->rax = call->number;
    registers->rdi = call->arguments[0];
    registers->rsi = call->arguments[1];
    registers->rdx = call->arguments[2];
    registers->r10 = call->arguments[3];
    registers->r8 = call->arguments[4];
    registers->r9 = call->arguments[5];
}

bool system_call_is(const struct __ptrace_syscall_info *seen, const struct system_call *call)
{
    return (long)seen->entry.nr == call->number && seen->arch == AUDIT_ARCH_X86_64 &&
           memcmp(seen->entry.args, call->arguments, sizeof(call->arguments)) == 0;
}

void thread_cancel_call(thread_registers *registers)
{
    registers->orig_rax = -1;
}

/* struct sigcontext has rip, the flags, and then cs, gs, fs and ss in one word. */
void saved_contexts_recognise(const uint64_t *words, size_t count, address_list *found)
{
    for (size_t i = SAVED_CONTEXT_WORDS - 1; i < count; i++) {
        if (words[i] == ((uint64_t)USER_STACK_SEGMENT << 48 | USER_CODE_SEGMENT))
            vector_push(found, words[i - 2]);
    }
}

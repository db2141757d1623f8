#include "daemon/calls/thread_state.h"

#include <errno.h>
#include <sys/syscall.h>

enum {
    USER_CODE_SEGMENT = 0x33,
    USER_STACK_SEGMENT = 0x2b,
    SYSTEM_CALL_SIZE = 2,

    /* The kernel's own error numbers, which only a tracer sees. */
    RESTART_SYS = 512,
    RESTART_NO_INTERRUPT = 513,
    RESTART_NO_HANDLER = 514,
    RESTART_BLOCK = 516,
};

bool thread_is_native(const struct user_regs_struct *registers)
{
    return registers->cs == USER_CODE_SEGMENT;
}

bool thread_is_in_system_call(const struct user_regs_struct *registers)
{
    return (int64_t)registers->orig_rax >= 0;
}

/* These have done nothing when they fail with EINTR, unlike close. The sockets have a timeout. */
static bool can_repeat(uint64_t number)
{
    static const uint64_t numbers[] = {
        SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,
        SYS_connect,    SYS_read,         SYS_readv,          SYS_recvfrom,        SYS_recvmsg,
        SYS_recvmmsg,   SYS_write,        SYS_writev,         SYS_sendto,          SYS_sendmsg,
        SYS_sendmmsg,   SYS_sendfile,     SYS_splice,         SYS_preadv2,         SYS_pwritev2,
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i] == number)
            return true;
    }
    return false;
}

/* If a handler is to run first, the kernel turns this back into EINTR. */
bool thread_restart_interrupted_call(struct user_regs_struct *registers)
{
    if (!thread_is_native(registers) || (int64_t)registers->rax != -EINTR ||
        !can_repeat(registers->orig_rax))
        return false;
    registers->rax = -RESTART_NO_HANDLER;
    return true;
}

struct user_regs_struct thread_resumed(const struct user_regs_struct *registers)
{
    struct user_regs_struct resumed = *registers;
    uint64_t code = thread_is_in_system_call(registers) ? -registers->rax : 0;

    if ((code >= RESTART_SYS && code <= RESTART_NO_HANDLER) || code == RESTART_BLOCK) {
        resumed.rax = code == RESTART_BLOCK ? SYS_restart_syscall : registers->orig_rax;
        resumed.rip -= SYSTEM_CALL_SIZE;
    }
    resumed.orig_rax = -1;
    return resumed;
}

/* struct sigcontext has rsp, rip, the flags, and then cs, gs, fs and ss in one word. */
void saved_contexts_recognise(const uint64_t *words, size_t count, saved_contexts *found)
{
    for (size_t i = SAVED_CONTEXT_WORDS - 1; i < count; i++) {
        if (words[i] == ((uint64_t)USER_STACK_SEGMENT << 48 | USER_CODE_SEGMENT))
            vector_push(found, (struct saved_context){.pc = words[i - 2], .sp = words[i - 3]});
    }
}

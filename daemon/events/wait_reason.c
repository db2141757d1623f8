#include "daemon/events/wait_reason.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Calls since Linux 5.1 have the same number everywhere, and older headers lack them. */
enum {
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
};

static enum trace_reason reason_of_file(unsigned mode)
{
    if (S_ISREG(mode) || S_ISBLK(mode) || S_ISDIR(mode))
        return TRACE_REASON_DISK;
    if (S_ISSOCK(mode) || S_ISFIFO(mode) || S_ISCHR(mode))
        return TRACE_REASON_NETWORK;

    /* An eventfd, a timerfd and their like have permissions, but no type. */
    return mode ? TRACE_REASON_POLL : TRACE_REASON_OTHER;
}

/* Newer architectures lack these, or have them under the names that `reason_of_call` knows. */
static enum trace_reason reason_of_old_call(int number)
{
#ifdef SYS_poll
    switch (number) {
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
        return TRACE_REASON_POLL;
    case SYS_pause:
        return TRACE_REASON_SLEEP;
    case SYS_vfork:
        return TRACE_REASON_CHILD;
    default:
        break;
    }
#endif
    (void)number;
    return TRACE_REASON_OTHER;
}

static enum trace_reason reason_of_call(const struct wait_cause *cause)
{
    switch (cause->system_call) {
    case SYS_futex:
    case CALL_FUTEX_WAIT:
    case CALL_FUTEX_WAITV:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_flock:
        return TRACE_REASON_LOCK;
    case SYS_fcntl:
        return (int)cause->arguments[1] == F_SETLKW || (int)cause->arguments[1] == F_OFD_SETLKW
                   ? TRACE_REASON_LOCK
                   : TRACE_REASON_OTHER;
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case CALL_EPOLL_PWAIT2:
    case SYS_io_uring_enter:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
    case SYS_accept:
    case SYS_accept4:
        return TRACE_REASON_POLL;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall: /* the rest of a wait with a time limit, after a stop */
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return TRACE_REASON_SLEEP;
    case SYS_wait4:
    case SYS_waitid:
        return TRACE_REASON_CHILD;
    case SYS_clone:
        return cause->arguments[0] & CLONE_VFORK ? TRACE_REASON_CHILD : TRACE_REASON_OTHER;
    case SYS_connect:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_tee:
    case SYS_splice:
    case SYS_vmsplice:
    case SYS_msgsnd:
    case SYS_msgrcv:
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
        return TRACE_REASON_NETWORK;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendfile:
    case SYS_getdents64:
        return reason_of_file(cause->file_mode);
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_sync_file_range:
    case SYS_msync:
    case SYS_fallocate:
    case SYS_ftruncate:
    case SYS_copy_file_range:
        return TRACE_REASON_DISK;
    default:
        return reason_of_old_call(cause->system_call);
    }
}

static enum trace_reason reason_of_cause(const struct wait_cause *cause)
{
    if (cause->flags & WAIT_STOPPED)
        return TRACE_REASON_STOPPED;
    if (cause->system_call < 0)
        return TRACE_REASON_PAGE_FAULT;

    enum trace_reason reason =
        cause->flags & WAIT_32_BIT ? TRACE_REASON_OTHER : reason_of_call(cause);

    /* io_uring counts as iowait whatever it waits for, an idle socket included. */
    return cause->flags & WAIT_FOR_IO && reason != TRACE_REASON_POLL ? TRACE_REASON_DISK : reason;
}

/* glibc joins a thread by waiting for the kernel to clear a word that holds its id. */
static bool joins_thread(const struct tracker *tracker, const struct process *process,
                         const struct wait_cause *cause)
{
    const struct thread *thread = id_map_get(&tracker->threads, (uint32_t)cause->arguments[2]);

    return cause->system_call == SYS_futex && !(cause->arguments[1] & FUTEX_PRIVATE_FLAG) &&
           thread && thread->pid == process->pid && thread->tid != thread->pid;
}

/*
 * Only code is tracked, but an object's variables follow its code. If that is its first segment, it
 * is reported with the size of the whole object.
 */
static struct frame variable_at(const struct process *process, uint64_t address)
{
    const struct mapping *below = address_space_find(&process->space, address)
                                      ?: address_space_before(&process->space, address);

    if (!below)
        return (struct frame){0};
    vector_each (section, &below->object->summary.sections) {
        if (section->address && address - below->bias - section->address < section->size)
            return (struct frame){&below->object->code, {address - below->bias}};
    }
    return (struct frame){0};
}

struct wait_reason wait_reason_of(const struct tracker *tracker, const struct process *process,
                                  const struct wait_cause *cause)
{
    struct wait_reason why = {.reason = reason_of_cause(cause)};

    if (why.reason != TRACE_REASON_LOCK ||
        (cause->system_call != SYS_futex && cause->system_call != CALL_FUTEX_WAIT))
        return why;
    if (joins_thread(tracker, process, cause))
        return (struct wait_reason){.reason = TRACE_REASON_CHILD};
    why.futex = cause->arguments[0];
    why.variable = variable_at(process, why.futex);
    return why;
}

#include "daemon/inject/borrow/thread_state.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <time.h>

#include "daemon/inject/borrow/process_memory.h"

enum {
    KERNEL_WORKER_FLAGS = 0x4010, /* PF_IO_WORKER and PF_USER_WORKER */
    NEAR_STACK_TOP = 4096,
    TERMINAL_MAJOR_FIRST = 4,
    TERMINAL_MAJOR_LAST = 5,
    PSEUDO_TERMINAL_MAJOR = 136,
};

static bool read_entry(pid_t tid, const char *entry, char *text, size_t size)
{
    AUTO_FREE char *path = format_string("/proc/%d/task/%d/%s", tid, tid, entry);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = read(fd, text, size - 1);

    text[got > 0 ? got : 0] = '\0';
    return got > 0;
}

bool thread_has_seccomp(pid_t tid)
{
    return status_number(tid, "Seccomp", 10) != 0;
}

static enum activity timed_if(bool has_timeout)
{
    return has_timeout ? ACTIVITY_TIMED : ACTIVITY_RESTARTABLE;
}

/* The kernel keeps the deadline, and goes on through a call that a filter may not allow. */
static enum activity keeps_deadline(pid_t tid)
{
    return timed_if(thread_has_seccomp(tid));
}

static enum activity judge_socket(int fd, uint64_t flags)
{
    struct timeval timeout;
    int least;

    if ((flags & MSG_WAITALL) ||
        getsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &least, &(socklen_t){sizeof(least)}) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){sizeof(timeout)}) != 0 ||
        least > 1)
        return ACTIVITY_COMMITTED;
    return timed_if(timeout.tv_sec || timeout.tv_usec);
}

static enum activity judge_terminal(int fd)
{
    struct termios modes;

    return tcgetattr(fd, &modes) == 0 &&
                   ((modes.c_lflag & ICANON) || (modes.c_cc[VMIN] == 1 && !modes.c_cc[VTIME]))
               ? ACTIVITY_RESTARTABLE
               : ACTIVITY_COMMITTED;
}

static bool is_terminal(const struct statx *status)
{
    unsigned major = status->stx_rdev_major;

    return S_ISCHR(status->stx_mode) &&
           (major == PSEUDO_TERMINAL_MAJOR ||
            (major >= TERMINAL_MAJOR_FIRST && major <= TERMINAL_MAJOR_LAST));
}

/* A read is safe to stop if it returns as soon as it has anything. */
static enum activity judge_input(pid_t tid, int pidfd, int their_fd, uint64_t flags)
{
    AUTO_FREE char *path = format_string("/proc/%d/fd/%d", tid, their_fd);
    struct statx status;

    /* A file system that the target serves must not get to hold us up. */
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0)
        return ACTIVITY_COMMITTED;
    if (S_ISFIFO(status.stx_mode) || !(status.stx_mode & S_IFMT)) /* an eventfd or its like */
        return ACTIVITY_RESTARTABLE;
    if (!S_ISSOCK(status.stx_mode) && !is_terminal(&status))
        return ACTIVITY_COMMITTED;

    AUTO_CLOSE int fd = syscall(SYS_pidfd_getfd, pidfd, their_fd, 0);
    return S_ISSOCK(status.stx_mode) ? judge_socket(fd, flags) : judge_terminal(fd);
}

static enum activity judge_futex(pid_t tid, const uint64_t *arguments)
{
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;

    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return ACTIVITY_TIMED;
    return arguments[3] ? keeps_deadline(tid) : ACTIVITY_RESTARTABLE;
}

/* The C library passes a copy of the timeout on its own stack, so nothing else sees it change. */
static enum activity counts_down(struct thread_state *state, uint64_t timeout)
{
    char personality[16];

    if (timeout && timeout - state->sp < NEAR_STACK_TOP &&
        read_entry(state->tid, "personality", personality, sizeof(personality)) &&
        !(strtoul(personality, NULL, 16) & STICKY_TIMEOUTS))
        state->timeout = timeout;
    return timed_if(timeout && !state->timeout);
}

static bool swaps_signal_mask(const struct system_call *call)
{
    return call->number == SYS_rt_sigsuspend || call->number == SYS_rt_sigtimedwait ||
           (call->number == SYS_ppoll && call->arguments[3]) ||
           (call->number == SYS_pselect6 && call->arguments[5]) ||
           ((call->number == SYS_epoll_pwait || call->number == SYS_epoll_pwait2) &&
            call->arguments[4]);
}

static enum activity judge_call(struct thread_state *state, int pidfd)
{
    struct system_call call = state->call;
    const uint64_t *arguments = call.arguments;

    state->swaps_signal_mask = swaps_signal_mask(&call);
    system_call_modernize(&call);
    switch (call.number) {
    case SYS_wait4:
    case SYS_waitid:
    case SYS_rt_sigsuspend:
    case SYS_semop:
    case SYS_restart_syscall:
        return ACTIVITY_RESTARTABLE;
    case SYS_nanosleep:
        state->remainder = arguments[1];
        return keeps_deadline(state->tid);
    case SYS_clock_nanosleep:
        if (arguments[1] & TIMER_ABSTIME)
            return ACTIVITY_RESTARTABLE;
        state->remainder = arguments[3];
        return keeps_deadline(state->tid);
    case SYS_futex:
        return judge_futex(state->tid, arguments);
    case SYS_ppoll:
        return state->call.number == SYS_ppoll ? counts_down(state, arguments[2])
                                               : keeps_deadline(state->tid);
    case SYS_pselect6:
        return state->call.number == SYS_pselect6 ? counts_down(state, arguments[4])
                                                  : timed_if(arguments[4]);
    case SYS_epoll_pwait:
        return timed_if((int)arguments[3] >= 0);
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return timed_if(arguments[3]);
    case SYS_rt_sigtimedwait:
        return timed_if(arguments[2]);
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return judge_input(state->tid, pidfd, (int)arguments[0], 0);
    case SYS_recvfrom:
        return judge_input(state->tid, pidfd, (int)arguments[0], arguments[3]);
    case SYS_recvmsg:
        return judge_input(state->tid, pidfd, (int)arguments[0], arguments[2]);
    default:
        return ACTIVITY_COMMITTED;
    }
}

/* Its letter as ps shows it; 'X' for a thread that has no code of the program's to run. */
static char read_letter(pid_t tid)
{
    char text[256], letter;
    unsigned flags;
    const char *name_end = read_entry(tid, "stat", text, sizeof(text)) ? strrchr(text, ')') : NULL;

    if (!name_end || sscanf(name_end, ") %c %*d %*d %*d %*d %*d %u", &letter, &flags) != 2 ||
        (flags & KERNEL_WORKER_FLAGS))
        return 'X';
    return letter;
}

/* False if it is running. */
static bool read_call(struct thread_state *state)
{
    uint64_t *arguments = state->call.arguments;
    char text[256];

    read_entry(state->tid, "syscall", text, sizeof(text));

    int fields = sscanf(text,
                        "%ld %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64
                        " %" SCNx64 " %" SCNx64,
                        &state->call.number, &arguments[0], &arguments[1], &arguments[2],
                        &arguments[3], &arguments[4], &arguments[5], &state->sp, &state->pc);
    if (fields == 3) /* in no call: just the stack pointer and the pc */
        state->pc = arguments[1];
    return fields >= 3;
}

struct thread_state thread_state_read(int pidfd, pid_t tid)
{
    struct thread_state state = {tid, .activity = ACTIVITY_RUNNING};
    char letter = read_letter(tid);

    if (letter == 'Z' || letter == 'X')
        state.activity = ACTIVITY_GONE;
    else if (letter == 'R' || !read_call(&state))
        state.activity = ACTIVITY_RUNNING;
    else if (letter == 'T' || letter == 't')
        state.activity = ACTIVITY_STOPPED;
    else
        state.activity = letter == 'S' ? judge_call(&state, pidfd) : ACTIVITY_COMMITTED;
    return state;
}

bool system_call_can_repeat(long number)
{
    static const long numbers[] = {
        SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop,  SYS_accept,       SYS_accept4,         SYS_read,
        SYS_readv,       SYS_recvfrom,     SYS_recvmsg,         SYS_recvmmsg,
        SYS_write,       SYS_writev,       SYS_sendto,          SYS_sendmsg,
        SYS_sendmmsg,    SYS_io_getevents, SYS_connect,         SYS_io_uring_enter,
    };
    struct system_call call = {.number = number};

    system_call_modernize(&call);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i] == call.number)
            return true;
    }
    return false;
}

void thread_list_children(pid_t pid, pid_t tid, pid_list *children)
{
    AUTO_FREE char *path = format_string("/proc/%d/task/%d/children", pid, tid);
    FILE *file = fopen(path, "re");

    if (!file)
        return;
    for (pid_t child; fscanf(file, "%d", &child) == 1;)
        vector_push(children, child);
    fclose(file);
}

static bool expects_ignored_signal(pid_t pid, pid_t tid)
{
    uint64_t noticed = status_number(tid, "SigCgt", 16) | status_number(tid, "SigBlk", 16);
    pid_list children = {0};

    if (!(noticed & UINT64_C(1) << (SIGCHLD - 1)))
        thread_list_children(pid, tid, &children);

    bool has_children = children.count;
    vector_deinit(&children);
    return has_children;
}

static bool minds_waking(const struct thread_state *state)
{
    if (state->activity == ACTIVITY_RESTARTABLE)
        return state->call.number != SYS_read && system_call_can_repeat(state->call.number);
    return state->activity == ACTIVITY_TIMED || state->activity == ACTIVITY_COMMITTED;
}

bool thread_is_unsafe_to_trace(pid_t pid, int pidfd, const struct thread_state *state)
{
    pid_list tids = {0};

    if (!expects_ignored_signal(pid, state->tid))
        return false;

    bool is_unsafe = state->activity == ACTIVITY_TIMED;
    process_list_threads(pid, &tids);
    for (size_t i = 0; i < tids.count && !is_unsafe; i++) {
        struct thread_state other = thread_state_read(pidfd, tids.items[i]);

        is_unsafe = other.tid != state->tid && minds_waking(&other);
    }
    vector_deinit(&tids);
    return is_unsafe;
}

/* System calls that take a while. The kernel restarts only some of them exactly after a stop. */
#pragma once

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>

#include "program.h"

enum {
    BULK = 1 << 20 /* more than a pipe or a socket holds */
};

struct channel {
    union {
        int ends[2];
        struct {
            int near, far;
        };
    };
    int file;
    aio_context_t context;
    struct sockaddr_un address;
    socklen_t address_size;
    pid_t pid, tid; /* of the thread that blocks */
    int milliseconds;
    char bytes[BULK];
};

#define TIMESPEC                                                                                   \
    (&(struct timespec){self->milliseconds / 1000, self->milliseconds % 1000 * 1000000})
#define TIMEVAL (&(struct timeval){self->milliseconds / 1000, self->milliseconds % 1000 * 1000})

/* Each step is one expression. An `open` is false if this kernel lacks the call. */
#define STEP(name, ...)                                                                            \
    static long name(struct channel *self)                                                         \
    {                                                                                              \
        return (__VA_ARGS__);                                                                      \
    }

static bool time_out(struct channel *self, int option)
{
    return setsockopt(self->near, SOL_SOCKET, option, TIMEVAL, sizeof(struct timeval)) == 0;
}

STEP(open_nothing, self != NULL)
STEP(open_epoll, (self->near = epoll_create1(0)) >= 0)
STEP(open_pipe, pipe(self->ends) == 0)
STEP(open_stream, socketpair(AF_UNIX, SOCK_STREAM, 0, self->ends) == 0)
STEP(open_datagrams, socketpair(AF_UNIX, SOCK_DGRAM, 0, self->ends) == 0)
STEP(open_timed_receiver, open_stream(self) && time_out(self, SO_RCVTIMEO))
STEP(open_low_water,
     open_stream(self) && !setsockopt(self->near, SOL_SOCKET, SO_RCVLOWAT, &(int){2}, sizeof(int)))
STEP(open_file_and_stream,
     open_stream(self) && !ftruncate(self->file = memfd_create("bulk", 0), BULK))
STEP(open_semaphore, (self->near = semget(IPC_PRIVATE, 1, 0600)) >= 0)
STEP(open_queue, (self->near = msgget(IPC_PRIVATE, 0600)) >= 0)
STEP(open_aio, syscall(SYS_io_setup, 1, &self->context) == 0)
STEP(open_ring, (self->near = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0})) >= 0)
STEP(open_zeros, (self->near = open("/dev/zero", O_RDONLY)) >= 0)

static long open_full_sender(struct channel *self)
{
    CHECK(open_stream(self));
    while (send(self->near, self->bytes, BULK, MSG_DONTWAIT) > 0)
        continue;
    return time_out(self, SO_SNDTIMEO);
}

/* The kernel chooses its name. */
static long open_listener(struct channel *self)
{
    struct sockaddr *address = (struct sockaddr *)&self->address;

    self->address.sun_family = AF_UNIX;
    self->address_size = sizeof(self->address);
    self->near = socket(AF_UNIX, SOCK_STREAM, 0);
    return !bind(self->near, address, sizeof(sa_family_t)) && !listen(self->near, 0) &&
           !getsockname(self->near, address, &self->address_size) && time_out(self, SO_RCVTIMEO);
}

STEP(in_connect, connect(self->near, (struct sockaddr *)&self->address, self->address_size))

static long open_full_backlog(struct channel *self)
{
    CHECK(open_listener(self));
    self->near = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(in_connect(self) == 0);
    self->near = socket(AF_UNIX, SOCK_STREAM, 0);
    return time_out(self, SO_SNDTIMEO);
}

static bool open_terminal(struct channel *self, int least_bytes, int tenths)
{
    struct termios settings = {.c_cflag = CS8 | CREAD,
                               .c_cc = {[VMIN] = least_bytes, [VTIME] = tenths}};

    return openpty(&self->far, &self->near, NULL, &settings, NULL) == 0;
}

STEP(open_timed_terminal, open_terminal(self, 0, (self->milliseconds + 99) / 100))
STEP(open_counting_terminal, open_terminal(self, 2, 0))

/* These end by their timeout. */
STEP(in_nanosleep, nanosleep(TIMESPEC, NULL))
STEP(in_poll, poll(NULL, 0, self->milliseconds))
STEP(in_ppoll, ppoll(NULL, 0, TIMESPEC, &(sigset_t){{-1UL}}))
STEP(in_select, select(0, NULL, NULL, NULL, TIMEVAL))
STEP(in_futex, syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, TIMESPEC))
STEP(in_epoll_wait, epoll_wait(self->near, &(struct epoll_event){0}, 1, self->milliseconds))
STEP(in_epoll_pwait,
     epoll_pwait(self->near, &(struct epoll_event){0}, 1, self->milliseconds, &(sigset_t){{-1UL}}))
STEP(in_sigtimedwait, sigtimedwait(&(sigset_t){{1UL << (SIGUSR1 - 1)}}, NULL, TIMESPEC))
STEP(in_semtimedop, semtimedop(self->near, &(struct sembuf){0, -1, 0}, 1, TIMESPEC))
STEP(in_read, read(self->near, self->bytes, 2))
STEP(in_recv, recv(self->near, self->bytes, 2, 0))
STEP(in_send, send(self->near, self->bytes, BULK, 0))
STEP(in_accept, accept(self->near, NULL, NULL))
STEP(in_io_getevents, syscall(SYS_io_getevents, self->context, 1, 1, self->bytes, TIMESPEC))
STEP(in_io_uring_enter,
     syscall(SYS_io_uring_enter, self->near, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
             &(struct io_uring_getevents_arg){.ts = (uintptr_t)TIMESPEC},
             sizeof(struct io_uring_getevents_arg)))

/* Another process ends these. Most have done a part of their work by the time that they sleep. */
STEP(give_byte, write(self->far, "x", 1) == 1)
STEP(in_pipe_write, write(self->far, self->bytes, BULK))
STEP(in_writev, writev(self->near, (struct iovec[]){{self->bytes, 1}, {self->bytes, BULK - 1}}, 2))
STEP(in_sendfile, sendfile(self->near, self->file, &(off_t){0}, BULK))
STEP(in_recv_all, give_byte(self) ? recv(self->near, self->bytes, 2, MSG_WAITALL) : 0)
STEP(in_half_done_read, give_byte(self) ? in_read(self) : 0)
STEP(in_recvmmsg, give_byte(self) ? recvmmsg(self->near, (struct mmsghdr[2]){0}, 2, 0, NULL) : 0)
STEP(in_semop, semop(self->near, &(struct sembuf){0, -1, 0}, 1))
STEP(raise_semaphore, semop(self->near, &(struct sembuf){0, 1, 0}, 1) == 0)
STEP(in_msgrcv, msgrcv(self->near, self->bytes, 0, 0, 0))
STEP(give_message, msgsnd(self->near, &(long){1}, 0, 0) == 0)
STEP(in_sigsuspend, self ? sigsuspend(&(sigset_t){{0}}) : 0)
STEP(give_signal, tgkill(self->pid, self->tid, SIGUSR2) == 0)

static bool drain(struct channel *self, int fd)
{
    long left = BULK, got;

    while (left && (got = read(fd, self->bytes, left)) > 0)
        left -= got;
    return !left;
}

STEP(drain_pipe, drain(self, self->near))
STEP(drain_stream, drain(self, self->far))

/* These never sleep, but look for a signal after each page. */
STEP(in_getrandom, getrandom(self->bytes, BULK, 0))
STEP(in_bulk_read, read(self->near, self->bytes, BULK))

static const struct blocking_call {
    const char *name;
    long (*open)(struct channel *self);
    long (*block)(struct channel *self);
    long (*release)(struct channel *self);
    bool is_busy;
} blocking_calls[] = {
    {"nanosleep", open_nothing, in_nanosleep},
    {"poll", open_nothing, in_poll},
    {"ppoll", open_nothing, in_ppoll},
    {"select", open_nothing, in_select},
    {"futex", open_nothing, in_futex},
    {"epoll_wait", open_epoll, in_epoll_wait},
    {"epoll_pwait", open_epoll, in_epoll_pwait},
    {"sigtimedwait", open_nothing, in_sigtimedwait},
    {"semtimedop", open_semaphore, in_semtimedop},
    {"timed_recv", open_timed_receiver, in_recv},
    {"timed_socket_read", open_timed_receiver, in_read},
    {"timed_terminal_read", open_timed_terminal, in_read},
    {"timed_send", open_full_sender, in_send},
    {"timed_accept", open_listener, in_accept},
    {"timed_connect", open_full_backlog, in_connect},
    {"io_getevents", open_aio, in_io_getevents},
    {"io_uring_enter", open_ring, in_io_uring_enter},
    {"pipe_read", open_pipe, in_read, give_byte},
    {"pipe_write", open_pipe, in_pipe_write, drain_pipe},
    {"send", open_stream, in_send, drain_stream},
    {"writev", open_stream, in_writev, drain_stream},
    {"sendfile", open_file_and_stream, in_sendfile, drain_stream},
    {"recv_all", open_stream, in_recv_all, give_byte},
    {"recvmmsg", open_datagrams, in_recvmmsg, give_byte},
    {"low_water_read", open_low_water, in_half_done_read, give_byte},
    {"terminal_read", open_counting_terminal, in_half_done_read, give_byte},
    {"semop", open_semaphore, in_semop, raise_semaphore},
    {"msgrcv", open_queue, in_msgrcv, give_message},
    {"sigsuspend", open_nothing, in_sigsuspend, give_signal},
    {"getrandom", open_nothing, in_getrandom, .is_busy = true},
    {"zero_read", open_zeros, in_bulk_read, .is_busy = true},
};

#include "daemon/output/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "lib/base/clock.h"
#include "lib/base/vector.h"

#define MAX_HELD (256 * MIB)

enum {
    READ_SIZE = 64 << 10,
    PIPE_SIZE = 1 << 20, /* the most that Linux allows any user by default */
};

struct relay {
    const char *name;
    int input, intake; /* the two ends of a socket pair */
    pthread_t thread;

    /* The thread's. */
    int fd;
    VECTOR(char) held;
    size_t sent;
    bool input_ended;

    _Atomic uint64_t stalled_since;
    _Atomic enum relay_state state;
    struct error failure; /* set before `state` */
};

static bool take_input(struct relay *relay)
{
    if (!relay->held.count)
        relay->stalled_since = monotonic_now();
    vector_reserve(&relay->held, relay->held.count + READ_SIZE);

    ssize_t size = read(relay->intake, relay->held.items + relay->held.count, READ_SIZE);
    if (size < 0)
        return fail(&relay->failure, "cannot write %s: %m", relay->name);
    relay->held.count += size;
    relay->input_ended = !size;
    return relay->held.count - relay->sent <= MAX_HELD ||
           fail(&relay->failure, "cannot write %s: its reader is %s behind", relay->name,
                format_size(MAX_HELD).text);
}

/* After POLLOUT, a write of PIPE_BUF bytes does not block. O_NONBLOCK would affect other users. */
static bool give_output(struct relay *relay)
{
    ssize_t size = write(relay->fd, relay->held.items + relay->sent,
                         MIN(relay->held.count - relay->sent, PIPE_BUF));

    if (size < 0)
        return errno == EAGAIN || fail(&relay->failure, "cannot write %s: %m", relay->name);
    relay->stalled_since = monotonic_now();
    relay->sent += size;
    if (relay->sent >= relay->held.count / 2) {
        vector_remove(&relay->held, 0, relay->sent);
        relay->sent = 0;
    }
    return true;
}

static bool copy_all(struct relay *relay)
{
    while (!relay->input_ended || relay->held.count) {
        struct pollfd watched[] = {{relay->intake, relay->input_ended ? 0 : POLLIN, 0},
                                   {relay->held.count ? relay->fd : -1, POLLOUT, 0}};

        poll(watched, COUNT_OF(watched), -1);
        if (watched[0].revents & POLLHUP)
            return false; /* by relay_destroy */
        if ((watched[0].revents && !take_input(relay)) ||
            (watched[1].revents && !give_output(relay)))
            return false;
    }
    return true;
}

static void *run(void *argument)
{
    struct relay *relay = argument;

    pthread_setname_np(pthread_self(), "kiri-relay");
    relay->state = copy_all(relay) ? RELAY_DONE : RELAY_FAILED;
    shutdown(relay->intake, SHUT_RDWR);
    close(relay->fd);
    return NULL;
}

struct relay *relay_start(int fd, const char *name, struct error *error)
{
    struct relay *relay = allocate(1, sizeof(*relay));
    int ends[2] = {-1, -1};

    /* What fits in the pipe reaches a late reader even after the daemon has left. */
    fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        *relay = (struct relay){name, ends[0], ends[1], .fd = fd, .stalled_since = monotonic_now()};
        errno = pthread_create(&relay->thread, NULL, run, relay);
        if (!errno)
            return relay;
    }
    error_set(error, "cannot write %s: %m", name);
    close_variable(&ends[0]);
    close_variable(&ends[1]);
    close(fd);
    free(relay);
    return NULL;
}

int relay_input(const struct relay *relay)
{
    return relay->input;
}

void relay_end_input(struct relay *relay)
{
    shutdown(relay->input, SHUT_WR);
}

enum relay_state relay_check(const struct relay *relay, uint64_t *stalled_since,
                             struct error *error)
{
    enum relay_state state = relay->state;

    *stalled_since = relay->stalled_since;
    if (state == RELAY_FAILED)
        *error = relay->failure;
    return state;
}

void relay_destroy(struct relay *relay)
{
    shutdown(relay->input, SHUT_RDWR);
    pthread_join(relay->thread, NULL);
    close(relay->input);
    close(relay->intake);
    vector_deinit(&relay->held);
    free(relay);
}

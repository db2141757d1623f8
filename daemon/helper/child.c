#include "daemon/helper/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/core/task.h"
#include "lib/base/clock.h"

#define PROGRAM "kiri-helper"
#define TICK (10 * MILLISECOND)
#define LARGEST_INPUT (1024 * MIB)

/* Where the child has its program. What it is to get waits above that, out of the way. */
#define PROGRAM_FD 4
#define PROGRAM_FD_PATH "/proc/self/fd/4"
#define FIRST_SPARE_FD 5

#define TIME_TO_DIE (50 * MILLISECOND)

/* CPU time is what counts, so that a busy machine costs no names. */
static const struct patience {
    uint64_t stall, cpu, cpu_for_each_byte;
} usual = {2 * SECOND, 5 * SECOND, 200}, hurried = {150 * MILLISECOND, 250 * MILLISECOND, 50};

bool child_is_in_a_hurry(struct child *child)
{
    sigset_t pending;

    /* The thread that takes signals may be the one that is waiting. */
    if (!child->hurries && sigpending(&pending) == 0 &&
        (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
         sigismember(&pending, SIGQUIT) || sigismember(&pending, SIGHUP)))
        child->hurries = true;
    return child->hurries;
}

static uint64_t cpu_time(const struct child *child)
{
    struct timespec used = {0};
    clockid_t clock;

    if (clock_getcpuclockid(child->pid, &clock) == 0)
        clock_gettime(clock, &used);
    return nanoseconds_of(used);
}

static bool wants_a_cpu(const struct child *child)
{
    AUTO_FREE char *path = format_string("/proc/%d/stat", child->pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[64] = "";

    return read(fd, text, sizeof(text) - 1) > 0 && strstr(text, ") R ");
}

static const struct patience *patience_with(struct child *child)
{
    return child_is_in_a_hurry(child) ? &hurried : &usual;
}

bool child_is_within_allowance(struct child *child)
{
    const struct patience *patience = patience_with(child);
    uint64_t allowance =
        patience->cpu + patience->cpu_for_each_byte * MIN(child->input_size, LARGEST_INPUT);

    if (cpu_time(child) > child->cpu_at_start + allowance)
        child->fate = CHILD_OVERRAN;
    return child->fate != CHILD_OVERRAN;
}

/* Ticks are counted, since the clock also runs while the daemon itself is stopped. */
static bool deserves_another_tick(struct child *child)
{
    uint64_t used = cpu_time(child);

    child->stalled_for =
        used != child->cpu_last_seen || wants_a_cpu(child) ? 0 : child->stalled_for + TICK;
    child->cpu_last_seen = used;
    if (child->stalled_for < patience_with(child)->stall)
        return child_is_within_allowance(child);
    child->fate = CHILD_STALLED;
    return false;
}

static bool wait_for(struct channel *channel, short events)
{
    struct child *child = CONTAINER_OF(channel, struct child, channel);

    do {
        if (child->chore)
            child->chore->run(child->chore);
        if (poll(&(struct pollfd){channel->fd, events, 0}, 1, TICK / MILLISECOND) > 0)
            return true;
    } while (deserves_another_tick(child));
    return false;
}

static int moved_up(int fd)
{
    AUTO_CLOSE int low = fd;

    return low < 0 ? -1 : fcntl(low, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
}

void child_init(struct child *child, const char *role)
{
    AUTO_FREE char *path = sibling_program(PROGRAM);

    *child = (struct child){
        {-1, wait_for}, role, .program_fd = moved_up(open(path, O_PATH | O_CLOEXEC))};
}

void child_deinit(struct child *child)
{
    child_end(child);
    close_variable(&child->program_fd);
}

/* The rest of the environment may hold secrets. */
static bool is_passed_on(const struct child *child, const char *variable)
{
    static const char *const for_all[] = {"LD_LIBRARY_PATH=", "ASAN_OPTIONS="};
    static const char *const for_downloads[] = {
        "DEBUGINFOD_", "HOME=",        "XDG_CACHE_HOME=", "SSL_CERT_",
        "http_proxy=", "https_proxy=", "all_proxy=",      "no_proxy=",
    };
    bool downloads = strcmp(child->role, "download") == 0, passed = false;

    for (size_t i = 0; i < COUNT_OF(for_all); i++)
        passed |= strncmp(variable, for_all[i], strlen(for_all[i])) == 0;
    for (size_t i = 0; downloads && i < COUNT_OF(for_downloads); i++)
        passed |= strncasecmp(variable, for_downloads[i], strlen(for_downloads[i])) == 0;
    return passed;
}

/* Returns an errno. In a session of its own, it and the terminal cannot reach each other. */
static int spawn(struct child *child, int socket)
{
    VECTOR(char *) environment = {0};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    for (char **variable = environ; *variable; variable++) {
        if (is_passed_on(child, *variable))
            vector_push(&environment, *variable);
    }
    vector_push(&environment, NULL);
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < HELPER_SOCKET; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, socket, HELPER_SOCKET);
    posix_spawn_file_actions_adddup2(&actions, child->program_fd, PROGRAM_FD);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    int result = posix_spawn(&child->pid, PROGRAM_FD_PATH, &actions, &attributes,
                             (char *[]){PROGRAM, (char *)child->role, NULL}, environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    vector_deinit(&environment);
    return result;
}

static bool launch(struct child *child, struct error *error)
{
    AUTO_FREE char *path = sibling_program(PROGRAM);
    int ends[2];

    if (child->program_fd < 0)
        return fail(error, "cannot find %s; it is built and installed beside this program", path);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot start %s: %m", path);
    child->channel.fd = ends[0];

    AUTO_CLOSE int theirs = moved_up(ends[1]);
    errno = theirs < 0 ? errno : spawn(child, theirs);
    return !errno || fail(error, "cannot start %s: %m", path);
}

bool child_start(struct child *child, struct error *error)
{
    AUTO_BYTES reason = {0};

    child->fate = CHILD_CRASHED;
    if (!launch(child, error))
        return false;
    child_begin_task(child, 0);
    if (channel_receive(&child->channel, &reason, NULL) != CHANNEL_READY)
        return fail(error, PROGRAM " did not start; run it with --version to see why");

    struct cursor text = bytes_cursor(&reason);
    return !reason.count || fail(error, PROGRAM ": %s", cursor_string(&text));
}

void child_begin_task(struct child *child, uint64_t input_size)
{
    child->input_size = input_size;
    child->cpu_at_start = child->cpu_last_seen = cpu_time(child);
    child->stalled_for = 0;
    child->fate = CHILD_CRASHED;
}

/* One that is stuck in a read cannot die yet. */
static bool reap(pid_t pid, int *status)
{
    for (int i = 0; i < 100; i++) {
        if (waitpid(pid, status, WNOHANG) != 0)
            return true;
        usleep(TIME_TO_DIE / 100 / 1000);
    }
    return false;
}

enum child_fate child_end(struct child *child)
{
    struct pollfd socket = {child->channel.fd, POLLRDHUP, 0};
    bool was_gone = child->pid && poll(&socket, 1, 0) > 0;
    int status = 0;

    if (child->unreaped && waitpid(child->unreaped, NULL, WNOHANG) != 0)
        child->unreaped = 0;
    if (child->pid)
        kill(child->pid, SIGKILL);
    close_variable(&child->channel.fd);

    bool is_reaped = !child->pid || reap(child->pid, &status);
    if (!is_reaped)
        child->unreaped = child->pid;
    child->pid = 0;
    child->channel.fd = -1;
    if (was_gone && (!is_reaped || (WIFSIGNALED(status) &&
                                    (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM))))
        return CHILD_KILLED;
    return child->fate;
}

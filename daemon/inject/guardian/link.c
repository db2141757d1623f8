#include "daemon/inject/guardian/link.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/core/task.h"
#include "lib/base/clock.h"

enum {
    FIRST_FREE_FD = 6,
    SENDING_PATIENCE_MICROSECONDS = 100000,
    ENDING_PATIENCE_MILLISECONDS = 500,
    READ_NEWS_KEPT = 1 << 20,
};

static int spawn(pid_t *pid, char *const words[], int socket, int news, int bell)
{
    AUTO_CLOSE int high_socket = fcntl(socket, F_DUPFD_CLOEXEC, FIRST_FREE_FD);
    AUTO_CLOSE int high_news = fcntl(news, F_DUPFD_CLOEXEC, FIRST_FREE_FD);
    AUTO_CLOSE int high_bell = fcntl(bell, F_DUPFD_CLOEXEC, FIRST_FREE_FD);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;

    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, high_socket, GUARDIAN_SOCKET);
    posix_spawn_file_actions_adddup2(&actions, high_news, GUARDIAN_NEWS);
    if (bell >= 0)
        posix_spawn_file_actions_adddup2(&actions, high_bell, GUARDIAN_BELL);
    posix_spawn_file_actions_addclosefrom_np(&actions, GUARDIAN_BELL + (bell >= 0));
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

    /* In the portable tarball a loader runs us, and the process's file is that loader. */
    AUTO_FREE char *own =
        getauxval(AT_BASE) ? copy_string("/proc/self/exe") : sibling_program("kiri-sampled");
    int cause = posix_spawn(pid, own, &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

bool guardian_start(struct guardian_link *link, const struct guardian_task *task,
                    struct error *error)
{
    struct timeval patience = {.tv_usec = SENDING_PATIENCE_MICROSECONDS};
    AUTO_CLOSE int news = memfd_create(GUARDIAN_NAME, MFD_CLOEXEC);
    AUTO_FREE char *counting = format_string("%d", task->counting);
    AUTO_FREE char *period = format_string("%" PRIu64, task->period);
    AUTO_FREE char *table_count = format_string("%zu", task->tables->count);
    word_list words = {0};
    int ends[2];
    pid_t pid;

    if (news < 0 || fcntl(news, F_SETFL, O_APPEND) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot start " GUARDIAN_NAME ": %m");

    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    setsockopt(ours, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    vector_push(&words, GUARDIAN_NAME);
    vector_push(&words, counting);
    vector_push(&words, period);
    vector_push(&words, table_count);
    vector_append(&words, task->tables->items, task->tables->count);
    vector_append(&words, task->globs->items, task->globs->count);
    vector_push(&words, NULL);

    int cause = spawn(&pid, (char *const *)words.items, theirs, news, task->bell);
    vector_deinit(&words);
    errno = cause;
    if (cause)
        return fail(error, "cannot start " GUARDIAN_NAME ": %m");
    *link = (struct guardian_link){pid, take_fd(&ours), .news = take_fd(&news)};
    return true;
}

void guardian_let_go(struct guardian_link *link, bool lingers)
{
    if (!link->pid)
        return;

    AUTO_CLOSE int pidfd = syscall(SYS_pidfd_open, link->pid, 0);
    close(link->socket);
    close(link->news);
    poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, lingers ? 0 : ENDING_PATIENCE_MILLISECONDS);
    waitpid(link->pid, NULL, WNOHANG);
    vector_deinit(&link->bytes);
    link->pid = 0;
}

void guardian_order(struct guardian_link *link, struct order order)
{
    link->is_gone |= send(link->socket, &order, sizeof(order), MSG_NOSIGNAL) < 0 &&
                     errno != EAGAIN && errno != EINTR;
}

bool guardian_next_news(struct guardian_link *link, enum news_kind *kind, struct cursor *body)
{
    struct news_header header;
    off_t start = link->read + (off_t)sizeof(header);

    if (!link->pid || pread(link->news, &header, sizeof(header), link->read) != sizeof(header))
        return false;
    vector_resize(&link->bytes, header.size);
    if (pread(link->news, link->bytes.items, header.size, start) != header.size)
        return false;
    if ((start + header.size) / READ_NEWS_KEPT != link->read / READ_NEWS_KEPT)
        fallocate(link->news, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, start + header.size);
    link->read = start + header.size;
    *kind = header.kind;
    *body = cursor_over(link->bytes.items, header.size);
    return true;
}

void guardian_await(struct guardian_link *link, uint64_t timeout)
{
    struct timespec length = timespec_of(timeout);
    ssize_t size;
    char byte;

    ppoll(&(struct pollfd){link->socket, POLLIN, 0}, 1, &length, NULL);
    while ((size = recv(link->socket, &byte, 1, MSG_DONTWAIT)) > 0)
        continue;
    link->is_gone |= size == 0 || errno != EAGAIN;
}

int guardian_open(const struct guardian_link *link, int fd, int flags)
{
    AUTO_FREE char *path = format_string("/proc/%d/fd/%d", link->pid, fd);

    return open(path, flags | O_CLOEXEC);
}

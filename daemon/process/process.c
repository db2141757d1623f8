#include "daemon/process/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "lib/base/units.h"

bool list_pids(const char *folder, pid_list *pids)
{
    DIR *listing = opendir(folder);
    uint64_t pid;

    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (parse_count(entry->d_name, INT32_MAX, &pid))
            vector_push(pids, (pid_t)pid);
    }
    closedir(listing);
    return true;
}

bool process_list_threads(pid_t pid, pid_list *tids)
{
    AUTO_FREE char *folder = format_string("/proc/%d/task", pid);

    return list_pids(folder, tids);
}

static bool has_memory(pid_t tid)
{
    char link[40], target[1];

    snprintf(link, sizeof(link), "/proc/%d/exe", tid);
    return readlink(link, target, sizeof(target)) >= 0 || errno != ENOENT;
}

/* A main thread that has left stays as a zombie, with no memory and no root. */
static pid_t live_thread(pid_t pid)
{
    if (has_memory(pid))
        return pid;

    pid_list tids = {0};
    pid_t live = pid;

    process_list_threads(pid, &tids);
    for (size_t i = 0; i < tids.count && live == pid; i++) {
        if (has_memory(tids.items[i]))
            live = tids.items[i];
    }
    vector_deinit(&tids);
    return live;
}

int process_open(pid_t pid, const char *entry, int flags)
{
    AUTO_FREE char *path = format_string("/proc/%d/%s", live_thread(pid), entry);

    return open(path, flags | O_CLOEXEC);
}

bool process_runs(pid_t pid, const struct object *object)
{
    AUTO_CLOSE int fd = process_open(pid, "exe", O_PATH);
    struct stat executable, file;

    return fstat(fd, &executable) == 0 && fstat(object->file.fd, &file) == 0 &&
           executable.st_dev == file.st_dev && executable.st_ino == file.st_ino;
}

size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size}, remote = {(void *)address, size};
    ssize_t got = process_vm_readv(pid, &local, 1, &remote, 1, 0);

    if (got < 0 && errno == ESRCH)
        got = process_vm_readv(live_thread(pid), &local, 1, &remote, 1, 0);
    return got < 0 ? 0 : got;
}

char *process_status(pid_t pid, const char *field)
{
    AUTO_FREE char *path = format_string("/proc/%d/status", pid);
    AUTO_FREE char *line = NULL;
    FILE *file = fopen(path, "re");
    size_t capacity = 0, length = strlen(field);
    char *value = NULL;

    while (file && !value && getline(&line, &capacity, file) > 0) {
        if (strncmp(line, field, length) == 0 && line[length] == ':') {
            line[strcspn(line, "\n")] = '\0';
            value = copy_string(line + length + 1 + strspn(line + length + 1, " \t"));
        }
    }
    if (file)
        fclose(file);
    return value;
}

#include "daemon/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

enum {
    MAX_SYMLINKS = 40
};

/* Replaces the first component of `*rest`, which is the symlink `link_fd`, by what it points at. */
static bool expand_symlink(int link_fd, char **rest, const char *after)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(link_fd, "", target, sizeof(target));

    if (length < 0)
        return false;

    char *expanded = format_string("%.*s/%s", (int)length, target, after);
    free(*rest);
    *rest = expanded;
    return true;
}

int open_trusted_folder(const char *path, const struct invoker *invoker, struct error *error)
{
    AUTO_CLOSE int folder = open(".", O_PATH | O_CLOEXEC);
    AUTO_FREE char *rest = copy_string(path);
    const char *next = rest;

    for (int symlinks = 0; *next;) {
        size_t length = *next == '/' ? 1 : strcspn(next, "/");
        AUTO_FREE char *component = format_string("%.*s", (int)length, next);
        AUTO_CLOSE int found = openat(folder, component, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;

        next += length + strspn(next + length, "/");
        if (found < 0 || fstat(found, &status) != 0)
            goto failed;
        if (S_ISDIR(status.st_mode)) {
            close_variable(&folder);
            folder = take_fd(&found);
            continue;
        }
        errno = S_ISLNK(status.st_mode) ? ELOOP : ENOTDIR;
        if (!S_ISLNK(status.st_mode) || ++symlinks > MAX_SYMLINKS)
            goto failed;
        if (!invoker_trusts(invoker, status.st_uid)) {
            error_set(
                error,
                "cannot write in %s: %s is a symlink made by user %u; choose another --output",
                path, component, status.st_uid);
            return -1;
        }
        if (!expand_symlink(found, &rest, next))
            goto failed;
        next = rest;
    }
    return take_fd(&folder);

failed:
    error_set(error, "cannot write in %s: %m; choose another --output", path);
    return -1;
}

int create_private_file(int folder_fd, const char *name, const char *path,
                        const struct invoker *invoker, struct error *error)
{
    AUTO_CLOSE int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0) {
        error_set(error, "cannot create %s: %m; choose another --output", path);
        return -1;
    }
    if (!invoker_give(invoker, fd, path, error)) {
        unlinkat(folder_fd, name, 0);
        return -1;
    }
    return take_fd(&fd);
}

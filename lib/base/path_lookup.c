#include "lib/base/path_lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "lib/base/vector.h"

enum {
    MAX_SYMLINKS = 40,
    MAX_STEPS = 1024,
};

struct lookup {
    int root_fd;
    VECTOR(int) entered; /* ".." goes back along these, wherever a folder has been moved to */
    char *path;
    const char *next; /* within `path` */
    int symlinks;
};

static int current_place(const struct lookup *lookup)
{
    return lookup->entered.count ? lookup->entered.items[lookup->entered.count - 1]
                                 : lookup->root_fd;
}

static void go_back(struct lookup *lookup, size_t steps)
{
    for (; steps && lookup->entered.count; steps--)
        close_variable(&lookup->entered.items[--lookup->entered.count]);
}

static void lookup_deinit(struct lookup *lookup)
{
    go_back(lookup, SIZE_MAX);
    vector_deinit(&lookup->entered);
    free(lookup->path);
}

/* The kernel's rule of fs.protected_symlinks: anyone could have planted a link in /tmp. */
static bool may_follow(int folder_fd, const struct stat *link)
{
    const mode_t shared = S_ISVTX | S_IWOTH;
    struct stat folder;

    errno = EACCES;
    return fstat(folder_fd, &folder) == 0 &&
           ((folder.st_mode & shared) != shared || link->st_uid == folder.st_uid ||
            link->st_uid == geteuid());
}

/* Only its text counts, so the links of /proc lead nowhere special. */
static bool follow_symlink(struct lookup *lookup, int link_fd)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(link_fd, "", target, sizeof(target));

    if (length <= 0)
        return false;
    if (*target == '/')
        go_back(lookup, SIZE_MAX);

    char *path = format_string("%.*s%s", (int)length, target, lookup->next);
    free(lookup->path);
    lookup->next = lookup->path = path;
    errno = ELOOP;
    return ++lookup->symlinks <= MAX_SYMLINKS;
}

static bool enter(struct lookup *lookup, const char *name)
{
    const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, folder_fd = current_place(lookup);
    struct stat status;

    /* O_DIRECTORY sets off an automount. */
    AUTO_CLOSE int found = openat(folder_fd, name, flags | (*lookup->next ? O_DIRECTORY : 0));
    if (found < 0 && errno == ENOTDIR)
        found = openat(folder_fd, name, flags);
    if (found < 0 || fstat(found, &status) != 0)
        return false;
    if (S_ISLNK(status.st_mode))
        return may_follow(folder_fd, &status) && follow_symlink(lookup, found);
    vector_push(&lookup->entered, take_fd(&found));
    errno = ENOTDIR;
    return !*lookup->next || S_ISDIR(status.st_mode);
}

int path_lookup_in_root(int root_fd, const char *path)
{
    CLEANUP(lookup_deinit) struct lookup lookup = {root_fd, .path = copy_string(path)};

    lookup.next = lookup.path;
    for (int step = 0; step < MAX_STEPS; step++) {
        lookup.next += strspn(lookup.next, "/");
        if (!*lookup.next)
            return fcntl(current_place(&lookup), F_DUPFD_CLOEXEC, 0);

        AUTO_FREE char *name = format_string("%.*s", (int)strcspn(lookup.next, "/"), lookup.next);
        lookup.next += strlen(name);
        if (strcmp(name, "..") == 0)
            go_back(&lookup, 1);
        else if (strcmp(name, ".") != 0 && !enter(&lookup, name))
            return -1;
    }
    errno = ELOOP;
    return -1;
}

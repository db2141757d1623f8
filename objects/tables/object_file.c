#include "objects/tables/object_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "lib/base/memory.h"
#include "lib/base/path_lookup.h"

bool object_file_is_intact(const struct object_file *file)
{
    struct stat status;

    return fstat(file->fd, &status) == 0 && status.st_size == file->size &&
           status.st_mtim.tv_sec == file->modified.tv_sec &&
           status.st_mtim.tv_nsec == file->modified.tv_nsec;
}

/* These hold "regular" files whose reading blocks, or has effects. */
static bool is_kernel_interface(const struct statfs *filesystem)
{
    return filesystem->f_type == PROC_SUPER_MAGIC || filesystem->f_type == SYSFS_MAGIC ||
           filesystem->f_type == DEBUGFS_MAGIC || filesystem->f_type == TRACEFS_MAGIC;
}

int reopen_regular_file(int path_fd)
{
    struct stat status;
    struct statfs filesystem;
    char link[40];

    if (fstat(path_fd, &status) != 0 || fstatfs(path_fd, &filesystem) != 0)
        return -1;
    if (!S_ISREG(status.st_mode) || is_kernel_interface(&filesystem)) {
        errno = EINVAL;
        return -1;
    }
    snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
    /* Without O_NONBLOCK, a lease on the file would hold the daemon up. */
    return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int open_in_root(int root_fd, const char *path)
{
    AUTO_CLOSE int found = path_lookup_in_root(root_fd, path);

    return found < 0 ? -1 : reopen_regular_file(found);
}

int object_file_find(const struct object_file *object, enum file_place place, const char *name)
{
    if (object->find)
        return object->find(place, name);
    if (place == PLACE_THEIR_ROOT)
        return open_in_root(object->root_fd, name);
    if (place != PLACE_OUR_ROOT || strncmp(name, DEBUG_FOLDER "/", strlen(DEBUG_FOLDER "/")) != 0 ||
        strstr(name, "/../"))
        return -1;

    AUTO_CLOSE int own_root = open("/", O_PATH | O_CLOEXEC);
    return open_in_root(own_root, name);
}

bool is_elf_file(int fd)
{
    char magic[SELFMAG];

    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

bool is_build_id(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");

    return !text[length] && length >= 4 && length <= 128 && length % 2 == 0;
}

#include "lib/base/result_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/memory.h"

enum {
    NEW_FILE_MODE = 0666
};

/* An unnamed file leaves nothing behind even after a kill, but not every file system has them. */
static int open_temporary(struct result_file *output, mode_t mode)
{
    AUTO_FREE char *copy = copy_string(output->destination);
    const char *folder = dirname(copy);
    int fd = access("/proc/self/fd", F_OK) == 0
                 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
                 : -1;

    output->temporary = format_string("%s/.kiri-%08x", folder, arc4random());
    if (fd < 0) {
        fd = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        output->temporary_exists = fd >= 0;
    }
    return fd;
}

static int open_destination(struct result_file *output, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0) {
        output->destination = copy_string(path);
        return open_temporary(output, NEW_FILE_MODE);
    }
    /* A device, a pipe or a name for an open descriptor cannot be replaced. */
    if (!S_ISREG(status.st_mode) || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
        strncmp(path, "/dev/std", strlen("/dev/std")) == 0)
        return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    output->destination = realpath(path, NULL);
    if (!output->destination || access(path, W_OK) != 0)
        return -1;
    return open_temporary(output, status.st_mode & ACCESSPERMS);
}

bool result_file_open(struct result_file *output, const char *path, struct error *error)
{
    *output = (struct result_file){.file = stdout, .name = "standard output"};
    if (!path || strcmp(path, "-") == 0)
        return true;

    int fd = open_destination(output, path);
    output->name = path;
    output->file = fd < 0 ? NULL : fdopen(fd, "w");
    return output->file || fail(error, "cannot write %s: %m", path);
}

static bool replace_destination(struct result_file *output)
{
    AUTO_FREE char *unnamed = format_string("/proc/self/fd/%d", fileno(output->file));

    if (!output->temporary_exists &&
        linkat(AT_FDCWD, unnamed, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) != 0)
        return false;
    output->temporary_exists = true;

    FILE *file = output->file;
    output->file = NULL;
    if (fclose(file) != 0 || rename(output->temporary, output->destination) != 0)
        return false;
    output->temporary_exists = false;
    return true;
}

bool result_file_commit(struct result_file *output, struct error *error)
{
    if (fflush(output->file) != 0 || ferror(output->file) ||
        (output->destination && !replace_destination(output)))
        return fail(error, "cannot write %s: %m", output->name);
    return true;
}

void result_file_close(struct result_file *output)
{
    if (output->file && output->file != stdout)
        fclose(output->file);
    if (output->temporary_exists)
        unlink(output->temporary);
    free(output->destination);
    free(output->temporary);
}

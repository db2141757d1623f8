/* One trace: a new file, a pipe or a device such as /dev/null. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "daemon/output/output.h"

struct file_output {
    struct output output;
    const struct invoker *invoker;
    int folder_fd;
    const char *file_name;
    int fd; /* open from the start if the output is a stream */
};

static int begin_stream(struct file_output *self, struct error *error)
{
    struct stat status;

    if (fstat(self->fd, &status) != 0 || S_ISREG(status.st_mode))
        return self->fd;
    self->output.relay = relay_start(take_fd(&self->fd), self->output.name, error);
    return self->output.relay ? relay_input(self->output.relay) : -1;
}

static int begin(struct output *output, const struct trace_header *header, struct error *error)
{
    struct file_output *self = CONTAINER_OF(output, struct file_output, output);

    (void)header;
    if (self->fd >= 0)
        return begin_stream(self, error);

    AUTO_FREE char *old_name = format_string("%s.old", self->file_name);
    if (renameat(self->folder_fd, self->file_name, self->folder_fd, old_name) != 0 &&
        errno != ENOENT) {
        error_set(error, "cannot keep the earlier %s as %s: %m; choose another --output",
                  output->name, old_name);
        return -1;
    }
    self->fd =
        create_private_file(self->folder_fd, self->file_name, output->name, self->invoker, error);
    return self->fd;
}

static bool end(struct output *output, struct error *error)
{
    struct file_output *self = CONTAINER_OF(output, struct file_output, output);

    if (output->relay) {
        relay_end_input(output->relay);
        return true;
    }
    return close(take_fd(&self->fd)) == 0 || fail(error, "cannot write %s: %m", output->name);
}

static void close_output(struct output *output)
{
    struct file_output *self = CONTAINER_OF(output, struct file_output, output);

    if (output->relay)
        relay_destroy(output->relay);
    close_variable(&self->fd);
    close_variable(&self->folder_fd);
    free(self);
}

static const struct output_operations operations = {begin, end, close_output};

static bool open_standard_output(struct file_output *self, struct error *error)
{
    self->output.name = "standard output";
    if (isatty(STDOUT_FILENO))
        return fail(error, "cannot write a trace to a terminal; redirect standard output");
    self->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    /* A launched command must not print into the trace. */
    return (self->fd >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) ||
           fail(error, "cannot write to standard output: %m");
}

static bool open_stream(struct file_output *self, int path_fd, struct error *error)
{
    AUTO_FREE char *link = format_string("/proc/self/fd/%d", path_fd);

    self->fd = open(link, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return self->fd >= 0 || fail(error, "cannot open %s: %m", self->output.name);
}

/* Nobody can plant a link in /dev/fd, which is where a shell's >(...) is. */
static int follow_flag(int folder_fd)
{
    struct statfs filesystem;

    return fstatfs(folder_fd, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC
               ? 0
               : O_NOFOLLOW;
}

static bool check_path(struct file_output *self, const char *path, struct error *error)
{
    AUTO_FREE char *copy = copy_string(path);
    const char *slash = strrchr(path, '/');
    struct stat status;

    self->file_name = slash ? slash + 1 : path;
    self->folder_fd = open_trusted_folder(dirname(copy), self->invoker, error);
    if (self->folder_fd < 0)
        return false;

    AUTO_CLOSE int existing =
        openat(self->folder_fd, self->file_name, O_PATH | O_CLOEXEC | follow_flag(self->folder_fd));
    if (existing < 0 && errno != ENOENT)
        return fail(error, "cannot create %s: %m; choose another --output", path);
    if (existing < 0 || fstat(existing, &status) != 0)
        status.st_mode = *self->file_name ? S_IFREG : S_IFDIR;

    if (S_ISREG(status.st_mode))
        return faccessat(self->folder_fd, ".", W_OK, AT_EACCESS) == 0 ||
               fail(error, "cannot create %s: %m; choose another --output", path);
    if (S_ISLNK(status.st_mode))
        return fail(error,
                    "cannot write %s: it is a symlink, which is never followed; remove it, or "
                    "choose another --output (- is standard output)",
                    path);
    if (S_ISDIR(status.st_mode))
        return fail(error, "cannot write %s: it is a folder; name a file, or add --rotate", path);
    if ((S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)) &&
        invoker_trusts(self->invoker, status.st_uid))
        return open_stream(self, existing, error);
    return fail(error,
                "cannot write %s: it is not a file, nor a pipe of yours; choose another --output",
                path);
}

struct output *file_output_open(const struct output_options *options, const struct invoker *invoker,
                                struct error *error)
{
    struct file_output *self = allocate(1, sizeof(*self));

    *self = (struct file_output){.output = {&operations, .name = options->path},
                                 .invoker = invoker,
                                 .folder_fd = -1,
                                 .fd = -1};
    if (strcmp(options->path, "-") == 0 ? open_standard_output(self, error)
                                        : check_path(self, options->path, error))
        return &self->output;
    close_output(&self->output);
    return NULL;
}

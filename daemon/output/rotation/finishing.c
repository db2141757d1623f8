#include "daemon/output/rotation/finishing.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/units.h"
#include "lib/trace/reader.h"

struct partial_file {
    const struct folder *folder;
    const struct part *part;
    char *path;
    FILE *file;
    struct stat status;
};

static bool partial_file_open(struct partial_file *partial, const struct folder *folder,
                              const struct part *part, struct error *error)
{
    AUTO_CLOSE int fd = openat(folder->fd, part_name(part, SUFFIX_PARTIAL).text,
                               O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    *partial = (struct partial_file){
        .folder = folder, .part = part, .path = folder_path_of(folder, part, SUFFIX_PARTIAL)};
    if (fd < 0 || fstat(fd, &partial->status) != 0 || !(partial->file = fdopen(fd, "r")))
        return fail(error, "cannot finish %s: %m", partial->path);
    take_fd(&fd);
    return S_ISREG(partial->status.st_mode) ||
           fail(error, "cannot finish %s: it is no longer a file", partial->path);
}

static void partial_file_close(struct partial_file *partial)
{
    if (partial->file)
        fclose(partial->file);
    free(partial->path);
}

static bool cut_incomplete_frame(struct partial_file *partial, struct trace_reader *reader,
                                 struct error *error)
{
    struct trace_event event;

    do {
        if (!trace_reader_next(reader, &event, error))
            return false;
    } while (event.kind != TRACE_EVENT_END);

    /* Through a hard link, this would change a file outside the folder. */
    if (!event.end.cut_bytes || partial->status.st_nlink > 1)
        return true;
    partial->status.st_size -= event.end.cut_bytes;
    return ftruncate(fileno(partial->file), partial->status.st_size) == 0 ||
           fail(error, "cannot shorten %s: %m", partial->path);
}

static bool mark_undelivered(const struct folder *folder, const struct part *part,
                             struct error *error)
{
    if (folder_has(folder, part, SUFFIX_UNDELIVERED))
        return true;

    AUTO_CLOSE int fd = folder_create(folder, part, SUFFIX_UNDELIVERED, error);
    return fd >= 0;
}

static bool publish(const struct partial_file *partial, const char *verb, bool deliver,
                    struct error *error)
{
    const struct folder *folder = partial->folder;

    /* Else a power cut could leave a finished name on missing data. */
    if (fdatasync(fileno(partial->file)) != 0)
        return fail(error, "cannot write %s: %m", partial->path);
    if ((deliver && !mark_undelivered(folder, partial->part, error)) ||
        !folder_rename(folder, partial->part, SUFFIX_PARTIAL, SUFFIX_FINISHED, error))
        return false;

    AUTO_FREE char *path = folder_path_of(folder, partial->part, SUFFIX_FINISHED);
    print_notice("%s %s (%s)", verb, path, format_size(partial->status.st_size).text);
    return true;
}

static bool finish(const struct folder *folder, const struct part *part, bool crashed, bool deliver,
                   struct error *error)
{
    CLEANUP(partial_file_close) struct partial_file partial;

    if (!partial_file_open(&partial, folder, part, error))
        return false;
    if (partial.status.st_size == 0) {
        print_notice("removing %s, which is empty", partial.path);
        folder_remove(folder, part, SUFFIX_PARTIAL);
        return true;
    }

    struct trace_reader *reader = trace_reader_open(partial.file, partial.path, error);
    if (!reader) {
        print_notice("warning: %s; setting it aside as %s", error->message,
                     part_name(part, SUFFIX_DAMAGED).text);
        return folder_rename(folder, part, SUFFIX_PARTIAL, SUFFIX_DAMAGED, error);
    }

    bool whole = !crashed || cut_incomplete_frame(&partial, reader, error);
    trace_reader_close(reader);
    return whole && publish(&partial, crashed ? "recovered" : "finished", deliver, error);
}

bool finish_part(const struct folder *folder, const struct part *part, bool deliver,
                 struct error *error)
{
    return finish(folder, part, false, deliver, error);
}

void recover_parts(const struct folder *folder, bool deliver)
{
    CLEANUP(listing_deinit) struct listing partials = folder_list(folder, SUFFIX_PARTIAL, NULL);
    struct error error;

    vector_each (part, &partials.oldest) {
        if (!finish(folder, part, true, deliver, &error))
            print_notice("warning: %s", error.message);
    }
}

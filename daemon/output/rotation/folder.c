#include "daemon/output/rotation/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "daemon/output/output.h"

#define STEM_TIME_FORMAT "kiri-%Y%m%dT%H%M%S."

enum {
    LISTING_LIMIT = 1024
};

struct part_name part_name(const struct part *part, const char *suffix)
{
    struct part_name name;
    time_t seconds = part->milliseconds / 1000;
    struct tm utc;
    size_t length =
        strftime(name.text, sizeof(name.text), STEM_TIME_FORMAT, gmtime_r(&seconds, &utc));

    snprintf(name.text + length, sizeof(name.text) - length, "%03uZ-%08x%s",
             (unsigned)(part->milliseconds % 1000), part->recording, suffix);
    return name;
}

static bool parse_name(const char *name, const char *suffix, struct part *part)
{
    struct tm utc = {0};
    char *rest = strptime(name, STEM_TIME_FORMAT, &utc);

    if (!rest || timegm(&utc) < 0)
        return false;
    part->milliseconds = timegm(&utc) * UINT64_C(1000) + strtoul(rest, &rest, 10) % 1000;
    if (strncmp(rest, "Z-", 2) != 0)
        return false;
    part->recording = strtoul(rest + 2, NULL, 16);
    return strcmp(name, part_name(part, suffix).text) == 0;
}

static int open_for_listing(int parent_fd, const char *name)
{
    return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Like mkdir -p, and what it makes is the invoker's. */
static int open_or_create(const char *path, const struct invoker *invoker, struct error *error)
{
    int existing = open_trusted_folder(path, invoker, error);

    if (existing >= 0 || error->number != ENOENT)
        return existing;

    AUTO_FREE char *parent_path = copy_string(path), *name_path = copy_string(path);
    const char *name = basename(name_path);
    AUTO_CLOSE int parent = open_or_create(dirname(parent_path), invoker, error);
    if (parent < 0)
        return -1;

    AUTO_CLOSE int created = mkdirat(parent, name, 0700) == 0 ? open_for_listing(parent, name) : -1;
    if (created < 0) {
        error_set(error, "cannot create the folder %s: %m; choose another --output", path);
        return -1;
    }
    return invoker_give(invoker, created, path, error) ? take_fd(&created) : -1;
}

bool folder_init(struct folder *folder, const char *path, const struct invoker *invoker,
                 struct error *error)
{
    errno = 0; /* so that only a missing folder leaves ENOENT in the error */
    AUTO_CLOSE int found = open_or_create(path, invoker, error);
    struct stat status;

    if (found < 0 && error->number == ENOTDIR)
        return fail(error, "cannot write in %s: it is not a folder, which --rotate needs", path);
    if (found < 0)
        return false;

    AUTO_CLOSE int fd = open_for_listing(found, ".");
    if (fd < 0 || fstat(fd, &status) != 0 || faccessat(fd, ".", W_OK, AT_EACCESS) != 0)
        return fail(error, "cannot write in %s: %m; choose another --output", path);
    if (!invoker_trusts(invoker, status.st_uid))
        return fail(error,
                    "cannot write in %s: it belongs to user %u, who could replace the traces; "
                    "choose another --output",
                    path, status.st_uid);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0)
        return fail(error, "cannot write in %s: %s; choose another --output", path,
                    errno == EWOULDBLOCK ? "another kiri-sampled is recording there"
                                         : strerror(errno));

    char *absolute = realpath(path, NULL);
    if (!absolute)
        return fail(error, "cannot resolve %s: %m", path);
    *folder = (struct folder){take_fd(&fd), absolute, invoker};
    return true;
}

void folder_deinit(struct folder *folder)
{
    close(folder->fd);
    free(folder->path);
}

static bool is_own(const struct folder *folder, const char *name, uint64_t *size)
{
    struct stat status;

    if (fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    *size = status.st_size;
    return S_ISREG(status.st_mode) && invoker_trusts(folder->invoker, status.st_uid);
}

static int compare_parts(const void *left_item, const void *right_item)
{
    const struct part *left = left_item, *right = right_item;

    return COMPARE(left->milliseconds, right->milliseconds)
               ?: COMPARE(left->recording, right->recording);
}

static void keep_oldest(struct listing *listing)
{
    vector_sort(&listing->oldest, compare_parts);
    if (listing->oldest.count > LISTING_LIMIT)
        listing->oldest.count = LISTING_LIMIT;
}

static void listing_add(struct listing *listing, const struct part *part)
{
    if (listing->oldest.count == (size_t)2 * LISTING_LIMIT)
        keep_oldest(listing);
    vector_push(&listing->oldest, *part);
    if (compare_parts(part, &listing->newest) > 0)
        listing->newest = *part;
    listing->count++;
    listing->size += part->size;
}

struct listing folder_list(const struct folder *folder, const char *suffix,
                           const struct part *after)
{
    struct listing listing = {0};
    AUTO_CLOSE int fd = open_for_listing(folder->fd, ".");
    DIR *entries = fd >= 0 ? fdopendir(fd) : NULL;

    if (!entries) {
        print_notice("cannot list %s: %m", folder->path);
        return listing;
    }
    take_fd(&fd);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct part part;

        if (parse_name(entry->d_name, suffix, &part) &&
            (!after || compare_parts(&part, after) > 0) &&
            is_own(folder, entry->d_name, &part.size))
            listing_add(&listing, &part);
    }
    closedir(entries);
    keep_oldest(&listing);
    return listing;
}

void listing_deinit(struct listing *listing)
{
    vector_deinit(&listing->oldest);
}

char *folder_path_of(const struct folder *folder, const struct part *part, const char *suffix)
{
    return format_string("%s/%s", folder->path, part_name(part, suffix).text);
}

bool folder_has(const struct folder *folder, const struct part *part, const char *suffix)
{
    uint64_t size;

    return is_own(folder, part_name(part, suffix).text, &size);
}

int folder_create(const struct folder *folder, const struct part *part, const char *suffix,
                  struct error *error)
{
    AUTO_FREE char *path = folder_path_of(folder, part, suffix);

    return create_private_file(folder->fd, part_name(part, suffix).text, path, folder->invoker,
                               error);
}

bool folder_rename(const struct folder *folder, const struct part *part, const char *from,
                   const char *to, struct error *error)
{
    struct part_name old_name = part_name(part, from), new_name = part_name(part, to);

    /* Not RENAME_NOREPLACE, which network file systems lack. The lock keeps other daemons out. */
    if (faccessat(folder->fd, new_name.text, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        errno = EEXIST;
    else if (renameat(folder->fd, old_name.text, folder->fd, new_name.text) == 0)
        return true;
    return fail(error, "cannot rename %s/%s to %s: %m", folder->path, old_name.text, new_name.text);
}

bool folder_remove(const struct folder *folder, const struct part *part, const char *suffix)
{
    struct part_name name = part_name(part, suffix);

    if (unlinkat(folder->fd, name.text, 0) == 0 || errno == ENOENT)
        return true;
    print_notice("cannot remove %s/%s: %m", folder->path, name.text);
    return false;
}

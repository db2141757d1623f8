#include "daemon/process/file_identity.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/statfs.h>

#include "daemon/process/maps.h"
#include "lib/base/clock.h"

#define DELETED_SUFFIX " (deleted)"

/* With xino, overlayfs puts a layer's number in the highest bits of an inode's. */
#define LAYER_INODE_MASK (UINT64_MAX >> 11)

bool mapped_file_is_deleted(const struct mapped_file *map)
{
    size_t length = strlen(map->path), suffix = strlen(DELETED_SUFFIX);

    return length > suffix && strcmp(map->path + length - suffix, DELETED_SUFFIX) == 0;
}

char *mapped_file_path(const struct mapped_file *map)
{
    size_t length = strlen(map->path) - (mapped_file_is_deleted(map) ? strlen(DELETED_SUFFIX) : 0);

    return format_string("%.*s", (int)length, map->path);
}

/* A time in the future comes from a wrong clock, and says nothing. */
static bool is_after_mapping(struct timespec change, const struct mapped_file *map)
{
    return nanoseconds_of(change) > wall_time_of(map->time) &&
           nanoseconds_of(change) <= read_clock(CLOCK_REALTIME);
}

static bool has_generation(int fd, uint32_t generation)
{
    long actual = 0;

    return !generation || ioctl(fd, FS_IOC_GETVERSION, &actual) != 0 ||
           (uint32_t)actual == generation;
}

/* What the kernel calls a mapping of this file, found by making one that is never touched. */
static struct mapped_file identity_when_mapped(int fd)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    struct mapped_file identity = {0};
    struct maps maps;

    if (page == MAP_FAILED)
        return identity;
    maps_read_all(&maps, getpid());
    vector_each (map, &maps.mappings) {
        if (map->start == (uintptr_t)page)
            identity = (struct mapped_file){.device = map->device, .inode = map->inode};
    }
    maps_deinit(&maps);
    munmap(page, 1);
    return identity;
}

/* Copying up keeps the time of modification, so a later one means other contents. */
static bool was_written_since_creation(int fd)
{
    struct statx status;

    return statx(fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &status) == 0 &&
           (status.stx_mask & STATX_BTIME) &&
           (COMPARE(status.stx_mtime.tv_sec, status.stx_btime.tv_sec)
                ?: COMPARE(status.stx_mtime.tv_nsec, status.stx_btime.tv_nsec)) >= 0;
}

static bool has_same_name(int fd, const struct mapped_file *map)
{
    AUTO_FREE char *link = format_string("/proc/self/fd/%d", fd);
    char path[PATH_MAX] = "";

    return readlink(link, path, sizeof(path) - 1) > 0 &&
           strcmp(basename(path), basename(map->path)) == 0;
}

/*
 * stat gives the inode that a file had before it was copied up, or one made by xino. A mapping may
 * give that of the layer that holds the file: in /proc before Linux 6.8, and in events for longer.
 */
static bool is_mapped_overlay_file(int fd, const struct stat *status, const struct mapped_file *map,
                                   bool is_through_process)
{
    if (status->st_dev == map->device && status->st_ino == map->inode)
        return true;

    struct mapped_file own = identity_when_mapped(fd);
    if (own.device == map->device && own.inode == map->inode)
        return true;

    /* Then either it was copied up after it was mapped, or our own mapping tells nothing. */
    bool shows_layer = own.inode && own.inode != status->st_ino;
    if (((status->st_ino ^ map->inode) & LAYER_INODE_MASK) == 0)
        return !shows_layer || !was_written_since_creation(fd);
    return is_through_process && has_same_name(fd, map) && !is_after_mapping(status->st_ctim, map);
}

bool is_mapped_file(int fd, const struct stat *status, const struct mapped_file *map,
                    bool is_through_process)
{
    struct statfs filesystem;

    if (fstatfs(fd, &filesystem) != 0 || is_after_mapping(status->st_mtim, map))
        return false;
    if (filesystem.f_type == OVERLAYFS_SUPER_MAGIC)
        return is_mapped_overlay_file(fd, status, map, is_through_process);
    /* On btrfs, stat gives each subvolume a device of its own. */
    return status->st_ino == map->inode && has_generation(fd, map->generation) &&
           (status->st_dev == map->device || filesystem.f_type == BTRFS_SUPER_MAGIC);
}

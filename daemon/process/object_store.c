#include "daemon/process/object_store.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "lib/base/clock.h"

#define DELETED_SUFFIX " (deleted)"
#define IDLE_LIFETIME (30 * SECOND)

enum {
    MAX_IDLE_OBJECTS = 128
};

struct stored_object {
    dev_t device;
    ino_t inode; /* cannot be reused while the object holds the file open */
    uint64_t last_used;
    struct object *object;
};

/* Every 64-bit process has the same vDSO as we do. */
static int copy_own_vdso(void)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);

    if (!image || fd < 0)
        return -1;

    ssize_t size = image->e_shoff + image->e_shnum * image->e_shentsize;
    return write(fd, image, size) == size ? take_fd(&fd) : -1;
}

void object_store_init(struct object_store *store)
{
    *store = (struct object_store){.own_root_fd = open("/", O_PATH | O_CLOEXEC)};
    store->vdso = object_create(copy_own_vdso(), store->own_root_fd, "[vdso]");
    store->anonymous = object_create(-1, -1, "[anonymous]");
}

void object_store_deinit(struct object_store *store)
{
    vector_each (stored, &store->objects)
        code_release(&stored->object->code);
    vector_deinit(&store->objects);
    code_release(&store->vdso->code);
    code_release(&store->anonymous->code);
    close_variable(&store->own_root_fd);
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

static bool is_mapped_file(int fd, const struct stat *status, const struct mapped_file *map)
{
    struct statfs filesystem;

    if (fstatfs(fd, &filesystem) != 0 || is_after_mapping(status->st_mtim, map))
        return false;

    /* A mapping reports the device, and maybe the inode, of a layer beneath these. */
    if (filesystem.f_type == OVERLAYFS_SUPER_MAGIC)
        return status->st_ino == map->inode;
    return status->st_ino == map->inode && has_generation(fd, map->generation) &&
           (status->st_dev == map->device || filesystem.f_type == BTRFS_SUPER_MAGIC);
}

static int open_through_process(pid_t pid, const char *entry)
{
    AUTO_CLOSE int link = process_open(pid, entry, O_PATH);

    return link < 0 ? -1 : reopen_regular_file(link);
}

enum route {
    ROUTE_MAP_FILES, /* finds deleted files too, but needs privilege and a live process */
    ROUTE_EXECUTABLE,
    ROUTE_THEIR_ROOT,
    ROUTE_OUR_ROOT, /* the path of a process in a chroot may be given from here */
    ROUTE_COUNT,
};

static int open_by_route(const struct object_store *store, const struct process *process,
                         const struct mapped_file *map, enum route route)
{
    if (route == ROUTE_MAP_FILES) {
        AUTO_FREE char *entry =
            format_string("map_files/%" PRIx64 "-%" PRIx64, map->start, map->start + map->size);

        return open_through_process(process->pid, entry);
    }
    if (route == ROUTE_EXECUTABLE)
        return open_through_process(process->pid, "exe");
    return open_in_root(route == ROUTE_THEIR_ROOT ? process->root_fd : store->own_root_fd,
                        map->path);
}

static int open_mapped_file(struct object_store *store, const struct process *process,
                            const struct mapped_file *map, struct stat *status)
{
    for (enum route route = 0; route < ROUTE_COUNT; route++) {
        AUTO_CLOSE int fd = open_by_route(store, process, map, route);

        store->out_of_descriptors |= fd < 0 && errno == EMFILE;
        if (fd >= 0 && fstat(fd, status) == 0 && is_mapped_file(fd, status, map))
            return take_fd(&fd);
    }
    return -1;
}

static struct object *find_stored(struct object_store *store, const struct stat *status)
{
    vector_each (stored, &store->objects) {
        if (stored->inode == status->st_ino && stored->device == status->st_dev &&
            object_file_is_intact(&stored->object->file))
            return stored->object;
    }
    return NULL;
}

static char *path_without_suffix(const char *path)
{
    size_t length = strlen(path), suffix = strlen(DELETED_SUFFIX);

    if (length > suffix && strcmp(path + length - suffix, DELETED_SUFFIX) == 0)
        length -= suffix;
    return format_string("%.*s", (int)length, path);
}

static struct object *retained(struct object *object)
{
    code_retain(&object->code);
    return object;
}

struct object *object_store_get(struct object_store *store, const struct process *process,
                                const struct mapped_file *map)
{
    if (strcmp(map->path, "[vdso]") == 0 && map->start > UINT32_MAX)
        return retained(store->vdso);
    if (!map->inode)
        return retained(store->anonymous);

    struct stat status;
    AUTO_CLOSE int fd = open_mapped_file(store, process, map, &status);
    struct object *object = fd < 0 ? NULL : find_stored(store, &status);
    if (object)
        return retained(object);

    AUTO_FREE char *path = path_without_suffix(map->path);
    object = object_create(take_fd(&fd), process->root_fd, path);
    if (object->file.fd >= 0)
        vector_push(&store->objects, (struct stored_object){status.st_dev, status.st_ino, map->time,
                                                            retained(object)});
    return object;
}

static int compare_by_recency(const void *left, const void *right)
{
    return COMPARE(((const struct stored_object *)right)->last_used,
                   ((const struct stored_object *)left)->last_used);
}

void object_store_tidy(struct object_store *store, uint64_t now)
{
    size_t idle = 0, kept = 0;

    vector_sort(&store->objects, compare_by_recency);
    vector_each (stored, &store->objects) {
        if (atomic_load(&stored->object->code.references) > 1) {
            stored->last_used = now;
        } else if (++idle > MAX_IDLE_OBJECTS || stored->last_used + IDLE_LIFETIME < now) {
            code_release(&stored->object->code);
            continue;
        }
        store->objects.items[kept++] = *stored;
    }
    store->objects.count = kept;
}

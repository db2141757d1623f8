#include "daemon/process/object_store.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "daemon/process/file_identity.h"
#include "lib/base/units.h"

#define IDLE_LIFETIME (30 * SECOND)

enum {
    MAX_IDLE_OBJECTS = 128,
    MAX_ROOT_DEPTH = 64, /* folders above a root that is not the top one */
};

struct stored_object {
    dev_t device;
    ino_t inode;         /* cannot be reused while the object holds the file open */
    dev_t mapped_device; /* as the kernel described its first mapping */
    uint64_t mapped_inode, mapped_generation, mapped_time;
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

void object_store_init(struct object_store *store, const struct helpers *helpers)
{
    *store = (struct object_store){helpers, .own_root_fd = open("/", O_PATH | O_CLOEXEC)};
    store->vdso = object_create(store->helpers, copy_own_vdso(), store->own_root_fd, "[vdso]");
    store->anonymous = object_create(store->helpers, -1, -1, "[anonymous]");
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

static struct stored_object *find_stored(struct object_store *store, const struct stat *status)
{
    vector_each (stored, &store->objects) {
        if (stored->inode == status->st_ino && stored->device == status->st_dev &&
            object_file_is_intact(&stored->object->file))
            return stored;
    }
    return NULL;
}

/* On overlayfs that may take a live process to find out, and the next one may be gone already. */
static bool is_known_as(const struct stored_object *stored, const struct mapped_file *map)
{
    return stored && stored->mapped_inode == map->inode && stored->mapped_device == map->device &&
           stored->mapped_time <= map->time && stored->mapped_generation == map->generation;
}

static int open_mapped_file(struct object_store *store, const struct process *process,
                            const struct mapped_file *map, struct stat *status)
{
    for (enum route route = 0; route < ROUTE_COUNT; route++) {
        AUTO_CLOSE int fd = open_by_route(store, process, map, route);

        store->out_of_descriptors |= fd < 0 && errno == EMFILE;
        if (fd >= 0 && fstat(fd, status) == 0 &&
            (is_known_as(find_stored(store, status), map) ||
             is_mapped_file(fd, status, map, route <= ROUTE_EXECUTABLE)))
            return take_fd(&fd);
    }
    return -1;
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool leads_to(int root_fd, const char *path, const struct stat *file)
{
    AUTO_CLOSE int fd = open_in_root(root_fd, path);
    struct stat status;

    return fd >= 0 && fstat(fd, &status) == 0 && is_same_file(&status, file);
}

/* -1 at the top of a mount namespace. */
static int open_parent(int folder_fd)
{
    AUTO_CLOSE int parent = openat(folder_fd, "..", O_PATH | O_CLOEXEC);
    struct stat inner, outer;

    if (fstat(folder_fd, &inner) != 0 || fstat(parent, &outer) != 0 || is_same_file(&inner, &outer))
        return -1;
    return take_fd(&parent);
}

/*
 * A file's debug files are in the root that the file is in, and a process that called chroot has
 * left that root. Returns the innermost root that has the file, and makes `path` its path there.
 */
static int open_home(const struct object_store *store, const struct process *process,
                     const struct stat *file, const char **path)
{
    for (const char *ending = *path; ending; ending = strchr(ending + 1, '/')) {
        if (leads_to(process->root_fd, ending, file)) {
            *path = ending;
            return fcntl(process->root_fd, F_DUPFD_CLOEXEC, 0);
        }
    }

    int outer = open_parent(process->root_fd);
    for (int depth = 0; outer >= 0 && !leads_to(outer, *path, file); depth++) {
        AUTO_CLOSE int inner = outer;

        outer = depth < MAX_ROOT_DEPTH ? open_parent(inner) : -1;
    }
    if (outer >= 0)
        return outer;
    return fcntl(leads_to(store->own_root_fd, *path, file) ? store->own_root_fd : process->root_fd,
                 F_DUPFD_CLOEXEC, 0);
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
    struct stored_object *stored = fd < 0 ? NULL : find_stored(store, &status);
    if (stored)
        return retained(stored->object);

    AUTO_FREE char *whole_path = mapped_file_path(map);
    const char *path = whole_path;
    AUTO_CLOSE int root_fd = fd < 0 || !*path ? -1 : open_home(store, process, &status, &path);
    struct object *object = object_create(store->helpers, take_fd(&fd), root_fd, path);
    if (object->file.fd >= 0)
        vector_push(&store->objects, (struct stored_object){
                                         status.st_dev, status.st_ino, map->device, map->inode,
                                         map->generation, map->time, map->time, retained(object)});
    return object;
}

struct object *object_store_share(struct object_store *store, int fd, int root_fd, const char *path)
{
    AUTO_CLOSE int unused = fd;
    struct stat status;
    struct stored_object *stored = fstat(fd, &status) == 0 ? find_stored(store, &status) : NULL;

    if (stored)
        return retained(stored->object);

    struct object *object = object_create(store->helpers, take_fd(&unused), root_fd, path);
    if (object->file.fd >= 0)
        vector_push(&store->objects, (struct stored_object){status.st_dev, status.st_ino,
                                                            .object = retained(object)});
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

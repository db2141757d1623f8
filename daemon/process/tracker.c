#include "daemon/process/tracker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "daemon/process/moved_text.h"
#include "lib/base/clock.h"

/* A thread is still sampled for a while after its exit is reported, as it frees its memory. */
#define AFTERLIFE (2 * SECOND)
#define CENSUS_INTERVAL (10 * SECOND)

void tracker_init(struct tracker *tracker, struct process_observer *observer,
                  const struct helpers *helpers)
{
    *tracker = (struct tracker){.observer = observer};
    object_store_init(&tracker->objects, helpers);
}

static void drop_image(struct tracker *tracker, struct process *process)
{
    tracker->observer->forget(tracker->observer, process);
    address_space_deinit(&process->space);
    moved_text_forget(process);
}

static void remove_process(struct tracker *tracker, pid_t pid)
{
    struct process *process = id_map_remove(&tracker->processes, pid);

    if (!process)
        return;
    drop_image(tracker, process);
    close_variable(&process->root_fd);
    free(process);
}

void tracker_deinit(struct tracker *tracker)
{
    id_map_each (struct process, process, &tracker->processes)
        remove_process(tracker, process->pid);
    id_map_each (struct thread, thread, &tracker->threads)
        free(thread);
    id_map_deinit(&tracker->processes);
    id_map_deinit(&tracker->threads);
    object_store_deinit(&tracker->objects);
}

static struct process *find_or_add_process(struct tracker *tracker, pid_t pid)
{
    struct process *process = id_map_get(&tracker->processes, pid);

    if (!process) {
        process = allocate(1, sizeof(*process));
        *process = (struct process){.pid = pid, .name = "?", .root_fd = -1};
        id_map_put(&tracker->processes, pid, process);
    }
    return process;
}

static void end_thread(struct tracker *tracker, struct thread *thread, uint64_t time)
{
    if (!thread || thread->ended)
        return;
    thread->ended = time;

    struct process *process = id_map_get(&tracker->processes, thread->pid);
    if (!process || !process->live_threads || --process->live_threads)
        return;
    process->ended = time;
    close_variable(&process->root_fd);
    process->root_fd = -1;
}

static struct thread *begin_thread(struct tracker *tracker, struct process *process, pid_t tid,
                                   const char *name)
{
    struct thread *thread = allocate(1, sizeof(*thread));
    AUTO_FREE struct thread *previous = id_map_get(&tracker->threads, tid);

    *thread = (struct thread){.pid = process->pid, .tid = tid};
    snprintf(thread->name, sizeof(thread->name), "%s", name);
    process->live_threads++;
    process->ended = 0;
    end_thread(tracker, previous, monotonic_now());
    id_map_put(&tracker->threads, tid, thread);
    return thread;
}

/* Leaves `name` as it is if the thread is gone. */
static void read_name(pid_t tid, char name[TASK_NAME_SIZE])
{
    AUTO_FREE char *path = format_string("/proc/%d/comm", tid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, name, TASK_NAME_SIZE);

    if (size > 0)
        name[size - 1] = '\0';
}

static struct thread *discover_thread(struct tracker *tracker, struct process *process, pid_t tid)
{
    struct thread *thread = begin_thread(tracker, process, tid, process->name);

    read_name(tid, thread->name);
    return thread;
}

struct thread *tracker_thread(struct tracker *tracker, struct process *process, pid_t tid)
{
    struct thread *thread = id_map_get(&tracker->threads, tid);

    return thread && thread->pid == process->pid ? thread : discover_thread(tracker, process, tid);
}

/* One that has already left keeps its parent's. */
static void refresh_root(struct process *process)
{
    int root_fd = process_open(process->pid, "root", O_PATH);

    if (root_fd >= 0) {
        close_variable(&process->root_fd);
        process->root_fd = root_fd;
    }
}

static void insert_mapping(struct tracker *tracker, struct process *process, struct mapping mapping,
                           bool inherited)
{
    address_space_insert(&process->space, mapping);
    tracker->observer->notice_mapping(tracker->observer, process, &mapping, inherited);
}

static void add_mapped_file(struct tracker *tracker, struct process *process,
                            const struct mapped_file *map)
{
    struct object *object = object_store_get(&tracker->objects, process, map);
    uint64_t bias = object_bias(object, map->start, map->size, map->offset);

    moved_text_notice(process, map, object);
    insert_mapping(tracker, process,
                   (struct mapping){map->start, map->start + map->size, bias, object}, false);
    code_release(&object->code);
}

/* Instruments are not told: a probe on the file would never fire in the copy. */
static void place_moved_text(struct tracker *tracker, struct process *process)
{
    struct mapping moved;

    while (process->suspects.count && moved_text_confirm(process, monotonic_now(), &moved)) {
        insert_mapping(tracker, process, moved, true);
        code_release(&moved.object->code);
    }
}

static bool read_image(struct tracker *tracker, struct process *process)
{
    struct maps maps;
    bool read = maps_read_all(&maps, process->pid);
    int cause = errno;

    /* Later events are applied on top; earlier ones are in the listing already. */
    process->known_since = monotonic_now();
    refresh_root(process);
    address_space_deinit(&process->space);
    moved_text_forget(process);
    vector_each (map, &maps.mappings) {
        if (map->access[2] == 'x')
            add_mapped_file(tracker, process, map);
    }
    moved_text_survey(process, &tracker->objects, &maps);
    place_moved_text(tracker, process);
    maps_deinit(&maps);
    errno = cause;
    return read;
}

bool tracker_adopt(struct tracker *tracker, pid_t pid)
{
    struct process *process = find_or_add_process(tracker, pid);
    pid_list tids = {0};

    read_name(pid, process->name);
    process_list_threads(pid, &tids);
    vector_each (tid, &tids)
        discover_thread(tracker, process, *tid);
    if (!process->live_threads)
        process->ended = monotonic_now();

    bool is_read = read_image(tracker, process);
    int cause = errno;

    /* An exec during that listing is not applied later, and may have changed the names. */
    read_name(pid, process->name);
    vector_each (tid, &tids)
        read_name(*tid, tracker_thread(tracker, process, *tid)->name);
    vector_deinit(&tids);
    errno = cause;
    return is_read;
}

void tracker_expect(struct tracker *tracker, pid_t pid)
{
    struct process *process = find_or_add_process(tracker, pid);

    process->known_since = AWAITING_EXEC;
    refresh_root(process);
}

struct process *tracker_process(struct tracker *tracker, pid_t pid)
{
    if (!id_map_get(&tracker->processes, pid))
        tracker_adopt(tracker, pid);

    struct process *process = id_map_get(&tracker->processes, pid);
    place_moved_text(tracker, process);
    return process;
}

static void apply_fork(struct tracker *tracker, const struct event *event)
{
    const struct thread *creator = id_map_get(&tracker->threads, event->parent.tid);

    if (event->pid != event->tid) {
        struct process *process = id_map_get(&tracker->processes, event->pid);

        if (process)
            begin_thread(tracker, process, event->tid, creator ? creator->name : process->name);
        return;
    }

    end_thread(tracker, id_map_get(&tracker->threads, event->tid), event->time);
    remove_process(tracker, event->pid);

    const struct process *parent = id_map_get(&tracker->processes, event->parent.pid);
    if (!parent || !creator || parent->known_since > event->time) {
        tracker_adopt(tracker, event->pid);
        return;
    }

    struct process *child = find_or_add_process(tracker, event->pid);
    memcpy(child->name, creator->name, sizeof(child->name));
    child->root_fd = fcntl(parent->root_fd, F_DUPFD_CLOEXEC, 0);
    begin_thread(tracker, child, event->tid, child->name);
    vector_each (mapping, &parent->space.mappings)
        insert_mapping(tracker, child, *mapping, true);
    moved_text_inherit(child, parent);
}

static void apply_exec(struct tracker *tracker, const struct event *event)
{
    struct process *process = find_or_add_process(tracker, event->pid);

    /* A thread that calls exec takes the main thread's id, and the others are gone. */
    if (process->live_threads > 1) {
        id_map_each (struct thread, thread, &tracker->threads) {
            if (thread->pid == process->pid)
                end_thread(tracker, thread, event->time);
        }
    }
    memcpy(process->name, event->name, sizeof(process->name));
    begin_thread(tracker, process, event->tid, event->name);
    process->live_threads = 1;
    drop_image(tracker, process);
    if (event->time < tracker->blind_until) {
        tracker_adopt(tracker, process->pid); /* it may have called exec again, unseen */
        return;
    }
    process->known_since = event->time;
    refresh_root(process);
}

static void apply_rename(struct tracker *tracker, struct process *process,
                         const struct event *event)
{
    memcpy(tracker_thread(tracker, process, event->tid)->name, event->name, TASK_NAME_SIZE);
    if (event->tid == event->pid)
        memcpy(process->name, event->name, TASK_NAME_SIZE);
}

static void apply_blindness(struct tracker *tracker, const struct event *event)
{
    tracker->blind_until = event->blind_until;
    tracker->census_due = 0;
    id_map_each (struct process, process, &tracker->processes) {
        if (!process->ended && process->known_since != AWAITING_EXEC)
            tracker_adopt(tracker, process->pid);
    }
}

void tracker_apply(struct tracker *tracker, const struct event *event)
{
    struct process *process = id_map_get(&tracker->processes, event->pid);

    if (event->kind == EVENT_FORK)
        apply_fork(tracker, event);
    else if (event->kind == EVENT_EXEC)
        apply_exec(tracker, event);
    else if (event->kind == EVENT_EXIT)
        end_thread(tracker, id_map_get(&tracker->threads, event->tid), event->time);
    else if (event->kind == EVENT_BLIND)
        apply_blindness(tracker, event);
    else if (event->kind == EVENT_RENAME && process)
        apply_rename(tracker, process, event);
    else if (event->kind == EVENT_MAP && process && event->time >= tracker->blind_until)
        add_mapped_file(tracker, process, &event->map);
}

void tracker_tidy(struct tracker *tracker, uint64_t now)
{
    /* An exit may have been lost, or have come before the thread was known. */
    bool census = now >= tracker->census_due;

    if (census)
        tracker->census_due = now + CENSUS_INTERVAL;
    id_map_each (struct thread, thread, &tracker->threads) {
        if (census && !thread->ended && kill(thread->tid, 0) != 0 && errno == ESRCH)
            end_thread(tracker, thread, now);
        if (thread->ended && thread->ended + AFTERLIFE < now)
            free(id_map_remove(&tracker->threads, thread->tid));
    }
    id_map_each (struct process, process, &tracker->processes) {
        if (process->ended && process->ended + AFTERLIFE < now)
            remove_process(tracker, process->pid);
    }
    object_store_tidy(&tracker->objects, now);
}

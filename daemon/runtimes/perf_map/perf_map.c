/* Any JIT that lists its functions in /tmp/perf-PID.map. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/runtimes/jit_map.h"
#include "daemon/runtimes/named_code.h"
#include "daemon/runtimes/perf_map/line.h"
#include "daemon/runtimes/runtime.h"
#include "lib/base/clock.h"

enum {
    MAX_LINE_SIZE = 64 << 10,
    MAX_READ_AT_ONCE = 16 << 20,
    MAX_FILE_SIZE = 256 << 20,
    MAX_ENTRIES = 1 << 20,
    START_TIME_FIELD = 22, /* of /proc/PID/stat */
};

struct perf_map {
    struct runtime runtime;
    char path[32]; /* with the pid as the process itself sees it */
    uid_t owner;
    uint64_t born; /* since the Unix epoch */

    int fd;
    off_t offset;
    bool in_long_line;
    bool is_refused;
    bool is_python;
    uint64_t read_at, written_at;
    struct jit_map jit_map;
};

/* CPython's trampolines are all alike, and keep no frame pointer. */
static const struct rule python_trampoline = {
    .kind = RULE_SIMPLE, .base = REGISTER_SP, .inferred = true, .offset = 2 * WORD_SIZE};

/* Of a field that lists numbers. */
static bool last_status_number(pid_t pid, const char *field, uint64_t *number)
{
    AUTO_FREE char *numbers = process_status(pid, field);
    const char *tab = numbers ? strrchr(numbers, '\t') : NULL;

    return numbers && parse_count(tab ? tab + 1 : numbers, UINT32_MAX, number);
}

static uint64_t birth_of(pid_t pid)
{
    AUTO_CLOSE int fd = process_open(pid, "stat", O_RDONLY);
    char text[1024] = "";
    const char *field = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

    for (int number = 2; field && number < START_TIME_FIELD; number++)
        field = strchr(field + 1, ' ');

    uint64_t since_boot = field ? strtoull(field, NULL, 10) * (SECOND / sysconf(_SC_CLK_TCK)) : 0;
    return read_clock(CLOCK_REALTIME) - read_clock(CLOCK_BOOTTIME) + since_boot;
}

static bool is_generated(const struct mapping *mapping)
{
    return mapping && mapping->object->file.fd < 0;
}

static struct runtime *detect(struct process *process, const struct mapping *mapping)
{
    uint64_t own_pid, owner;

    if (!is_generated(mapping) || (int64_t)mapping->start < 0 ||
        !last_status_number(process->pid, "NSpid", &own_pid) ||
        !last_status_number(process->pid, "Uid", &owner))
        return NULL;

    struct perf_map *map = allocate(1, sizeof(*map));
    snprintf(map->path, sizeof(map->path), "/tmp/perf-%u.map", (unsigned)own_pid);
    map->owner = owner;
    map->born = birth_of(process->pid);
    map->fd = -1;
    return &map->runtime;
}

/* Anyone may plant a file in /tmp, and an earlier process with this pid may have left one. */
static void open_map(struct perf_map *map)
{
    AUTO_CLOSE int fd = open_in_root(map->runtime.process->root_fd, map->path);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0 ||
        nanoseconds_of(status.st_mtim) + 20 * MILLISECOND < map->born)
        return;
    if (status.st_uid == map->owner || status.st_uid == 0) {
        map->fd = take_fd(&fd);
        return;
    }
    map->is_refused = true;
    warnings_add(map->runtime.warnings,
                 "%s was not read, because user %u owns it and the process runs as user %u; "
                 "remove it and restart the process",
                 map->path, status.st_uid, map->owner);
}

static void add_line(struct perf_map *map, char *text)
{
    struct perf_map_line line;

    if (!perf_map_line_parse(text, &line))
        return;
    map->is_python = line.is_python;
    jit_map_add(&map->jit_map,
                (struct placement){line.start, line.start + line.size, map->written_at,
                                   map->written_at, named_code_create(&line.function)});
}

/* Leaves a line that is still being written. False if there is nothing more. */
static bool read_lines(struct perf_map *map)
{
    char text[MAX_LINE_SIZE], *next = text, *end;
    ssize_t size = pread(map->fd, text, sizeof(text), map->offset);

    for (; size > 0 && (end = memchr(next, '\n', text + size - next)); next = end + 1) {
        *end = '\0';
        if (!map->in_long_line)
            add_line(map, next);
        map->in_long_line = false;
    }
    if (next == text && size == sizeof(text)) {
        map->in_long_line = true;
        next += size;
    }
    map->offset += next - text;
    return next > text;
}

/* With part of a map, code that took another's place would get that one's name. */
static void give_up(struct perf_map *map)
{
    map->is_refused = true;
    jit_map_deinit(&map->jit_map);
    warnings_add(map->runtime.warnings,
                 "%s is over %s or lists over %s functions, so generated code is left unnamed",
                 map->path, format_size(MAX_FILE_SIZE).text, format_count(MAX_ENTRIES).text);
}

/* Lines have no times. Those found together count from the file's last change. */
static void refresh(struct runtime *runtime, uint64_t now)
{
    struct perf_map *map = CONTAINER_OF(runtime, struct perf_map, runtime);
    struct stat status;

    map->read_at = now;
    if (map->fd < 0 && !map->is_refused)
        open_map(map);
    if (map->is_refused || map->fd < 0 || fstat(map->fd, &status) != 0)
        return;
    if (status.st_size < map->offset)
        map->offset = 0;
    if (status.st_size == map->offset)
        return;

    uint64_t changed = nanoseconds_of(status.st_mtim) - wall_time_of(0);
    if (changed > map->written_at)
        map->written_at = changed < now ? changed : now;
    if (status.st_size > MAX_FILE_SIZE)
        return give_up(map);
    for (off_t end = map->offset + MAX_READ_AT_ONCE; map->offset < end && read_lines(map);) {
        if (map->jit_map.count > MAX_ENTRIES)
            return give_up(map);
    }
}

static enum step step(struct runtime *runtime, struct walk *walk)
{
    struct perf_map *map = CONTAINER_OF(runtime, struct perf_map, runtime);
    uint64_t time = walk->capture->time;

    if (walk->stack->count == walk->first) {
        if (time > map->read_at)
            refresh(runtime, monotonic_now());
        jit_map_advance(&map->jit_map, time);
    }

    const struct placement *placed =
        is_generated(walk->mapping) ? jit_map_find(&map->jit_map, walk_address(walk), time) : NULL;
    if (!placed)
        return walk_native_frame(walk);

    struct frame frame = {.code = placed->code};
    if (map->is_python && !walk->exact && walk_rule(walk).kind == RULE_NONE) {
        vector_push(walk->stack, frame); /* the process has ended, so its code cannot be read */
        return walk_follow(walk, &python_trampoline) ? STEP_MOVED : STEP_STUCK;
    }

    enum step result = walk_native_frame(walk);
    walk->stack->items[walk->stack->count - 1] = frame;
    return result;
}

static void destroy(struct runtime *runtime)
{
    struct perf_map *map = CONTAINER_OF(runtime, struct perf_map, runtime);

    close_variable(&map->fd);
    jit_map_deinit(&map->jit_map);
    free(map);
}

const struct runtime_operations perf_map_runtime = {
    .detect = detect, .step = step, .refresh = refresh, .destroy = destroy};

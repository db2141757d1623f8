#include "daemon/runtimes/perf_map/listing.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/process/process.h"
#include "daemon/runtimes/named_code.h"
#include "daemon/runtimes/perf_map/line.h"
#include "lib/base/clock.h"

/* How long a JIT may take to list all its code at once. */
#define WRITING_TIME SECOND

enum {
    MAX_LINE_SIZE = 64 << 10,
    MAX_READ_AT_ONCE = 16 << 20,
    MAX_FILE_SIZE = 256 << 20,
    MAX_ENTRIES = 1 << 20,

    /* Of /proc/PID/stat */
    PARENT_FIELD = 4,
    FLAGS_FIELD = 9,
    START_TIME_FIELD = 22,
    FORKED_WITHOUT_EXEC = 0x40,
};

/* Of a field that lists numbers. */
static bool last_status_number(pid_t pid, const char *field, uint64_t *number)
{
    AUTO_FREE char *numbers = process_status(pid, field);
    const char *tab = numbers ? strrchr(numbers, '\t') : NULL;

    return numbers && parse_count(tab ? tab + 1 : numbers, UINT32_MAX, number);
}

pid_t forked_from(pid_t pid)
{
    return process_stat_number(pid, FLAGS_FIELD) & FORKED_WITHOUT_EXEC
               ? process_stat_number(pid, PARENT_FIELD)
               : 0;
}

struct listing *listing_create(pid_t pid, struct warnings *warnings)
{
    struct listing *listing = allocate(1, sizeof(*listing));
    uint64_t since_boot =
        process_stat_number(pid, START_TIME_FIELD) * (SECOND / sysconf(_SC_CLK_TCK));
    uint64_t own_pid, owner;

    *listing = (struct listing){.references = 1, .warnings = warnings, .root_fd = -1, .fd = -1};
    listing->is_refused =
        !last_status_number(pid, "NSpid", &own_pid) || !last_status_number(pid, "Uid", &owner);
    if (listing->is_refused)
        return listing;
    snprintf(listing->path, sizeof(listing->path), "/tmp/perf-%u.map", (unsigned)own_pid);
    listing->owner = owner;
    listing->born = read_clock(CLOCK_REALTIME) - read_clock(CLOCK_BOOTTIME) + since_boot;
    return listing;
}

struct listing *listing_retain(struct listing *listing)
{
    listing->references++;
    return listing;
}

static void close_files(struct listing *listing)
{
    close_variable(&listing->fd);
    close_variable(&listing->root_fd);
    listing->fd = listing->root_fd = -1;
}

void listing_release(struct listing *listing)
{
    if (!listing || --listing->references)
        return;
    close_files(listing);
    jit_map_deinit(&listing->code);
    free(listing);
}

void listing_set_root(struct listing *listing, int root_fd)
{
    if (root_fd < 0)
        return;
    close_variable(&listing->root_fd);
    listing->root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
}

/* Anyone may plant a file in /tmp, and an earlier process with this pid may have left one. */
static void open_map(struct listing *listing)
{
    AUTO_CLOSE int fd = open_in_root(listing->root_fd, listing->path);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0 ||
        nanoseconds_of(status.st_mtim) + 20 * MILLISECOND < listing->born)
        return;
    if (status.st_uid == listing->owner || status.st_uid == 0) {
        listing->fd = take_fd(&fd);
        return;
    }
    listing->is_refused = true;
    warnings_add(listing->warnings,
                 "%s was not read, because user %u owns it and the process runs as user %u; "
                 "remove it and restart the process",
                 listing->path, status.st_uid, listing->owner);
}

static void add_line(struct listing *listing, char *text)
{
    struct perf_map_line line;

    if (!perf_map_line_parse(text, &line))
        return;
    listing->is_python = line.is_python;
    jit_map_add(&listing->code,
                (struct placement){line.start, line.start + line.size, listing->written_at,
                                   listing->written_at, named_code_create(&line.function)});
}

/* Leaves a line that is still being written. False if there is nothing more. */
static bool read_lines(struct listing *listing)
{
    char text[MAX_LINE_SIZE], *next = text, *end;
    ssize_t size = pread(listing->fd, text, sizeof(text), listing->offset);

    for (; size > 0 && (end = memchr(next, '\n', text + size - next)); next = end + 1) {
        *end = '\0';
        if (!listing->in_long_line)
            add_line(listing, next);
        listing->in_long_line = false;
    }
    if (next == text && size == sizeof(text)) {
        listing->in_long_line = true;
        next += size;
    }
    listing->offset += next - text;
    return next > text;
}

/* With part of a map, code that took another's place would get that one's name. */
static bool give_up(struct listing *listing)
{
    listing->is_refused = true;
    jit_map_deinit(&listing->code);
    warnings_add(listing->warnings,
                 "%s is over %s or lists over %s functions, so generated code is left unnamed",
                 listing->path, format_size(MAX_FILE_SIZE).text, format_count(MAX_ENTRIES).text);
    return false;
}

/* Lines have no times. Those found together count from the file's last change. */
bool listing_read(struct listing *listing, uint64_t now)
{
    struct stat status;

    listing->read_at = now;
    if (listing->fd < 0 && listing->root_fd >= 0 && !listing->is_refused)
        open_map(listing);
    if (listing->is_refused || listing->fd < 0 || fstat(listing->fd, &status) != 0)
        return false;
    if (status.st_size < listing->offset)
        listing->offset = 0;
    if (status.st_size == listing->offset)
        return false;

    uint64_t changed = nanoseconds_of(status.st_mtim) - wall_time_of(0);
    if (changed > listing->written_at)
        listing->written_at = changed < now ? changed : now;
    if (status.st_size > MAX_FILE_SIZE)
        return give_up(listing);

    off_t start = listing->offset;
    listing->first_read_at = listing->first_read_at ?: now;
    for (off_t end = listing->offset + MAX_READ_AT_ONCE;
         listing->offset < end && read_lines(listing);) {
        if (listing->code.count > MAX_ENTRIES)
            return give_up(listing);
    }
    return listing->offset > start;
}

void listing_read_all(struct listing *listing)
{
    for (int i = 0; i <= MAX_FILE_SIZE / MAX_READ_AT_ONCE && listing_read(listing, monotonic_now());
         i++)
        continue;
}

void listing_close(struct listing *listing)
{
    listing_read_all(listing);
    close_files(listing);
}

bool listing_is_awaited(const struct listing *listing)
{
    return listing->root_fd >= 0 && !listing->is_refused &&
           (!listing->first_read_at || listing->read_at < listing->first_read_at + WRITING_TIME);
}

#include "daemon/process/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "lib/base/clock.h"

enum {
    READ_SIZE = 64 << 10
};

static bool read_text(struct maps *maps, pid_t pid)
{
    AUTO_CLOSE int fd = process_open(pid, "maps", O_RDONLY);
    ssize_t got = fd;

    for (; fd >= 0; maps->text.count += got) {
        vector_reserve(&maps->text, maps->text.count + READ_SIZE);
        got = read(fd, maps->text.items + maps->text.count, READ_SIZE);
        if (got <= 0)
            break;
    }
    if (got < 0)
        return false;
    vector_push(&maps->text, '\0');
    return true;
}

bool maps_read_all(struct maps *maps, pid_t pid)
{
    *maps = (struct maps){0};
    if (!read_text(maps, pid))
        return false;

    uint64_t now = monotonic_now();
    char *rest = maps->text.items;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        struct mapped_file map = {.time = now};
        unsigned major, minor;
        uint64_t end;
        int path_at = 0;

        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &map.start,
                   &end, map.access, &map.offset, &major, &minor, &map.inode, &path_at) < 7)
            continue;
        map.size = end - map.start;
        map.device = makedev(major, minor);
        map.path = line + path_at;
        vector_push(&maps->mappings, map);
    }
    return true;
}

void maps_deinit(struct maps *maps)
{
    vector_deinit(&maps->mappings);
    vector_deinit(&maps->text);
}

#include "daemon/inject/patch/memory_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "daemon/process/process.h"

#define ANONYMOUS_NAME "/dev/zero (deleted)"

int open_mapping(pid_t pid, uint64_t start, uint64_t size)
{
    AUTO_FREE char *entry = format_string("map_files/%" PRIx64 "-%" PRIx64, start, start + size);

    return process_open(pid, entry, O_PATH);
}

/* Looks before it opens, as the target could have swapped it for anything. */
int reopen_shared_memory(int link, bool is_anonymous)
{
    AUTO_FREE char *path = format_string("/proc/self/fd/%d", link);
    AUTO_CLOSE int sample = memfd_create("", MFD_CLOEXEC);
    char name[sizeof(ANONYMOUS_NAME) + 1] = "";
    struct stat status, known;

    if (fstat(link, &status) != 0 || fstat(sample, &known) != 0 || status.st_dev != known.st_dev ||
        readlink(path, name, sizeof(name) - 1) < 0 ||
        (is_anonymous && strcmp(name, ANONYMOUS_NAME) != 0))
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

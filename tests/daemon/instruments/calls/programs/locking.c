/*
 * Has no privileges, and Debian's limit of 8 MiB of locked memory. For each line it locks all its
 * memory and takes 2 MiB more. With the argument "early" it has locked it before "ready" too.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "program.h"

enum {
    LIMIT = 8 << 20,
    MORE = 2 << 20,
    NOBODY = 65534,
};

OPAQUE const char *lock_and_grow(void)
{
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return strerror(errno);

    void *more = mmap(NULL, MORE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return more == MAP_FAILED || munmap(more, MORE) != 0 ? strerror(errno) : "locked";
}

int main(int argc, char **argv)
{
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LIMIT, LIMIT}) == 0);
    CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    CHECK(strcmp(argv[argc - 1], "early") != 0 || mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    for (int more = pause_at("ready"); more;)
        more = pause_at(lock_and_grow());
}

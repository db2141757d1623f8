/* Preloaded: kills the guardian just before its Nth ptrace or write into the target. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void step(void)
{
    static long steps;
    const char *last = getenv("DIE_AT_STEP");

    if (last && ++steps == strtol(last, NULL, 10))
        kill(getpid(), SIGKILL);
}

long ptrace(int request, pid_t tid, void *address, void *data)
{
    step();
    return ((__typeof__(&ptrace))dlsym(RTLD_NEXT, "ptrace"))(request, tid, address, data);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    step();
    return ((__typeof__(&pwrite))dlsym(RTLD_NEXT, "pwrite"))(fd, bytes, size, offset);
}

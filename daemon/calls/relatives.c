#include "daemon/calls/relatives.h"

#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"

enum {
    SHARING_CHECKS = 100 /* a millisecond apart */
};

/* A child of vfork shares the memory for a moment after its parent has been woken. */
static bool shares_memory(pid_t one, pid_t other)
{
    for (int i = 0; i < SHARING_CHECKS; i++) {
        if (syscall(SYS_kcmp, one, other, KCMP_VM, 0, 0) != 0)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
    return true;
}

static void list_children(pid_t pid, pid_t tid, pid_list *children)
{
    AUTO_FREE char *path = format_string("/proc/%d/task/%d/children", pid, tid);
    FILE *file = fopen(path, "re");

    if (!file)
        return;
    for (pid_t child; fscanf(file, "%d", &child) == 1;)
        vector_push(children, child);
    fclose(file);
}

pid_t relative_sharing_memory(const struct halt *halt)
{
    AUTO_FREE char *parent = process_status(halt->pid, "PPid");
    pid_list relatives = {0};
    pid_t sharer = 0;

    if (parent)
        vector_push(&relatives, strtol(parent, NULL, 10));
    vector_each (thread, &halt->threads)
        list_children(halt->pid, thread->tid, &relatives);
    vector_each (relative, &relatives) {
        if (!sharer && shares_memory(halt->threads.items[0].tid, *relative))
            sharer = *relative;
    }
    vector_deinit(&relatives);
    return sharer;
}

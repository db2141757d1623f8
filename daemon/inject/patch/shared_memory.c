#include "daemon/inject/patch/shared_memory.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>

bool processes_share_memory(pid_t one, pid_t other)
{
    return syscall(SYS_kcmp, one, other, KCMP_VM, 0, 0) == 0;
}

static void list_threads_of_others(pid_t pid, pid_list *tids)
{
    pid_t live = live_thread(pid);
    pid_list all = {0};

    list_pids("/proc", &all);
    vector_each (other, &all) {
        if (*other != pid && processes_share_memory(live, *other))
            process_list_threads(*other, tids);
    }
    vector_deinit(&all);
}

bool memory_is_shared(pid_t pid)
{
    pid_list tids = {0};

    list_threads_of_others(pid, &tids);

    bool is_shared = tids.count;
    vector_deinit(&tids);
    return is_shared;
}

void shared_memory_list_threads(pid_t pid, pid_list *tids)
{
    process_list_threads(pid, tids);
    list_threads_of_others(pid, tids);
}

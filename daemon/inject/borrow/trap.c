#include "daemon/inject/borrow/trap.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "daemon/inject/borrow/process_memory.h"
#include "lib/base/units.h"
#include "machine/patch.h"

#define CLOCK_PERIOD (30 * MICROSECOND)

static uint64_t bit_of(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* If it can, one that does nothing should it arrive after all. */
static int choose_signal(pid_t tid)
{
    uint64_t in_use = status_number(tid, "SigBlk", 16) | status_number(tid, "SigCgt", 16);

    if (!(in_use & bit_of(SIGURG)))
        return SIGURG;
    return in_use & bit_of(SIGWINCH) ? SIGSTOP : SIGWINCH;
}

static int open_event(const struct trap *trap, struct perf_event_attr *event)
{
    event->size = sizeof(*event);
    event->disabled = event->exclude_kernel = event->exclude_hv = true;

    AUTO_CLOSE int fd =
        syscall(SYS_perf_event_open, event, trap->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, trap->tid}) != 0 ||
        fcntl(fd, F_SETSIG, trap->signal) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) != 0)
        return -1;
    return take_fd(&fd);
}

bool trap_set(struct trap *trap, pid_t tid, bool knows_signal_mask)
{
    *trap = (struct trap){tid, knows_signal_mask ? choose_signal(tid) : SIGSTOP, .breakpoint = -1};
    trap->clock = open_event(trap, &(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                             .config = PERF_COUNT_SW_TASK_CLOCK,
                                                             .sample_period = CLOCK_PERIOD});
    trap->is_set = trap->clock >= 0;
    return trap->is_set;
}

void trap_add_breakpoint(struct trap *trap, uint64_t pc)
{
    trap->breakpoint = open_event(trap, &(struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                                                  .bp_type = HW_BREAKPOINT_X,
                                                                  .bp_addr = pc,
                                                                  .bp_len = BREAKPOINT_LENGTH,
                                                                  .sample_period = 1});
}

/* Disabling waits for a signal that is being sent; closing alone might not. */
static void close_event(int fd)
{
    if (fd < 0)
        return;
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    close(fd);
}

void trap_clear(struct trap *trap)
{
    if (!trap->is_set)
        return;
    close_event(trap->clock);
    close_event(trap->breakpoint);
    trap->is_set = false;
}

bool trap_is_pending(const struct trap *trap)
{
    return trap->signal && (status_number(trap->tid, "SigPnd", 16) & bit_of(trap->signal)) &&
           !(status_number(trap->tid, "SigBlk", 16) & bit_of(trap->signal));
}

bool trap_sent(const struct trap *trap, const siginfo_t *signal)
{
    return signal->si_signo == trap->signal && signal->si_code >= POLL_IN &&
           signal->si_code <= POLL_HUP &&
           (signal->si_fd == trap->clock || signal->si_fd == trap->breakpoint);
}

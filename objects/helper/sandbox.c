#include "objects/helper/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/base/memory.h"
#include "lib/base/units.h"

#define MOST_MEMORY (2048 * MIB)
#define LARGEST_UNPACKED_FILE (256 * MIB)
#define CACHE_FOLDER "kiri-debuginfod"

enum {
    /*
     * No distribution gives out ids from here on. The downloader has this one, and keeps its cache
     * from run to run. A parser adds its pid.
     */
    FIRST_OWN_ID = 0x70000000,
    NOBODY = 65534,
};

static const int parser_calls[] = {
    SCMP_SYS(recvmsg),         SCMP_SYS(sendmsg),
    SCMP_SYS(sigaltstack),     SCMP_SYS(pread64),
    SCMP_SYS(write),           SCMP_SYS(close),
    SCMP_SYS(fstat),           SCMP_SYS(newfstatat),
    SCMP_SYS(memfd_create),    SCMP_SYS(brk),
    SCMP_SYS(munmap),          SCMP_SYS(mremap),
    SCMP_SYS(madvise),         SCMP_SYS(futex),
    SCMP_SYS(getrandom),       SCMP_SYS(clock_gettime),
    SCMP_SYS(restart_syscall), SCMP_SYS(sysinfo),
    SCMP_SYS(rt_sigreturn),    SCMP_SYS(exit_group),
    SCMP_SYS(rt_sigaction),    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(ppoll),
};

/* What libcurl, TLS and the name services call varies, so this lists what they may not. */
static const int calls_denied_to_downloader[] = {
    SCMP_SYS(execve),
    SCMP_SYS(execveat),
    SCMP_SYS(ptrace),
    SCMP_SYS(process_vm_readv),
    SCMP_SYS(process_vm_writev),
    SCMP_SYS(pidfd_open),
    SCMP_SYS(kill),
    SCMP_SYS(unshare),
    SCMP_SYS(setns),
    SCMP_SYS(mount),
    SCMP_SYS(bpf),
    SCMP_SYS(perf_event_open),
    SCMP_SYS(io_uring_setup),
    SCMP_SYS(userfaultfd),
    SCMP_SYS(keyctl),
    SCMP_SYS(listen),
};

/* Where the daemon may not change ids, as without root, the helper keeps the daemon's. */
static bool drop_privileges(uid_t id, struct error *error)
{
    struct __user_cap_header_struct self = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
    /* A user namespace has few ids. */
    if (setgroups(0, NULL) == 0 && setresgid(id, id, id) != 0)
        (void)!setresgid(NOBODY, NOBODY, NOBODY);
    if (setresuid(id, id, id) != 0)
        (void)!setresuid(NOBODY, NOBODY, NOBODY);
    return (syscall(SYS_capset, &self, none) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
            prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) ||
           fail(error, "cannot drop its privileges: %m");
}

static bool load_filter(scmp_filter_ctx filter, uint32_t action, const int *calls, size_t count,
                        struct error *error)
{
    for (size_t i = 0; i < count; i++)
        seccomp_rule_add(filter, action, calls[i], 0);
    errno = -seccomp_load(filter);
    if (errno)
        return fail(error, "cannot install its seccomp filter: %m");
    seccomp_release(filter);
    return true;
}

static void lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;

    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = MIN(most, limit.rlim_cur);
    setrlimit(resource, &limit);
}

static void limit_memory(void)
{
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    (void)!write(score, "1000", strlen("1000")); /* the first to go */
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_FSIZE, LARGEST_UNPACKED_FILE);
#ifndef __SANITIZE_ADDRESS__
    lower_limit(RLIMIT_DATA,
                MIN(MOST_MEMORY, (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / 4));
#endif
}

bool sandbox_enter_parser(struct error *error)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    struct scmp_arg_cmp not_executable = SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0);

    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1, not_executable);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mprotect), 1, not_executable);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1, SCMP_A1(SCMP_CMP_EQ, F_GETFD, 0));
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
                     SCMP_A1(SCMP_CMP_EQ, F_DUPFD_CLOEXEC, 0));
    limit_memory();
    return drop_privileges(FIRST_OWN_ID + getpid(), error) &&
           load_filter(filter, SCMP_ACT_ALLOW, parser_calls, COUNT_OF(parser_calls), error);
}

/* It becomes the current folder, as its parents may be closed to its owner. */
static bool enter_own_cache(const char *usual_parent, struct error *error)
{
    const char *parent = getenv("DEBUGINFOD_CACHE_PATH") ?: usual_parent;
    AUTO_FREE char *path = format_string("%s/" CACHE_FOLDER, parent);
    struct stat status;

    mkdir(parent, 0755);

    bool is_new = mkdir(path, 0700) == 0;
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || fchdir(folder) != 0 || fstat(folder, &status) != 0)
        return fail(error, "cannot keep downloads in %s: %m; set DEBUGINFOD_CACHE_PATH", path);
    if (status.st_uid != geteuid() && status.st_uid != FIRST_OWN_ID && status.st_uid != NOBODY)
        return fail(error, "cannot keep downloads in %s, which is another user's", path);
    if (is_new && fchown(folder, FIRST_OWN_ID, FIRST_OWN_ID) != 0)
        (void)!fchown(folder, NOBODY, NOBODY);
    setenv("DEBUGINFOD_CACHE_PATH", ".", 1);
    return true;
}

/*
 * An ordinary user stays who they are, and shares a cache with their debugger. A service that may
 * change its user but is not root has nowhere lasting to put one.
 */
bool sandbox_enter_downloader(struct error *error)
{
    uid_t user = geteuid();

    return (user != 0 || enter_own_cache("/var/cache", error)) &&
           drop_privileges(FIRST_OWN_ID, error) &&
           (user == 0 || user == geteuid() || enter_own_cache("/var/tmp", error)) &&
           load_filter(seccomp_init(SCMP_ACT_ALLOW), SCMP_ACT_ERRNO(EPERM),
                       calls_denied_to_downloader, COUNT_OF(calls_denied_to_downloader), error);
}

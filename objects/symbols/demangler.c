#include "objects/symbols/demangler.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "lib/base/memory.h"
#include "lib/base/units.h"

/* libiberty's own limit refuses names over 1,024 bytes, which real templates exceed. */
#define CPP_OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT)
#define MAX_CPP_INPUT 4096
#define MAX_TEMPLATES_TIMES_REFERENCES 32768
#define MAX_CPU_TIME (20 * MILLISECOND)
#define ALARM_SIGNAL SIGVTALRM

/* libiberty cannot be told to stop, but these functions hold no resources, so we may jump out. */
struct attempt {
    sigjmp_buf escape;
    size_t length;
    char text[MAX_NAME_LENGTH];
};

typedef int demangler(const char *, int, demangle_callbackref, void *);

static void append(const char *text, size_t length, void *context)
{
    struct attempt *attempt = context;

    if (length > sizeof(attempt->text) - attempt->length)
        siglongjmp(attempt->escape, 1);
    memcpy(attempt->text + attempt->length, text, length);
    attempt->length += length;
}

static void give_up(int number, siginfo_t *information, void *context)
{
    (void)number;
    (void)context;
    if (information->si_code == SI_TIMER)
        siglongjmp(((struct attempt *)information->si_value.sival_ptr)->escape, 1);
}

static void mask_alarm(int how)
{
    sigset_t alarm;

    sigemptyset(&alarm);
    sigaddset(&alarm, ALARM_SIGNAL);
    pthread_sigmask(how, &alarm, NULL);
}

/* For a name that can take any amount of time without output. */
static int run_with_alarm(demangler *language, const char *mangled, int options,
                          struct attempt *attempt)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = ALARM_SIGNAL,
                             .sigev_value.sival_ptr = attempt,
                             ._sigev_un._tid = gettid()};
    volatile int demangled = 0;
    timer_t timer;

    sigaction(ALARM_SIGNAL,
              &(struct sigaction){.sa_sigaction = give_up, .sa_flags = SA_SIGINFO | SA_NODEFER},
              NULL);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return 0;
    if (!sigsetjmp(attempt->escape, 0)) {
        mask_alarm(SIG_UNBLOCK);
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = MAX_CPU_TIME}, NULL);
        demangled = language(mangled, options, append, attempt);
    }
    timer_settime(timer, 0, &(struct itimerspec){0}, NULL);
    timer_delete(timer);
    return demangled;
}

static char *run(demangler *language, const char *mangled, int options, bool may_spin)
{
    struct attempt attempt;

    attempt.length = 0;
    if (sigsetjmp(attempt.escape, 0))
        return NULL;

    int demangled = may_spin ? run_with_alarm(language, mangled, options, &attempt)
                             : language(mangled, options, append, &attempt);
    if (!demangled || !attempt.length)
        return NULL;
    return format_string("%.*s", (int)attempt.length, attempt.text);
}

char *demangler_run_rust(const char *mangled)
{
    /* It counts up to a binder's number of lifetimes, even where it prints nothing. */
    bool may_spin = mangled[1] == 'R' && fnmatch("*[FD]G[!_][!_]*", mangled, 0) == 0;

    /* Only Punycode makes it allocate, and an alarm must not interrupt that. */
    if (may_spin && fnmatch("*u[0-9]*", mangled, 0) == 0)
        return NULL;
    return run(rust_demangle_callback, mangled, 0, may_spin);
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

char *demangler_run_cpp(const char *mangled)
{
    /* The printer puts a table of this size on the stack. */
    size_t references = count_of(mangled, "RT") + count_of(mangled, "OT") +
                        count_of(mangled, "RS") + count_of(mangled, "OS");
    if (strlen(mangled) > MAX_CPP_INPUT ||
        count_of(mangled, "I") * references > MAX_TEMPLATES_TIMES_REFERENCES)
        return NULL;

    bool has_pack = strstr(mangled, "Dp") || strstr(mangled, "sp") || strstr(mangled, "sZ") ||
                    strstr(mangled, "sP");
    return run(cplus_demangle_v3_callback, mangled, CPP_OPTIONS, has_pack);
}

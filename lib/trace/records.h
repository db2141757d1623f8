/*
 * What a trace says, as values. The writer takes these and the reader gives them back; only this
 * folder knows how they are stored (docs/trace-format.md). Enum values are stored: never renumber.
 *
 * Times are nanoseconds since `trace_header.start`. Strings are arbitrary bytes from the target,
 * never NULL, and "" where unknown. Ids start at 1; 0 means none.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/intern.h"

enum trace_feature {
    TRACE_WALL = 1 << 0,      /* waiting time was recorded */
    TRACE_CALLS = 1 << 1,     /* calls were counted */
    TRACE_CALLERS = 1 << 2,   /* by caller too */
    TRACE_PROBED = 1 << 3,    /* --table's probes distort time; only in release 0.1.0 */
    TRACE_NO_KERNEL = 1 << 4, /* time in the kernel is one lump, not sampled */
    TRACE_REASONS = 1 << 5,   /* waits have reasons and wakers */
};

enum trace_unit {
    TRACE_EVENTS = 0,
    TRACE_BYTES = 1,
    TRACE_NANOSECONDS = 2,
};

enum trace_metric_kind {
    TRACE_FLOW = 0,  /* adds up over time: bytes allocated, page faults */
    TRACE_LEVEL = 1, /* is held until it is released: bytes live */
};

/* Something other than time that was sampled. Time itself is metric 0, which every trace has. */
struct trace_metric {
    const char *name; /* for --metric: "allocated", "page-faults" */
    enum trace_unit unit;
    enum trace_metric_kind kind;
    uint64_t period; /* the amount that one sample nominally stands for */
};

#define TRACE_ALLOCATED "allocated"
#define TRACE_LIVE "live"
#define TRACE_RESIDENT "resident"

enum {
    TRACE_MAX_METRICS = 64
};

struct trace_header {
    uint64_t start;        /* nanoseconds since the Unix epoch */
    uint64_t recording_id; /* random; the files of one rotated recording share it */
    uint64_t part;         /* 0, 1, 2... among those files */
    uint64_t frequency;    /* nominal samples a second of CPU time */
    uint64_t max_stack;    /* bytes */
    uint64_t features;     /* of enum trace_feature */
    const char *target;    /* for people: "pid 4321 (mecab)", "python3 manage.py" */
    const char *host;
    const char *kernel;
    const char *writer; /* "kiri-sampled 0.1.0" */
    size_t metric_count;
    const struct trace_metric *metrics; /* metric N is at index N - 1 */
};

enum trace_function_kind {
    TRACE_NATIVE = 0,
    TRACE_UNNAMED = 1,    /* code with no symbol: `name` is "object+0xSTART" */
    TRACE_KERNEL = 2,     /* `module` and `object` are "kernel" or a kernel module; no "_[k]" */
    TRACE_MARKER = 3,     /* not code: "[truncated]"; `module` and `object` are "" */
    TRACE_BEAM = 4,       /* `module` is "Elixir.Demo.Lattice" and `name` "connect/2", unquoted */
    TRACE_HASKELL = 5,    /* `module` is "Data.Map" and `name` "insert"; Agda too */
    TRACE_JIT = 6,        /* named by a perf map */
    TRACE_PYTHON = 7,     /* `module` is "shop.cart" and `name` "Cart.total" */
    TRACE_JAVA = 8,       /* `module` is "com.shop.Cart" and `name` "total" */
    TRACE_JAVASCRIPT = 9, /* `module` is "cart.js" and `name` "total" */
};

/* Whether `module` is the language's own, without which a name says little. */
static inline bool has_language_module(enum trace_function_kind kind)
{
    return kind == TRACE_BEAM || kind == TRACE_HASKELL || kind == TRACE_PYTHON ||
           kind == TRACE_JAVA || kind == TRACE_JAVASCRIPT;
}

#define TRACE_TRUNCATED "[truncated]"             /* the root of a stack that is not whole */
#define TRACE_UNKNOWN "[unknown]"                 /* an address in no mapping */
#define TRACE_KERNEL_LUMP "[kernel, not sampled]" /* see TRACE_NO_KERNEL */
#define TRACE_NOT_MEASURED "[not measured]"       /* CPU time that could not be sampled */
#define TRACE_GARBAGE_COLLECTION "[garbage collection]"
#define TRACE_COMPILATION "[compilation]"
#define TRACE_PREEMPTED "[waiting for a CPU]"
#define TRACE_THROTTLED "[throttled by its cgroup]"
#define TRACE_EXIT "[exit]" /* the stack of a waker that was ending, and had no memory left */
#define TRACE_TABLING "[lookups for --table]"
#define TRACE_PATCHING "[patching for --calls]"
#define TRACE_RESIDENT_MEMORY "[resident memory]"
#define TRACE_BUSY_WAIT "[scheduler busy-wait]"

/* Starts a marker that names callers which left no frame, and which the code allows but not all. */
#define TRACE_MAYBE_VIA "[maybe via "
#define TRACE_OWN_PACKAGE "main" /* that of such a marker, if a caller is the program's own */

enum {
    MAX_CANDIDATES = 3 /* that it names */
};

/* With an address after it, the name of a Haskell function that has a module and no symbol. */
#define TRACE_UNEXPORTED "unexported+0x"

struct trace_function {
    enum trace_function_kind kind;
    const char *name;   /* demangled */
    const char *module; /* the language's own, else the source file's name, else the object's */
    const char *object; /* path of the executable or library, or "[vdso]" */
    const char *file;   /* path of the source file that defines it */
    uint32_t line;

    /*
     * What tells it from another function for which all the above is the same: "util.c", "<u8>".
     * It should be the same in every build; one that starts with # need not be.
     */
    const char *variant;
    const char *shared_with; /* other functions that have this very code: their names, one a line */

    /* The library that a runtime says it is in: GHC's "text-2.0", or "main" for the program's own.
     */
    const char *package;
};

/* A place in a function. An inlined body refers to the place that it was inlined into. */
struct trace_location {
    uint32_t function;
    uint32_t inlined_into; /* a location, or 0 if `function` is a real one */
    const char *file;
    uint32_t line;

    /* Only for unnamed code, so that it can be named later. The writer also takes NULL. */
    const char *build_id; /* of the object, in hexadecimal */
    uint64_t address;     /* as in the object's file */
};

/* A stack is a path in a tree. A node is one real frame: a location with its inline chain. */
struct trace_node {
    uint32_t parent; /* the caller, or 0 for the outermost frame */
    uint32_t location;
};

/* A thread that changes its name or task is defined again. */
struct trace_thread {
    uint32_t pid, tid;
    const char *process_name;
    const char *name;
    const char *command_line; /* only with --arguments; the writer also takes NULL */
    const char *task; /* the Erlang process that it runs, by name or initial call; likewise */
};

enum trace_state {
    TRACE_RUNNING = 0,
    TRACE_WAITING = 1, /* off the CPU; one sample may stand for a wait of any length */
};

enum trace_reason {
    TRACE_REASON_UNKNOWN = 0, /* not recorded */
    TRACE_REASON_LOCK = 1,    /* a futex, a semaphore or a lock on a file */
    TRACE_REASON_DISK = 2,
    TRACE_REASON_PAGE_FAULT = 3,
    TRACE_REASON_NETWORK = 4, /* or a pipe, or a terminal */
    TRACE_REASON_POLL = 5,    /* for any event, or for a connection */
    TRACE_REASON_SLEEP = 6,   /* or a wait for a signal */
    TRACE_REASON_CHILD = 7,   /* for the end of a process or thread */
    TRACE_REASON_CPU = 8,
    TRACE_REASON_THROTTLED = 9,
    TRACE_REASON_STOPPED = 10,
    TRACE_REASON_OTHER = 11,
};

/*
 * What more is known of a waiting sample. A long wait is written in pieces as it passes. Its last
 * piece, the thread's next sample that does not go on, has the count and the waker for them all.
 */
struct trace_wait {
    enum trace_reason reason;
    bool goes_on;
    const char *lock; /* a futex: "queue_lock", "pool+0x28" or "0x7f3a5c000b70"; NULL or "" */
    uint64_t length;  /* of the wait that was sampled, so far; the weight may include others */
    uint64_t count;   /* of the waits that it stands for; 0 if other samples count it */

    /*
     * Who woke it was looked at for one such wait in `waker_scale`; 0 if not for this one. No
     * thread then means a timer, a device, or a process that was not followed.
     */
    uint64_t waker_scale;
    uint32_t waker_thread, waker_node;
};

struct trace_sample {
    uint64_t time;   /* stored to 100 us; the END of the time that the sample stands for */
    uint64_t weight; /* the nanoseconds that it stands for */
    uint32_t thread;
    uint32_t node; /* the innermost frame; never 0 */
    enum trace_state state;
    struct trace_wait wait;
};

/*
 * A sample of another metric than time. It caught one event of `size`, such as an allocation, with
 * the chance size / amount, and so stands for `amount`.
 *
 * A level's sample is written when it is taken, and again with the same figures when it is
 * released. A level starts from nothing in each file and after each reset, so the writer then first
 * repeats all samples that are still held. A lost part of the trace thus never leaves a leak.
 */
struct trace_amount {
    uint64_t time; /* stored to 100 us, as is `since` */
    uint32_t metric;
    uint32_t thread, node; /* where it was taken, whoever releases it; never 0 */
    uint64_t amount;
    uint64_t size; /* 0 if it is not known */

    /* Only of a level. */
    int64_t since; /* when it was taken; negative if before this file's start */
    bool released;
};

/* Something went wrong `count` times since the previous such record. */
enum trace_loss_cause {
    TRACE_LOST_RING_FULL = 0,   /* samples: the daemon did not keep up */
    TRACE_LOST_THROTTLED = 1,   /* samples, estimated: the kernel paused the timer */
    TRACE_LOST_MAPPINGS = 2,    /* samples: dropped, as their mappings were not known */
    TRACE_LOST_WAITS = 3,       /* waits that were not recorded */
    TRACE_CUT_BY_MAX_STACK = 4, /* not lost: [truncated] samples that --max-stack would mend */
    TRACE_LOST_UNTRACKED = 5,   /* samples of a level, whose release could not be followed */
};

enum {
    TRACE_LOSS_CAUSES = TRACE_LOST_UNTRACKED + 1
};

struct trace_loss {
    uint64_t time;
    enum trace_loss_cause cause;
    uint64_t count;
    uint32_t metric; /* whose samples they were */
};

/*
 * Calls between two moments, about a second apart. With `caller` 0 these are all calls of
 * `function`. Otherwise they are the part that came from `caller`, a real function, and are not
 * to be added to the former. Each file has a record, if only with a count of 0, of every process
 * that was counted.
 */
struct trace_calls {
    uint64_t since, time;
    uint32_t pid;
    uint32_t function, caller;
    uint64_t count;
};

/*
 * Whether a function's calls are counted; in each file, before any counts of it. A function with
 * no such record was not asked for. One name may have several bodies, and so several records.
 * A counted function that also ran uncounted has a second record, which may come after its counts.
 */
struct trace_coverage {
    uint32_t function;
    bool counted;       /* if so, no `trace_calls` means no calls */
    bool inlined;       /* DWARF shows inlined copies, whose calls cannot be counted */
    const char *reason; /* why not counted: "shorter than a jump" */
};

struct trace_table_step {
    const char *name; /* the argument's */
    bool by_address;  /* a pointer */
    bool is_doubtful; /* it was compared neither by value nor as the user asked */
    struct intern_statistics statistics; /* only lookups and insertions, unless `hashed` */
    const char *kind;                    /* "C string"; NULL or "" if it was not recorded */
};

enum {
    TRACE_CACHE_COUNT = 3
};

static inline uint32_t trace_cache_size(int index)
{
    return (const uint32_t[TRACE_CACHE_COUNT]){64, 1024, 65536}[index];
}

/* Caches of those sizes that drop the key least recently used. */
struct trace_caches {
    uint64_t replayed, covered;       /* lookups that went through them, and that those stand for */
    uint64_t hits[TRACE_CACHE_COUNT]; /* of the latter */
};

/* What tells whether a cache would pay, and be right. Nothing but 64-bit counts. */
struct trace_memo {
    uint64_t unread; /* calls whose arguments could not be read, which are no lookups */
    uint64_t exits;  /* lookups whose return was seen */
    uint64_t results, new_results;
    uint64_t compared, conflicts; /* with their key's first result; and those that differed */
    uint64_t old_time, new_time;  /* nanoseconds in the calls with exits */
    struct trace_caches caches;
};

/*
 * A table's figures from the start of the recording up to `time`, so they only grow. Each file
 * starts with the figures at its time 0. The last step's insertions are the table's new calls.
 */
struct trace_table {
    uint64_t time;
    const char *name;  /* "calls.c:cost/2", or "stacks" for one of the daemon's own */
    bool internal;     /* one of the daemon's own */
    bool hashed;       /* the hash measures were taken */
    uint64_t capacity; /* most entries; 0 for no limit */
    uint64_t unplaced; /* lookups that a full table could call neither old nor new */
    size_t step_count;
    const struct trace_table_step *steps;

    const char *result_kind; /* as a step's; without one, `memo` is not measured */
    bool result_is_doubtful;
    struct trace_memo memo;
};

/* A sentence that every report should pass on, such as a warning from the recording. */
struct trace_note {
    const char *text;
};

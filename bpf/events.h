/* What the sampler's BPF programs send to the daemon, and the settings that both must agree on. */
#pragma once

#include <linux/types.h>

#include "arch/hook_report.h"
#include "bpf/runtimes/settings.h"
#include "bpf/wait_facts.h"
#include "machine/registers.h"

enum {
    PID_LIMIT = 1 << 22, /* the kernel's highest pid_max */
    CPU_LIMIT = 8192,    /* and NR_CPUS */
    MAX_KERNEL_FRAMES = 127,
    MAX_REGIONS = 8,
    STACK_PAGE_SIZE = 4096, /* divides the size of any page */
    WEIGHT_UNIT = 1024,
    MAX_EVENT_KINDS = 8,
    SLOTS_WITH_NESTING = 4, /* of scratch space, for a CPU: a task, and three interrupts deep */
    PART_SIZE = 128 << 10,  /* the most data that is sent at once */
};

enum follow_mode {
    FOLLOW_MARKED, /* the marked processes, and their children */
    FOLLOW_CGROUP,
    FOLLOW_ALL,
};

enum message_kind {
    MESSAGE_RUNNING,    /* `weight` is nanoseconds */
    MESSAGE_WAIT_BEGIN, /* `weight` is its scale */
    MESSAGE_WAIT_END,   /* a `wait_message`; `weight` is its scale, or 0 if a scan sent its stack */
    MESSAGE_WAIT_TAIL,  /* a `wait_message`, of a wait whose stack was not sent */
    MESSAGE_WAKING,     /* wakes the thread `place`; `weight` is its scale; bare if `pid` is 0 */
    MESSAGE_PART,     /* a `stack_message` with data for this CPU's next message of another kind */
    MESSAGE_HOTPLUG,  /* a bare `message_header`; the CPU `place` is coming or going */
    MESSAGE_WAKE,     /* says nothing more */
    MESSAGE_CPU_USED, /* likewise; a slow timer has found a followed task there */
    MESSAGE_FAULT,    /* likewise; `weight` is the address of an instruction that faulted */
    MESSAGE_ALLOCATION, /* `weight` is its scale, in WEIGHT_UNITs */
    MESSAGE_RELEASE,    /* a `release_message` */
    MESSAGE_EVENT,      /* of the kind `place`; `weight` is how many, in WEIGHT_UNITs */
};

/* Set in the place of a thread that waits for anything but a CPU. */
#define PLACE_BLOCKED (1U << 31)

enum message_fate {
    FATE_OPEN,
    FATE_PASSED_OVER, /* others will stand for it */
    FATE_LOST,        /* the ring was full */
};

struct message_header {
    __u64 time;
    __u32 pid, tid; /* in the daemon's namespace */
    __u32 kind;
    __u32 place; /* of a wait: equal for those that are likely to have one stack */
    __u64 weight;
};

/* A copy of memory, or a runtime's section. */
struct region_header {
    __u64 address;
    __u32 size;
    __u16 cut;
    __u16 kind; /* a `section_kind` */
};

struct stack_message {
    struct message_header header;
    __u64 registers[REGISTER_COUNT]; /* the pc is 0 if there is no user side */
    struct region_header regions[MAX_REGIONS];
    __u16 region_count;
    __u16 kernel_frame_count;
    __u32 window; /* if the native stack's top is not known: how much of it is wanted */
    __u16 slot;   /* of scratch space */
    __u8 is_32_bit;
    struct wait_cause cause; /* of MESSAGE_WAIT_BEGIN */
    struct allocation_facts allocation;

    /* BPF's own, while it builds the message. */
    __u8 fate;
    __u64 stack_pointer; /* past a signal handler's alternate stack */
    __u32 has_current_stack;
    __u32 draw;
    __u64 budget;
    __u64 allowance; /* the size that it may grow to; 0 if not yet drawn */

    __u32 earlier_size; /* of the data that went ahead in parts */
    __u32 data_size;
    __u8 data[]; /* the kernel's frames, then each region's bytes */
};

/* A scan cannot read another task's memory, so it sends no data: the daemon does the copying. */
struct scan_message {
    __u64 wait_key; /* to check afterwards that the thread stayed asleep */
    __u64 thread_pointer;
    struct stack_message stack;
};

struct release_message {
    struct message_header header;
    struct allocation_facts facts;
};

struct wait_message {
    struct message_header header;
    struct wait_outcome outcome;
};

/* A followed thread, by its kernel pid. */
struct wait_state {
    __u64 since; /* 0 while it runs */
    __u64 woken; /* before `since` while it is blocked */
    __u32 pid, tid;
    __u32 place;
    __u32 flags;       /* of enum wait_flag: those that must be read as the wait begins */
    __u32 sent;        /* whether the daemon was told of this wait */
    __u32 scale;       /* it was chosen as one in so many; 0 if it was not */
    __u32 waker_scale; /* likewise its waker */
    __u32 waker_cost;  /* that one's stack, in budgets; 0 if none was sent */
    __u64 unsent;      /* nanoseconds of tails, less than a unit */
    __u64 queue, queue_throttled; /* where it waits for a CPU, and that queue's throttled time */
};

/* The most data in a message, with all its parts. */
#define DATA_CAPACITY(max_stack) (MAX_KERNEL_FRAMES * sizeof(__u64) + 2 * (max_stack))

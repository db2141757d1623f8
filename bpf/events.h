/* What the sampler's BPF programs send to the daemon, and the settings that both must agree on. */
#pragma once

#include <linux/types.h>

#include "machine/registers.h"

enum {
    PID_LIMIT = 1 << 22, /* the kernel's highest pid_max */
    MAX_KERNEL_FRAMES = 127,
    MAX_REGIONS = 3,
    STACK_PAGE_SIZE = 4096,

    /* See waits.h. In nanoseconds. */
    WAIT_HEAD = 250000,
    WAIT_TAIL_UNIT = 10000000,
};

enum follow_mode {
    FOLLOW_MARKED, /* the marked processes, and their children */
    FOLLOW_CGROUP,
    FOLLOW_ALL,
};

enum message_kind {
    MESSAGE_RUNNING,    /* `weight` is nanoseconds */
    MESSAGE_WAIT_BEGIN, /* `weight` is how many short waits this one stands for */
    MESSAGE_WAIT_END,   /* a bare `message_header` */
    MESSAGE_WAIT_TAIL,  /* likewise; `weight` is nanoseconds of waits whose stacks were not sent */
};

enum {
    PLACE_PREEMPTED = 0
};

struct message_header {
    __u64 time;
    __u32 pid, tid; /* in the daemon's namespace */
    __u32 kind;
    __u32 place; /* of a wait: a hash of its pc and depth, or PLACE_PREEMPTED */
    __u64 weight;
};

struct region_header {
    __u64 address;
    __u32 size;
    __u32 cut;
};

struct stack_message {
    struct message_header header;
    __u64 registers[REGISTER_COUNT]; /* the pc is 0 if there is no user side */
    struct region_header regions[MAX_REGIONS];
    __u16 region_count;
    __u16 kernel_frame_count;
    __u32 data_size;
    __u8 data[]; /* the kernel's frames, then each region's bytes */
};

/* A scan cannot read another task's memory, so it sends no data: the daemon reads the region. */
struct scan_message {
    __u64 wait_key; /* to check afterwards that the thread stayed asleep */
    struct stack_message stack;
};

/* A followed thread, by its kernel pid. */
struct wait_state {
    __u64 since; /* 0 while it runs */
    __u32 pid, tid;
    __u32 place;
    __u32 sent;   /* whether the daemon was told of this wait */
    __u64 unsent; /* nanoseconds of tails, less than a unit */
};

/* The most data in a message. */
#define DATA_CAPACITY(max_stack) (MAX_KERNEL_FRAMES * sizeof(__u64) + 2 * (max_stack))

/* The verifier checks an offset and a size apart, so there must be room for the largest of each. */
#define SCRATCH_SIZE(max_stack)                                                                    \
    (sizeof(struct scan_message) + DATA_CAPACITY(max_stack) + (max_stack) + STACK_PAGE_SIZE)

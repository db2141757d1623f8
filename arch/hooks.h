/*
 * A hook is the part of an allocator's stub that samples. Its quick path takes the size from a
 * countdown, or looks a freed address up in a small filter. Its slow path is arch/hooks/body.c,
 * which runs as a copy in the target. That calls the function itself to learn the result, and then
 * rings the bell: an instruction with a uprobe, which does nothing once the daemon is gone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/hook_report.h"

/* By their arguments. */
enum hook_kind {
    HOOK_NONE,

    /* The quick path counts these down. */
    HOOK_MALLOC,
    HOOK_CALLOC,
    HOOK_NEW, /* may throw, so its allocator's malloc is called in its place */
    HOOK_ALIGNED_NEW,

    /* These may end by jumping to one of the above, which must then know. */
    HOOK_REALLOC,
    HOOK_VALLOC,
    HOOK_MEMALIGN,
    HOOK_POSIX_MEMALIGN,
    HOOK_MMAP,
    HOOK_MREMAP,

    /* The function goes on as if nothing had happened. */
    HOOK_FREE,
    HOOK_MUNMAP,
    HOOK_GHC_NURSERY,
    HOOK_GHC_WORDS,
    HOOK_BEAM_HEAP,
    HOOK_BEAM_FRAGMENTS,
    HOOK_KIND_COUNT,
};

static inline bool hook_makes_the_call(enum hook_kind kind)
{
    return kind && kind < HOOK_FREE;
}

static inline bool hook_releases(enum hook_kind kind)
{
    return kind == HOOK_FREE || kind == HOOK_REALLOC || kind == HOOK_MUNMAP;
}

enum {
    HOOK_LANE_BITS = 6,
    HOOK_STACK_SHIFT = 16, /* threads' stacks are further apart than that */
    HOOK_BUCKET_BITS = 15,
    HOOK_BUCKET_SIZE = 8,
    HOOK_ADDRESS_SHIFT = 4,
};

#define HOOK_HASH 0x9e3779b1U
#define HOOK_MARK 0x6b69726968006f6bULL

/* Threads that share one can disturb its countdown, which being random loses nothing by that. */
struct hook_lane {
    uint64_t countdown, reserve; /* bytes to the next sample, together */
    uint64_t period;             /* with which they were drawn; 0 at first */
    uint64_t chance;
    uint64_t inside; /* threads in the slow path, whose stacks lead back into the arena */
    uint64_t padding[3];
};

/* Private to the process, and wiped in a forked child. */
struct hook_memory {
    struct hook_lane lanes[1 << HOOK_LANE_BITS];
    uint8_t counts[1 << HOOK_BUCKET_BITS];
    uint64_t buckets[1 << HOOK_BUCKET_BITS][HOOK_BUCKET_SIZE]; /* sampled addresses */
};

/* On the stack during the slow path. */
struct hook_frame {
    struct hook_report report;
    uint64_t kind, function;
    uint64_t return_address; /* the function's */
    struct hook_memory *memory;
    const uint64_t *period; /* 0 while nothing is to be sampled */
    void (*bell)(const struct hook_report *report);
    uint64_t result;
    uint64_t mark; /* the frame's address XOR HOOK_MARK, by which an unwinder finds it */
};

/* --- In the copy --- */

/* Returns whether the call has been made, and the function must return `result`. */
bool hook_run(struct hook_frame *frame);

/* Calls with a return address that stubs know, and with the function's own just above that. */
uint64_t hook_call(uint64_t function, const uint64_t *arguments, uint64_t return_address);

/* --- For the daemon --- */

/* Two functions, whose first instructions get the probes: that of --alloc, and that of tables. */
extern const uint8_t bell_code[];
extern const unsigned bell_code_size, table_bell_offset;

/* Offsets in the stubs of an arena with hooks. */
bool hooks_body_holds(uint64_t offset);
uint64_t hooks_return_point(void);

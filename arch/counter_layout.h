/*
 * The memory that stubs count in, as both they and the daemon see it.
 *
 * A thread's key is its stack pointer with the low bits set. No two threads run on one piece of
 * stack at a time, however they were made, so a counter that a key owns needs no lock.
 *
 * A page that is private to the process, and wiped in a forked child, has the bits to set. A child
 * thus owns nothing, and waits at the fork gate for counters of its own.
 *
 * The rest is shared with the daemon. It holds no pointer, as neither side may trust the other:
 * - The state of the gates.
 * - For each stub, a locked counter for calls that find no other.
 * - Lanes, each with a cell {owner, count} for each stub. A key's hash picks its lane.
 * - Or, for --callers, a hash table of edges {stub number + 1 and return address, cell, locked}.
 * - The memory of each --table; see table_memory.h.
 */
#pragma once

#include "machine/patch.h"

#define KEY_BITS 0x7ff    /* 2 KiB, the least that a signal needs of a stack */
#define KEY_HASH 0x13c6ef /* 2^21 divided by the golden ratio */
#define PRIVATE_KEY_BITS 0
#define PRIVATE_UNOWNED 8

#define GATES_RUNG 0
#define GATES_BYPASSED 64
#define GATES_TURN 72
#define GATES_SIZE 128

#define GATE_FORK 1
#define GATE_LOADER 2 /* the dynamic loader's list of objects changes */
#define GATE_EXEC 3
#define GATE_MODULE 4 /* an Erlang VM has listed one that it is loading */
#define LAST_GATE GATE_MODULE

#define CELL_SHIFT 4
#define CELL_COUNT 8
#define LANE_PROBES 4

#define EDGE_SHIFT 5
#define EDGE_CELL 8
#define EDGE_LOCKED 24
#define EDGE_ADDRESS_BITS ADDRESS_BITS
#define EDGE_LANE_BITS 4
#define EDGE_PROBES 64

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_STUBS_WITH_EDGES = (1 << (64 - EDGE_ADDRESS_BITS)) - 1,
};

struct private_page {
    uint64_t key_bits;
    uint64_t
        unowned; /* a child that cannot have counters of its own uses its parent's locked ones */
};

enum gate_bypass {
    GATES_IN_USE,
    GATES_TIMED_OUT, /* set by a thread that has waited in vain */
    GATES_OFF,
};

/* A gate is where a thread spins until the guardian has dealt with new code or a new process. */
struct gates {
    uint8_t rung[GATES_BYPASSED]; /* by gate: set again and again by a thread that waits */
    uint64_t bypassed;
    uint8_t turn[LAST_GATE + 1]; /* a change lets those pass that are waiting */
    uint64_t period;             /* of the hooks, in bytes */
};

struct cell {
    uint64_t owner, count;
};

struct edge {
    uint64_t key;
    struct cell cell;
    uint64_t locked;
};

struct counter_layout {
    uint32_t stub_count;
    uint32_t lane_bits; /* 0 with edges */
    uint32_t edge_bits; /* 0 with lanes */
    uint64_t table_offset, lane_size;
    uint64_t memos_offset, memo_size; /* for --table */
    uint32_t memo_levels;
    uint64_t size;
};

/* `budget` is roughly how much address space the counters may take. */
struct counter_layout counter_layout_plan(uint32_t stub_count, bool callers, uint64_t budget);

/* Makes room for so many tables, with a budget of their own. */
void counter_layout_add_memos(struct counter_layout *layout, unsigned count, uint64_t budget);

static inline uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

#endif

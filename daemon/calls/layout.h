/*
 * The memory that stubs count in, as both they and the daemon see it.
 *
 * Private to the target, and wiped in a forked child:
 * - Slots, {owner, distance}: a thread pointer, and the way to that thread's block. One more
 *   follows them, whose block is shared by the threads that find no slot.
 * - Shortcuts: the same for each stub, so that one thread gets by without hashing.
 * - Scratch: where a distance of 0 leads, so that a child counts where nobody looks.
 *
 * Shared with the daemon. It holds no pointer, as neither side may trust the other:
 * - Gates, {requested, served, abandoned}, in a page of their own.
 * - A block for each slot: a counter for each stub, then with --callers a hash table of edges,
 *   {stub number + 1 and return address, count}.
 */
#pragma once

#define SLOT_SHIFT 4
#define SLOT_DISTANCE 8
#define SLOT_HASH 0x9e3779b1
#define SLOT_PROBES 8

#define EDGE_SHIFT 4
#define EDGE_COUNT 8
#define EDGE_ADDRESS_BITS 48
#define EDGE_PROBES 64

#define GATE_SHIFT 6
#define GATE_REQUESTED 0
#define GATE_SERVED 8
#define GATE_ABANDONED 16
#define GATE_SPINS (1 << 25) /* about a second */

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_STUBS = (1 << (64 - EDGE_ADDRESS_BITS)) - 1,
    GATES_SIZE = 4096,
};

struct slot {
    uint64_t owner, distance;
};

struct edge {
    uint64_t key, count;
};

struct gate_state {
    _Alignas(1 << GATE_SHIFT) uint64_t requested;
    uint64_t served, abandoned;
};

struct layout {
    uint32_t stub_count;
    uint32_t slot_bits; /* 0: every thread uses the shared block, with locked instructions */
    uint32_t edge_bits; /* 0: callers are not counted */
    uint64_t edges_offset, block_size;
    uint64_t shortcuts_offset, scratch_offset, private_size, shared_size;
};

/* `budget` is roughly how much address space the blocks may take; 0 for one shared block. */
struct layout layout_plan(uint32_t stub_count, bool callers, uint64_t budget);

/* With the one for the shared block. */
static inline uint64_t layout_slot_count(const struct layout *layout)
{
    return (UINT64_C(1) << layout->slot_bits) + 1;
}

/* The slots and shortcuts, which take `scratch_offset` bytes. */
void layout_fill_slots(const struct layout *layout, uint64_t private_address,
                       uint64_t shared_address, struct slot *slots);

static inline uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

#endif

/*
 * A message is put together in this CPU's scratch space, and sent at its exact size. Data that
 * outgrows the space is sent ahead in parts, which the daemon joins.
 *
 * Large samples are thinned out, so that on average none costs more than `byte_budget`: one of N
 * times that size is sent with the chance 1/N, and weighs N times as much.
 */
#pragma once

#include "bpf/kernel_types.h"
#include "bpf/variables.h"

#define LEAST_BUDGET 4096
#define GOLDEN_RATIO 0x9e3779b9U /* its fraction, in 32 bits */

/* Its one entry is the ring to the daemon, which exchanges that for a larger or a smaller one. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __type(key, __u32);
    __array(
        values, struct {
            __uint(type, BPF_MAP_TYPE_RINGBUF);
            __uint(max_entries, 1 << 16);
        });
} rings SEC(".maps");

/* Its key is not on the stack, of which there is little to spare. */
static __always_inline void *current_ring(void)
{
    static const __u32 first;

    return bpf_map_lookup_elem(&rings, &first);
}

static __always_inline __u64 backlog(void)
{
    void *ring = current_ring();

    return ring ? bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) : 0;
}

static __always_inline bool output(void *bytes, __u64 size, __u64 flags)
{
    void *ring = current_ring();

    return ring && bpf_ringbuf_output(ring, bytes, size, flags) == 0;
}

static __always_inline bool wake_daemon(struct message_header *message)
{
    return output(message, sizeof(*message), BPF_RB_FORCE_WAKEUP);
}

/*
 * Not a per-CPU map, whose values are too small. The verifier
 * checks an offset and a size apart, so there must be room for the largest of each.
 */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct stack_message) + PART_SIZE + PART_SIZE);
} scratch SEC(".maps");

struct nesting {
    __u32 depth;
    __u32 first_is_taken;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct nesting);
} nestings SEC(".maps");

static __always_inline struct nesting *current_nesting(void)
{
    __u32 first = 0;

    return given.slots_a_cpu > 1 ? bpf_map_lookup_elem(&nestings, &first) : NULL;
}

static __always_inline void change_slot(int step)
{
    struct nesting *nesting = current_nesting();

    if (nesting)
        nesting->depth += step;
}

static __always_inline __u32 current_slot(void)
{
    struct nesting *nesting = current_nesting();

    return bpf_get_smp_processor_id() * given.slots_a_cpu +
           (nesting ? nesting->depth % SLOTS_WITH_NESTING : 0);
}

static __always_inline struct stack_message *current_message(void)
{
    __u32 slot = current_slot();

    return bpf_map_lookup_elem(&scratch, &slot);
}

/* Waits are thinned before their stacks are looked at. */
static __always_inline bool is_thinned_by_size(__u32 kind)
{
    return kind == MESSAGE_RUNNING || kind == MESSAGE_ALLOCATION || kind == MESSAGE_EVENT;
}

/* For what comes in bursts, and in a small ring: as it fills, more is thinned rather than lost. */
static __always_inline __u64 budget_for(__u32 kind)
{
    if (kind == MESSAGE_ALLOCATION || kind == MESSAGE_EVENT)
        return LEAST_BUDGET + (given.byte_budget >> backlog() / given.wake_threshold % 64);

    __u64 steps = shared.ring_is_small ? backlog() / (SMALL_RING / 24) : 0;
    if (steps <= 12)
        return given.byte_budget;
    /* The kernel's frames are added without a draw, so they must always fit. */
    return MAX_KERNEL_FRAMES * sizeof(__u64) + (given.byte_budget >> (steps - 12) % 64);
}

static __always_inline void message_init(struct stack_message *message,
                                         struct message_header header)
{
    message->header = header;
    message->registers[REGISTER_PC] = 0;
    message->region_count = message->kernel_frame_count = 0;
    message->data_size = message->earlier_size = 0;
    message->slot = current_slot();
    message->fate = FATE_OPEN;
    message->window = 0;
    message->budget = budget_for(header.kind);
    message->allowance = is_thinned_by_size(header.kind) ? 0 : -1ULL;
}

/* Of all its data so far. */
static __always_inline __u64 message_size(const struct stack_message *message)
{
    return (__u64)message->earlier_size + message->data_size;
}

/* Wakes the daemon only for a batch; it also looks by itself. */
static __always_inline bool send(void *bytes, __u64 size)
{
    bool wake = backlog() + size >= given.wake_threshold;

    return output(bytes, size, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void send_scratch(struct stack_message *message)
{
    __u64 size = *(volatile __u32 *)&message->data_size;

    if (size > PART_SIZE || !send(message, sizeof(*message) + size))
        message->fate = FATE_LOST;
}

/* Leaves the outcome in `fate`, which stays FATE_OPEN if the message was sent. */
static __always_inline void message_send(struct stack_message *message)
{
    if (message->fate == FATE_PASSED_OVER && shared.ring_is_small && shared.met_large_stack) {
        message->header.kind = MESSAGE_WAKE;
        wake_daemon(&message->header);
    }
    if (message->fate != FATE_OPEN)
        return;
    if (is_thinned_by_size(message->header.kind) && message_size(message) > message->budget)
        message->header.weight = message->header.weight * message_size(message) / message->budget;
    send_scratch(message);
}

/*
 * Whether the message is still wanted if it grows by `size`. Each large one draws a number below 1,
 * and may grow to the budget divided by that. Steps of the golden ratio spread the draws far more
 * evenly than chance would, so that totals are right to within a few samples.
 */
static __always_inline bool message_may_grow(struct stack_message *message, __u64 size)
{
    __u64 total = message_size(message) + size;

    if (total > SMALL_RING / 8)
        shared.met_large_stack = true;
    if (total > message->budget && !message->allowance) {
        message->draw = (message->draw ?: bpf_get_prandom_u32()) + GOLDEN_RATIO;
        message->allowance = (message->budget << 32) / (message->draw | 1);
    }
    if (total > message->budget && total > message->allowance && message->fate == FATE_OPEN)
        message->fate = FATE_PASSED_OVER;
    return message->fate == FATE_OPEN;
}

/* Empties the scratch space, by sending its data ahead. */
static __always_inline void message_send_part(struct stack_message *message)
{
    __u32 kind = message->header.kind;

    message->header.kind = MESSAGE_PART;
    send_scratch(message);
    message->header.kind = kind;
    message->earlier_size += message->data_size;
    message->data_size = 0;
}

/* A read fails whole on a page that is not in memory, and leaves zeros. */
static __always_inline void copy_by_pages(struct stack_message *message, __u64 start, __u64 address,
                                          __u64 size)
{
    for (__u64 page = 0; page <= PART_SIZE / STACK_PAGE_SIZE; page++) {
        /* Taken from memory, so that the verifier sees the same state in every round. */
        __u64 offset = *(volatile __u32 *)&message->data_size;
        __u64 done = offset - start;
        __u64 part = STACK_PAGE_SIZE - (address + done) % STACK_PAGE_SIZE;

        if (done >= size)
            return;
        if (part > size - done)
            part = size - done;
        barrier_var(part);
        if (offset > PART_SIZE || part > STACK_PAGE_SIZE)
            return;
        read_user(message->data + offset, part, (void *)(address + done));
        message->data_size = offset + part;
    }
}

/* Copies as much as one part has room for, and returns how much that was; 0 if the ring is full. */
__noinline __u64 message_copy_part(__u64 address, __u64 size)
{
    struct stack_message *message = current_message();

    if (!message)
        return 0;
    if (message->data_size >= PART_SIZE)
        message_send_part(message);

    __u64 start = message->data_size;
    if (size > PART_SIZE - start)
        size = PART_SIZE - start;
    barrier_var(size);

    /* Linux 6.1's verifier loses a bound if the compiler saved the value before it was checked. */
    __u64 offset = *(volatile __u32 *)&message->data_size;
    if (message->fate != FATE_OPEN || offset > PART_SIZE || size > PART_SIZE)
        return 0;
    if (read_user(message->data + offset, size, (void *)address) != 0)
        copy_by_pages(message, start, address, size);
    message->data_size = start + size;
    return size;
}

/*
 * Appends `size` bytes of the current task's memory to the last region of this CPU's message, as if
 * they followed it in memory. False if it takes no more: it was cut, or the message will not be
 * sent.
 */
__noinline int message_extend_region(__u64 address, __u64 size)
{
    struct stack_message *message = current_message();

    if (!message)
        return false;

    __u64 index = message->region_count - 1, wanted = size;
    barrier_var(index);
    if (index >= MAX_REGIONS)
        return false;

    struct region_header *region = &message->regions[index];
    if (size > given.max_stack - region->size)
        size = given.max_stack - region->size;
    if (message_size(message) + size > DATA_CAPACITY(given.max_stack))
        size = DATA_CAPACITY(given.max_stack) - message_size(message);
    if (!message_may_grow(message, size))
        return false;
    region->size += size;
    region->cut = size < wanted;
    for (__u64 part = 0; part < given.max_stack / PART_SIZE + 2 && size; part++) {
        __u64 done = message_copy_part(address, size);

        if (!done)
            return false;
        address += done;
        size -= done;
    }
    return !region->cut;
}

/* Starts an empty region, unless that would leave fewer than `spare` others free. */
__noinline int message_open_region(__u64 address, __u64 kind, __u64 spare)
{
    struct stack_message *message = current_message();

    if (!message || message->region_count + spare >= MAX_REGIONS)
        return false;

    __u64 index = *(volatile __u16 *)&message->region_count;
    if (index >= MAX_REGIONS)
        return false;
    message->regions[index] = (struct region_header){.address = address, .kind = kind};
    message->region_count = index + 1;
    return true;
}

/* Adds `size` bytes of the current task's memory, or as many as are allowed. */
static __always_inline bool message_add_region(__u64 address, __u64 size, __u64 spare)
{
    return message_open_region(address, SECTION_MEMORY, spare) &&
           message_extend_region(address, size);
}

/* Makes the last region `size` bytes longer, all in this part, for the caller to fill. */
__noinline int message_reserve(__u64 size)
{
    struct stack_message *message = current_message();

    if (!message)
        return false;

    __u64 index = message->region_count - 1;
    barrier_var(index);
    if (index >= MAX_REGIONS)
        return false;

    struct region_header *region = &message->regions[index];
    region->cut = region->size + size > given.max_stack ||
                  message_size(message) + size > DATA_CAPACITY(given.max_stack);
    if (region->cut || !message_may_grow(message, size))
        return false;
    if (message->data_size + size > PART_SIZE)
        message_send_part(message);
    region->size += size;
    message->data_size += size;
    return true;
}

/* Appends the program's own bytes to the last region: all, or none. `size` is a constant. */
static __always_inline bool message_append(const void *bytes, __u32 size)
{
    struct stack_message *message = current_message();

    if (!message || !message_reserve(size))
        return false;

    __u64 offset = (__u64) * (volatile __u32 *)&message->data_size - size;
    barrier_var(offset);
    return offset <= PART_SIZE && bpf_probe_read_kernel(message->data + offset, size, bytes) == 0;
}

/* A message is put together in this CPU's scratch space, and sent at its exact size. */
#pragma once

#include "bpf/events.h"
#include "bpf/kernel_types.h"

const volatile __u64 max_stack;
const volatile __u64 wake_threshold; /* bytes in the ring */

/* The daemon sizes both. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* Not a per-CPU map, whose values are too small. Its users run with interrupts off. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
} scratch SEC(".maps");

static __always_inline struct stack_message *current_message(void)
{
    __u32 cpu = bpf_get_smp_processor_id();

    return bpf_map_lookup_elem(&scratch, &cpu);
}

static __always_inline void message_init(struct stack_message *message,
                                         struct message_header header)
{
    message->header = header;
    message->registers[REGISTER_PC] = 0;
    message->region_count = message->kernel_frame_count = 0;
    message->data_size = 0;
}

/* Wakes the daemon only for a batch; it also looks by itself. */
static __always_inline bool send(void *bytes, __u64 size)
{
    bool wake = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + size >= wake_threshold;

    return bpf_ringbuf_output(&ring, bytes, size, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) ==
           0;
}

static __always_inline bool message_send(struct stack_message *message)
{
    __u64 size = message->data_size;

    return size <= DATA_CAPACITY(max_stack) && send(message, sizeof(*message) + size);
}

/* A read fails whole on a page that is not in memory, and leaves zeros. */
static __always_inline void copy_by_pages(struct stack_message *message, __u64 start, __u64 address,
                                          __u64 size)
{
    for (__u64 page = 0; page <= max_stack / STACK_PAGE_SIZE + 1; page++) {
        /* Taken from memory, so that the verifier sees the same state in every round. */
        __u64 offset = *(volatile __u32 *)&message->data_size;
        __u64 done = offset - start;
        __u64 part = STACK_PAGE_SIZE - (address + done) % STACK_PAGE_SIZE;

        if (done >= size)
            return;
        if (part > size - done)
            part = size - done;
        barrier_var(part);
        if (offset > DATA_CAPACITY(max_stack) || part > STACK_PAGE_SIZE)
            return;
        bpf_probe_read_user(message->data + offset, part, (void *)(address + done));
        message->data_size = offset + part;
    }
}

/* Adds `size` bytes of the current task's memory to this CPU's message, or as many as fit. */
__noinline int message_add_region(__u64 address, __u64 size)
{
    struct stack_message *message = current_message();

    if (!message)
        return 0;

    __u64 start = message->data_size, index = message->region_count, wanted = size;
    if (start > DATA_CAPACITY(max_stack) || index >= MAX_REGIONS)
        return 0;
    if (size > DATA_CAPACITY(max_stack) - start)
        size = DATA_CAPACITY(max_stack) - start;
    barrier_var(size);
    if (size > max_stack)
        size = max_stack;

    message->regions[index] = (struct region_header){address, size, size < wanted};
    message->region_count = index + 1;

    /* Linux 6.1's verifier loses a bound if the compiler saved the value before it was checked. */
    __u64 offset = *(volatile __u32 *)&message->data_size;
    if (offset > DATA_CAPACITY(max_stack))
        return 0;
    if (bpf_probe_read_user(message->data + offset, size, (void *)address) != 0)
        copy_by_pages(message, start, address, size);
    message->data_size = start + size;
    return 0;
}

/* bpf/runtimes/thread.h for the current task, whose message is this CPU's. */
#pragma once

#include "bpf/message.h"
#include "bpf/runtimes/thread.h"
#include "machine/task.bpf.h"

enum {
    KEPT_FOR_CURRENT_STACK = 1 /* regions; the native stack is copied last */
};

/* By pid; written by the daemon. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1 << 15);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u32);
    __type(value, struct runtime_settings);
} process_settings SEC(".maps");

INLINED const struct runtime_settings *thread_settings(thread_handle thread)
{
    return bpf_map_lookup_elem(&process_settings, &thread);
}

INLINED __u64 thread_sp(thread_handle thread)
{
    const struct stack_message *message = current_message();

    (void)thread;
    return message ? message->stack_pointer : 0;
}

INLINED __u64 thread_register(thread_handle thread, unsigned number)
{
    const struct stack_message *message = current_message();

    (void)thread;
    return message ? message->registers[number] : 0;
}

INLINED __u64 thread_local_base(thread_handle thread)
{
    (void)thread;
    return thread_pointer(bpf_get_current_task_btf());
}

INLINED bool read_bytes(thread_handle thread, __u64 address, void *bytes, __u32 size)
{
    (void)thread;
    return read_user(bytes, size, (void *)address) == 0;
}

SUBPROGRAM __u64 read_field(thread_handle thread, __u64 base, __s64 offset)
{
    __u64 word = 0;

    (void)thread;
    if (base)
        read_user(&word, sizeof(word), (void *)(base + offset));
    return word;
}

INLINED void add_current_stack(thread_handle thread, __u64 top)
{
    struct stack_message *message = current_message();

    (void)thread;
    if (!message || message->has_current_stack)
        return;

    __u64 start = message->stack_pointer - RED_ZONE_SIZE;
    message->has_current_stack = true;
    message_add_region(start, top - start, 0);
}

INLINED bool add_region(thread_handle thread, __u64 address, __u64 size)
{
    (void)thread;
    return message_add_region(address, size, KEPT_FOR_CURRENT_STACK);
}

INLINED bool extend_region(thread_handle thread, __u64 address, __u64 size)
{
    (void)thread;
    return message_extend_region(address, size);
}

INLINED bool open_section(thread_handle thread, enum section_kind kind)
{
    (void)thread;
    return message_open_region(0, kind, KEPT_FOR_CURRENT_STACK);
}

INLINED bool extend_section(thread_handle thread, const void *record, __u32 size)
{
    (void)thread;
    return message_append(record, size);
}

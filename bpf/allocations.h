/* Hears the bell that a hook in the target rings. See arch/hooks.h. */
#pragma once

#include "bpf/following.h"
#include "bpf/stack_copy.h"

/* Releases that found the ring full. The daemon sizes it. */
struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(max_entries, 1);
    __type(value, struct release_message);
} unsent_releases SEC(".maps");

static __always_inline void send_release(struct message_header header, __u64 report)
{
    struct release_message message = {.header = header};

    message.header.kind = MESSAGE_RELEASE;
    read_user(&message.facts, sizeof(message.facts), &((struct hook_report *)report)->facts);
    if (!send(&message, sizeof(message)) && bpf_map_push_elem(&unsent_releases, &message, 0) != 0)
        __sync_fetch_and_add(&shared.lost_releases, 1);
}

static __always_inline bool send_allocation(struct message_header header, __u64 address)
{
    const struct hook_report *report = (const void *)address;
    struct stack_message *message = current_message();

    if (!message)
        return false;
    message_init(message, header);
    message->is_32_bit = false;
    read_user(message->registers, sizeof(message->registers), report->registers);
    read_user(&message->allocation, sizeof(message->allocation), &report->facts);
    copy_stacks(bpf_get_current_task_btf(), message);
    message_send(message);
    return message->fate != FATE_LOST;
}

/* `report` is an address in the target. */
static __always_inline void hear_bell(__u64 report)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct message_header header = {bpf_ktime_get_ns(), followed_pid(task), thread_id(task),
                                    MESSAGE_ALLOCATION, .weight = WEIGHT_UNIT};
    struct nesting *nesting = current_nesting();
    __u64 kind;

    read_user(&kind, sizeof(kind), &((struct hook_report *)report)->facts.kind);
    if (!header.pid || !nesting)
        return;
    if (kind >= ALLOCATION_FREED) {
        send_release(header, report);
        return;
    }

    /* Another task may have been preempted in here. */
    bool has_slot = !__sync_lock_test_and_set(&nesting->first_is_taken, true);
    if (!has_slot || !send_allocation(header, report))
        __sync_fetch_and_add(&shared.lost_allocations, 1);
    if (has_slot)
        nesting->first_is_taken = false;
}

/*
 * Time off the CPU. A stack can be copied only as its thread leaves the CPU, before the wait's
 * length is known. So where a place waits very often, one wait in `scale` is sent, and its short
 * first part counts `scale` times. The long part of the others is found by the daemon's scans.
 */
#pragma once

#include "bpf/following.h"
#include "bpf/stack_copy.h"

enum {
    WINDOW_SHIFT = 27, /* rates are measured over 134 ms */
    PLACE_BITS = 8,
    WHOLE_CPU = 1 << PLACE_BITS,
};

const volatile __u32 waits_a_window; /* for each place; from --frequency */

__u64 lost_waits;

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u64);
    __type(value, struct wait_state);
} waits SEC(".maps");

struct rate {
    __u32 window, count, previous_count;
};

/* Waits begun at each place, and in the last slot all that this CPU has sent. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, WHOLE_CPU + 1);
    __type(key, __u32);
    __type(value, struct rate);
} rates SEC(".maps");

/* Scans run with interrupts on, so they cannot share the scratch space. One runs at a time. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct scan_message));
} scan_scratch SEC(".maps");

static __always_inline struct rate *current_rate(__u32 slot, __u64 now)
{
    struct rate *rate = bpf_map_lookup_elem(&rates, &slot);
    __u32 window = now >> WINDOW_SHIFT;

    if (rate && rate->window != window)
        *rate = (struct rate){window, 0, rate->window + 1 == window ? rate->count : 0};
    return rate;
}

/* Threads that run the same code wait at the same pc and depth. Preemption is one place. */
static __always_inline __u32 place_of(struct task_struct *task, struct stack_message *message)
{
    if (message->header.preempted)
        return 0;
    read_user_registers(task, message->registers);

    __u64 depth = stack_depth(task, message->registers[REGISTER_SP]);
    return ((message->registers[REGISTER_PC] ^ depth << 32) * 0x9e3779b97f4a7c15) >>
           (64 - PLACE_BITS);
}

/* The scale if this wait is chosen, else 0. It depends on the past alone, so there is no bias. */
static __always_inline __u32 choose_wait(__u32 place, __u64 now)
{
    struct rate *here = current_rate(place, now), *sent = current_rate(WHOLE_CPU, now);

    if (!here || !sent)
        return 0;
    here->count++;

    __u32 recent = here->count > here->previous_count ? here->count : here->previous_count;
    __u32 scale = 1 + recent / (waits_a_window + 1);

    /* Many places together could still be too much: each further quota halves the chance. */
    scale <<= sent->count / (2 * waits_a_window) % 16;
    if (bpf_get_prandom_u32() % scale)
        return 0;
    sent->count++;
    return scale;
}

static __always_inline struct message_header header_of(const struct wait_state *wait, __u32 kind,
                                                       __u64 now)
{
    return (struct message_header){now, wait->pid, wait->tid, kind, wait->preempted};
}

static __always_inline struct wait_state *new_wait_state(struct task_struct *task, __u32 pid)
{
    __u64 key = task->pid;
    struct wait_state state = {.pid = pid, .tid = thread_id(task)};

    bpf_map_update_elem(&waits, &key, &state, BPF_NOEXIST);
    return bpf_map_lookup_elem(&waits, &key);
}

static __always_inline void begin_wait(struct task_struct *task, bool preempted)
{
    __u32 pid = followed_pid(task);
    __u64 key = task->pid;

    if (task->flags & PF_EXITING) {
        bpf_map_delete_elem(&waits, &key);
        return;
    }
    if (!pid || !has_user_side(task))
        return;

    struct stack_message *message = current_message();
    struct wait_state *wait = bpf_map_lookup_elem(&waits, &key);
    if (!wait)
        wait = new_wait_state(task, pid);
    if (!wait || !message) {
        __sync_fetch_and_add(&lost_waits, 1);
        return;
    }

    __u64 now = bpf_ktime_get_ns();
    *wait = (struct wait_state){now, pid, thread_id(task), false, preempted || !task->__state};
    message_init(message, header_of(wait, MESSAGE_WAIT_BEGIN, now), 0);
    message->weight = choose_wait(place_of(task, message), now);
    if (!message->weight)
        return;
    copy_user_side(task, message);
    wait->sent = message_send(message);
    if (!wait->sent)
        __sync_fetch_and_add(&lost_waits, 1);
}

static __always_inline void end_wait(struct task_struct *task)
{
    __u64 key = task->pid;
    struct wait_state *wait = bpf_map_lookup_elem(&waits, &key);

    if (!wait)
        return;
    if (wait->since && wait->sent) {
        struct message_header end = header_of(wait, MESSAGE_WAIT_END, bpf_ktime_get_ns());

        if (!send(&end, sizeof(end)))
            __sync_fetch_and_add(&lost_waits, 1);
    }
    wait->since = 0;
}

/* Reports a thread that was already waiting when first seen, or is deep in a wait not sent. */
static __always_inline void scan_task(struct task_struct *task, struct seq_file *output)
{
    __u32 pid = followed_pid(task), first = 0, kind = MESSAGE_WAIT_SEEN;

    if (!pid || (task->flags & PF_EXITING) || !has_user_side(task))
        return;

    __u64 key = task->pid, now = bpf_ktime_get_ns();
    struct wait_state *wait = bpf_map_lookup_elem(&waits, &key);
    struct scan_message *message = bpf_map_lookup_elem(&scan_scratch, &first);
    if (!message)
        return;
    if (!wait) {
        /* One that can run will soon be switched, and seen that way. */
        wait = task->__state ? new_wait_state(task, pid) : NULL;
        if (!wait || wait->since)
            return;
        wait->sent = true;
        wait->since = now;
        kind = MESSAGE_WAIT_BEGIN;
    } else if (wait->sent || !wait->since || (__s64)(now - wait->since) < SHORT_WAIT_NANOSECONDS) {
        return;
    }

    message->wait_key = key;
    message->wait_since = wait->since;
    message_init(&message->stack, header_of(wait, kind, now), 1);
    read_user_registers(task, message->stack.registers);

    __u64 sp = message->stack.registers[REGISTER_SP], size = RED_ZONE_SIZE + stack_depth(task, sp);
    message->stack.regions[0] = (struct region_header){
        sp - RED_ZONE_SIZE, size < max_stack ? size : max_stack, size > max_stack};

    /* When the output is full the kernel shows this task again, which must then look new again. */
    if (bpf_seq_write(output, message, sizeof(*message)) != 0 && kind == MESSAGE_WAIT_BEGIN)
        bpf_map_delete_elem(&waits, &key);
}

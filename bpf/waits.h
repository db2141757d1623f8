/*
 * Time off the CPU. A stack can be copied only as its thread leaves the CPU, before the wait's
 * length is known. So where a place waits very often, one wait in `scale` is sent, and stands for
 * the heads (the first WAIT_HEAD) of the others. What lasts longer is too valuable to leave to
 * chance: the tails of the other waits are reported too. The daemon's scans fetch the stack of a
 * long one, and a shorter one is charged to the latest stack from the same place.
 */
#pragma once

#include "bpf/following.h"
#include "bpf/stack_copy.h"
#include "bpf/wait_causes.h"
#include "bpf/wait_choice.h"

enum {
    /* A thread can be woken while it is still leaving its CPU, which takes under so many ns. */
    LONGEST_SWITCH = 50000,
    BURST_FACTOR = 4,
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u64);
    __type(value, struct wait_state);
} waits SEC(".maps");

/* Scans run with interrupts on, so they cannot share the scratch space. One runs at a time. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct scan_message));
} scan_scratch SEC(".maps");

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
    return value < limit ? value : limit;
}

/*
 * Threads that run the same code block at the same pc and depth. A thread is preempted anywhere,
 * and then only large stacks are kept apart, as fewer of them are sent.
 */
static __always_inline __u32 place_of(struct task_struct *task, bool blocked)
{
    __u64 pc, sp;

    read_user_position(task, &pc, &sp);

    __u64 depth = known_stack_depth(task, sp);
    if (!blocked)
        return depth / given.byte_budget;
    return ((pc ^ depth << 24) * 0x9e3779b97f4a7c15) >> 33 | PLACE_BLOCKED;
}

/* Most tasks of a machine are told apart without a look-up. */
static __always_inline struct wait_state *find_wait_state(struct task_struct *task)
{
    __u64 key = task->pid;

    return may_be_followed(task) ? bpf_map_lookup_elem(&waits, &key) : NULL;
}

static __always_inline struct message_header header_of(const struct wait_state *wait, __u32 kind,
                                                       __u64 time, __u64 weight)
{
    return (struct message_header){time, wait->pid, wait->tid, kind, wait->place, weight};
}

static __always_inline struct wait_state *find_or_add_wait_state(__u64 key)
{
    struct wait_state *wait = bpf_map_lookup_elem(&waits, &key);

    if (wait)
        return wait;

    /* A random start, so that a thread's last part of a unit is not always the part dropped. */
    struct wait_state state = {.unsent = bpf_get_prandom_u32() % WAIT_TAIL_UNIT};
    bpf_map_update_elem(&waits, &key, &state, BPF_NOEXIST);
    return bpf_map_lookup_elem(&waits, &key);
}

static __always_inline void send_wait(struct task_struct *task, struct wait_state *wait, __u64 now)
{
    struct stack_message *message = current_message();

    if (!message)
        return;
    message_init(message, header_of(wait, MESSAGE_WAIT_BEGIN, now, wait->scale));
    read_wait_cause(task, wait->flags, &message->cause);
    message->cause.woken = wait->place & PLACE_BLOCKED ? 0 : now;
    copy_user_side(task, message);
    message_send(message);

    /* A window's quota may be spent in a burst, which the ring must hold. */
    __u64 extra = message_size(message) / given.byte_budget * BURST_FACTOR;
    count_extra(wait->place % PLACE_SLOTS, extra * wait->scale, now);
    count_extra(WHOLE_CPU, extra, now);
    wait->sent = message->fate == FATE_OPEN;
    if (!wait->sent) {
        wait->scale = 0;
        __sync_fetch_and_add(&shared.lost_waits, 1);
    }
}

static __always_inline void begin_wait(struct task_struct *task, bool preempted, __u64 now)
{
    __u64 key = task->pid;

    if (task->flags & PF_EXITING) {
        bpf_map_delete_elem(&waits, &key);
        return;
    }

    __u32 pid = followed_pid(task);
    if (!pid || !has_user_side(task))
        return;

    struct wait_state *wait = find_or_add_wait_state(key);
    if (!wait) {
        __sync_fetch_and_add(&shared.lost_waits, 1);
        return;
    }

    bool blocked = !preempted && task->__state;
    wait->sent = false;
    wait->waker_scale = wait->waker_cost = 0;
    wait->pid = pid;
    wait->tid = thread_id(task);
    wait->place = place_of(task, blocked);
    wait->flags = blocked ? flags_of_blocked(task) : flags_of_preempted(task);
    wait->scale = choose_wait(wait->place, now);
    note_queue(task, wait);
    if (!blocked)
        wait->woken = now;

    /* From here on another CPU may wake it. */
    barrier();
    wait->since = now;
    if (wait->scale)
        send_wait(task, wait, now);
}

/* Returns the whole units of `unsent` after adding a tail, and keeps the rest. */
static __always_inline __u64 take_units(struct wait_state *wait, __u64 tail)
{
    __u64 unsent = wait->unsent + tail;

    wait->unsent = unsent < WAIT_TAIL_UNIT ? unsent : unsent % WAIT_TAIL_UNIT;
    return unsent - wait->unsent;
}

/* Not inlined, so that its message does not add to the stack under the copying of stacks. */
static __noinline void end_wait(struct task_struct *task, __u64 now)
{
    struct wait_state *wait = find_wait_state(task);
    __u64 since = wait ? wait->since : 0;

    if (!since)
        return;
    wait->since = 0;

    __u64 woken = at_most(wait->woken, now);
    if (woken < since)
        woken = since - woken < LONGEST_SWITCH ? since : now;

    __u64 blocked = woken - since, throttled = throttled_time(wait, now - woken);
    __u64 blocked_head = at_most(blocked, WAIT_HEAD);
    __u64 ready_head = at_most(now - woken, WAIT_HEAD - blocked_head);
    __u64 others_blocked = share_of_heads(wait, true, blocked_head), others_throttled = 0;
    __u64 others_ready = share_of_heads(wait, false, ready_head);

    if (!wait->sent) {
        __u64 ready_tail = now - woken - ready_head,
              throttled_tail = at_most(throttled, ready_tail);

        others_blocked = take_units(wait, blocked - blocked_head);
        others_throttled = take_units(wait, throttled_tail);
        others_ready = take_units(wait, ready_tail - throttled_tail);
        if (!others_blocked && !others_throttled && !others_ready)
            return;
    }

    struct wait_message end = {
        header_of(wait, wait->sent ? MESSAGE_WAIT_END : MESSAGE_WAIT_TAIL, now, wait->scale),
        {.length = {blocked, throttled, now - woken - throttled},
         .stands_for = {others_blocked, others_throttled, others_ready},
         .waker_scale = wait->waker_scale}};
    if (!wait->sent)
        read_wait_cause(task, wait->flags, &end.outcome.cause);
    if (!send(&end, sizeof(end)))
        __sync_fetch_and_add(&shared.lost_waits, 1);

    /* A place that is timed exactly stays so, unless its wakers' stacks are large. */
    if (wait->waker_cost)
        count_extra(wait->place % PLACE_SLOTS,
                    wait->scale == 1 ? wait->waker_cost - 1 : wait->waker_cost * wait->scale, now);
}

/* For a task that is leaving its CPU. A kernel may not have reported the switch to it. */
static __always_inline void end_missed_wait(struct task_struct *task, __u64 now)
{
    struct wait_state *wait = find_wait_state(task);
    __u64 since = wait ? wait->since : 0;

    if (!since)
        return;

    /* Only the fair scheduler notes when a turn began; with another, the waking is the end. */
    __u64 turn = task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime;
    __u64 woken = wait->woken, earliest = woken > since ? woken : since;

    if (earliest <= now)
        end_wait(task, now - at_most(turn, now - earliest));
}

/* When the unreported part of the task's present wait began; 0 unless a scan should report it. */
static __always_inline __u64 unreported_since(struct task_struct *task, __u64 key)
{
    struct wait_state *wait = bpf_map_lookup_elem(&waits, &key);
    __u64 now = bpf_ktime_get_ns();

    /* Asleep from before we looked. One that can run will soon be switched, and seen that way. */
    if (!wait)
        return task->__state ? now : 0;

    __u64 since = wait->since;
    return since && !wait->sent && since + WAIT_TAIL_UNIT < now ? since + WAIT_HEAD : 0;
}

static __always_inline void scan_task(struct task_struct *task, struct seq_file *output)
{
    __u32 pid = followed_pid(task), first = 0;

    if (!pid || (task->flags & PF_EXITING) || !has_user_side(task))
        return;

    __u64 key = task->pid, since = unreported_since(task, key);
    struct scan_message *message = bpf_map_lookup_elem(&scan_scratch, &first);
    if (!since || !message)
        return;

    struct stack_message *stack = &message->stack;
    message->wait_key = key;
    message->thread_pointer = thread_pointer(task);
    message_init(stack,
                 (struct message_header){since, pid, thread_id(task), MESSAGE_WAIT_BEGIN, 0, 1});
    stack->is_32_bit = !read_user_registers(task, stack->registers);

    struct wait_state *wait = bpf_map_lookup_elem(&waits, &key);
    stack->header.place = wait ? wait->place : place_of(task, true);
    read_wait_cause(task, wait ? wait->flags : flags_of_blocked(task), &stack->cause);
    stack->cause.woken = wait && wait->woken >= wait->since ? wait->woken : 0;

    __u64 sp = stack->registers[REGISTER_SP], size = RED_ZONE_SIZE + stack_depth(task, stack, sp);
    stack->regions[0] =
        (struct region_header){sp - RED_ZONE_SIZE, size < given.max_stack ? size : given.max_stack,
                               size > given.max_stack, SECTION_MEMORY};

    /* When the output is full the kernel shows this task again. */
    if (bpf_seq_write(output, message, sizeof(*message)) != 0)
        return;

    wait = find_or_add_wait_state(key);
    if (wait && !wait->pid)
        *wait = (struct wait_state){.since = since,
                                    .pid = pid,
                                    .tid = stack->header.tid,
                                    .place = stack->header.place,
                                    .scale = 1,
                                    .unsent = wait->unsent};
    if (wait)
        wait->sent = true;
}

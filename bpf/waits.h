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

enum {
    WINDOW_SHIFT = 27, /* rates are measured over 134 ms */
    PLACE_SLOTS = 256,
    WHOLE_CPU = PLACE_SLOTS,
    MAX_HALVINGS = 15,
    HEADS_MEMORY = 32, /* chosen waits */

    /* In nanoseconds. */
    WAIT_HEAD = 250000,
    WAIT_TAIL_UNIT = 10000000,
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

/* Fading sums of the heads of waits that were not chosen. */
struct heads {
    __u64 measured;
    __u64 estimated; /* from the chosen ones */
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, PLACE_SLOTS);
    __type(key, __u32);
    __type(value, struct heads);
} heads SEC(".maps");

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

/* Threads that run the same code wait at the same pc and depth. */
static __always_inline __u32 place_of(struct task_struct *task, const __u64 *registers)
{
    __u64 depth = known_stack_depth(task, registers[REGISTER_SP]);

    return ((registers[REGISTER_PC] ^ depth << 24) * 0x9e3779b97f4a7c15) >> 33 | PLACE_BLOCKED;
}

/* A thread is preempted anywhere. Only large stacks are kept apart, as fewer of them are sent. */
static __always_inline __u32 place_of_preempted(struct task_struct *task, const __u64 *registers)
{
    return known_stack_depth(task, registers[REGISTER_SP]) / byte_budget;
}

/* The scale if this wait is chosen, else 0. It depends on the past alone, so there is no bias. */
static __always_inline __u32 choose_wait(__u32 place, __u64 now)
{
    struct rate *here = current_rate(place % PLACE_SLOTS, now),
                *sent = current_rate(WHOLE_CPU, now);

    if (!here || !sent)
        return 0;
    here->count++;

    __u32 recent = here->count > here->previous_count ? here->count : here->previous_count;
    __u32 scale = 1 + recent / (waits_a_window + 1);

    /* Many places together could still be too much: each further quota halves the chance. */
    __u32 halvings = sent->count / (2 * waits_a_window);
    scale <<= halvings < MAX_HALVINGS ? halvings : MAX_HALVINGS;
    if (bpf_get_prandom_u32() % scale)
        return 0;
    sent->count++;
    return scale;
}

/* A large stack counts as several waits, so that fewer are chosen after it. */
static __always_inline void count_large_wait(const struct stack_message *message)
{
    __u64 extra = message_size(message) / byte_budget;

    if (!extra)
        return;

    struct rate *here = current_rate(message->header.place % PLACE_SLOTS, message->header.time),
                *sent = current_rate(WHOLE_CPU, message->header.time);
    if (here && sent) {
        here->count += extra * message->header.weight;
        sent->count += extra;
    }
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

static __always_inline void begin_wait(struct task_struct *task, bool preempted, __u64 now)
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
    struct wait_state *wait = find_or_add_wait_state(key);
    if (!wait || !message) {
        __sync_fetch_and_add(&lost_waits, 1);
        return;
    }

    read_user_registers(task, message->registers);
    wait->sent = false;
    wait->pid = pid;
    wait->tid = thread_id(task);
    wait->place = preempted || !task->__state ? place_of_preempted(task, message->registers)
                                              : place_of(task, message->registers);
    wait->since = now;
    wait->scale = 0;

    __u32 scale = choose_wait(wait->place, now);
    if (!scale)
        return;
    message_init(message, header_of(wait, MESSAGE_WAIT_BEGIN, now, scale));
    copy_user_side(task, message);
    message_send(message);
    count_large_wait(message);
    wait->sent = message->fate == FATE_OPEN;
    wait->scale = wait->sent ? scale : 0;
    if (!wait->sent)
        __sync_fetch_and_add(&lost_waits, 1);
}

/*
 * The time of other waits that this one stands for. Copying its stack may have made it longer than
 * they were, so its estimate is corrected by how far the recent ones were off.
 */
static __always_inline __u64 share_of_heads(const struct wait_state *wait, __u64 length)
{
    __u32 slot = wait->place % PLACE_SLOTS;
    struct heads *here = bpf_map_lookup_elem(&heads, &slot);
    __u64 head = length < WAIT_HEAD ? length : WAIT_HEAD;

    if (!here || wait->scale == 1)
        return 0;
    if (!wait->scale) {
        here->measured += head;
        return 0;
    }

    __u64 estimate = (wait->scale - 1) * head;
    here->estimated += estimate;

    __u64 share = (estimate << 16) / here->estimated * here->measured >> 16;
    here->measured -= here->measured / HEADS_MEMORY;
    here->estimated -= here->estimated / HEADS_MEMORY;
    return share;
}

static __always_inline void end_wait(struct task_struct *task, __u64 now)
{
    __u64 key = task->pid;
    struct wait_state *wait = bpf_map_lookup_elem(&waits, &key);

    if (!wait || !wait->since)
        return;

    __u64 length = now - wait->since;
    struct message_header end =
        header_of(wait, MESSAGE_WAIT_END, now, share_of_heads(wait, length));
    wait->since = 0;
    if (!wait->sent) {
        __u64 unsent = wait->unsent + (length > WAIT_HEAD ? length - WAIT_HEAD : 0);

        wait->unsent = unsent % WAIT_TAIL_UNIT;
        end.kind = MESSAGE_WAIT_TAIL;
        end.weight = unsent - wait->unsent;
        if (!end.weight)
            return;
    }
    if (!send(&end, sizeof(end)))
        __sync_fetch_and_add(&lost_waits, 1);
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
    stack->header.place = wait ? wait->place : place_of(task, stack->registers);

    __u64 sp = stack->registers[REGISTER_SP], size = RED_ZONE_SIZE + stack_depth(task, stack, sp);
    stack->regions[0] = (struct region_header){
        sp - RED_ZONE_SIZE, size < max_stack ? size : max_stack, size > max_stack, SECTION_MEMORY};

    /* When the output is full the kernel shows this task again. */
    if (bpf_seq_write(output, message, sizeof(*message)) != 0)
        return;

    wait = find_or_add_wait_state(key);
    if (wait && !wait->pid)
        *wait =
            (struct wait_state){since, pid, stack->header.tid, .scale = 1, .unsent = wait->unsent};
    if (wait)
        wait->sent = true;
}

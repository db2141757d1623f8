/*
 * Who ends a wait. A thread that wakes another is running, so its stack can be copied then. That is
 * done for the waits that the daemon will hear of, and only in a thread that is itself followed.
 */
#pragma once

#include "bpf/waits.h"

/* The ports of the socket that the task's system call is about, its own in the upper half; or 0. */
static __always_inline __u32 ports_in_use(struct task_struct *task)
{
    __u64 arguments[3];
    __s32 number;

    read_system_call(task, &number, arguments);

    struct file *file = number >= 0 ? file_of(task, arguments[0]) : NULL;
    if (!file || (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) != FILE_TYPE_SOCKET)
        return 0;

    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock *state = BPF_CORE_READ(socket, sk);
    return (__u32)BPF_CORE_READ(state, __sk_common.skc_num) << 16 |
           bpf_ntohs(BPF_CORE_READ(state, __sk_common.skc_dport));
}

/*
 * Whether the current task is the cause, rather than the one that a timer or device happened to
 * interrupt. An interrupt of user code is no system call, and one of the kernel has its own stack.
 * A packet between two local sockets is delivered on that stack too, so those are paired by port.
 */
static __always_inline bool acts_itself(struct task_struct *waker, struct task_struct *woken,
                                        void *in_kernel_stack)
{
    __u64 arguments[3];
    __s32 number;

    read_system_call(waker, &number, arguments);
    if (in_kernel_stack >= waker->stack && in_kernel_stack < (void *)bpf_task_pt_regs(waker))
        return number >= 0 || (waker->flags & PF_EXITING);

    __u32 ports = ports_in_use(waker);
    return ports && ports_in_use(woken) == (ports << 16 | ports >> 16);
}

static __always_inline void send_waker(struct task_struct *waker, struct wait_state *wait,
                                       struct message_header header)
{
    struct stack_message *message = current_message();

    if (!message)
        return;
    message_init(message, header);
    if (has_user_side(waker))
        copy_user_side(waker, message);
    message_send(message);
    wait->waker_cost = 1 + message_size(message) / given.byte_budget;
    count_extra(WHOLE_CPU, wait->waker_cost - !wait->scale, header.time);
    if (message->fate != FATE_OPEN)
        wait->waker_scale = 0;
}

static __always_inline void note_waking(struct task_struct *task, void *in_kernel_stack)
{
    struct wait_state *wait = find_wait_state(task);

    if (!wait)
        return;

    __u64 since = wait->since;
    if (since && wait->woken >= since)
        return;

    __u64 now = wait->woken = bpf_ktime_get_ns();
    if (!since)
        return; /* it has not left its CPU; only then can interrupts be on here */
    note_queue(task, wait);

    __u64 tail = now - since - at_most(now - since, WAIT_HEAD);
    if (!wait->scale && !wait->sent && wait->unsent + tail < WAIT_TAIL_UNIT)
        return;

    struct task_struct *waker = bpf_get_current_task_btf();
    struct message_header header = {now, .kind = MESSAGE_WAKING, .place = wait->tid};
    __u32 pid = waker->flags & (PF_KTHREAD | PF_IO_WORKER) ? 0 : followed_pid(waker);

    if (pid && !acts_itself(waker, task, in_kernel_stack))
        pid = 0;
    wait->waker_scale = !pid || wait->scale ? 1 : choose_waker_of_tail(tail, now);
    header.weight = wait->waker_scale;
    if (pid && wait->waker_scale) {
        header.pid = pid;
        header.tid = thread_id(waker);
        send_waker(waker, wait, header);
    } else if (wait->scale || wait->sent) {
        send(&header, sizeof(header)); /* its end repeats all of this, should the ring be full */
    }
}

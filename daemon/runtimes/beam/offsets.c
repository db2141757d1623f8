#include "daemon/runtimes/beam/offsets.h"

enum {
    WORD = sizeof(uint64_t),
    FIELD_COUNT = 96,         /* all that is sought is near the start of its struct */
    THREAD_DATA_REACH = 8192, /* on either side of the thread pointer */
    RUN_QUEUE_REACH = 12,
    MAX_SLEEPING_HEAP = 1 << 20,
};

struct fields {
    uint64_t address;
    uint64_t at[FIELD_COUNT];
};

static uint64_t read_word(pid_t pid, uint64_t address)
{
    uint64_t word = 0;

    process_read(pid, address, &word, sizeof(word));
    return word;
}

static bool read_fields(pid_t pid, uint64_t pointer, struct fields *fields)
{
    fields->address = read_word(pid, pointer);
    return process_read(pid, fields->address, fields->at, sizeof(fields->at)) == sizeof(fields->at);
}

/* The heap grows up towards the stack, which ends with the return address that ends a process. */
static bool find_stack_fields(pid_t pid, const struct fields *process, uint64_t normal_exit,
                              struct beam_hints *offsets)
{
    const uint64_t *at = process->at;
    size_t end = 0;

    while (end < FIELD_COUNT && read_word(pid, at[end] - WORD) != normal_exit)
        end++;
    for (size_t i = 1; i < end && end < FIELD_COUNT; i++) {
        if (at[i - 1] <= at[i] && at[i] < at[end] && at[end] - at[i - 1] < MAX_SLEEPING_HEAP) {
            offsets->stack_pointer = i * WORD;
            offsets->stack_end = end * WORD;
            return true;
        }
    }
    return false;
}

/* After the process come the scheduler's type, its two numbers and, soon after, its run queue. */
static bool find_current_process(const struct fields *scheduler, uint64_t run_queue,
                                 struct beam_hints *offsets)
{
    for (size_t i = 0; i + RUN_QUEUE_REACH < FIELD_COUNT; i++) {
        const uint64_t *at = scheduler->at + i;

        if ((uint32_t)at[1] == 0 && at[2] == 1 && at[3] == 0 &&
            memmem(at, RUN_QUEUE_REACH * WORD, &run_queue, WORD)) {
            offsets->current_process = i * WORD;
            return true;
        }
    }
    return false;
}

/*
 * A scheduler holds its thread's id, which is the thread pointer and so points at itself. The
 * thread holds its scheduler in a thread-local variable, or under a key, at a fixed distance.
 */
static bool find_scheduler(pid_t pid, const struct fields *scheduler, struct beam_hints *offsets)
{
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        uint64_t thread = scheduler->at[i];

        if (!thread || read_word(pid, thread) != thread)
            continue;
        for (int32_t distance = WORD; distance < THREAD_DATA_REACH; distance += WORD) {
            offsets->scheduler = distance;
            if (read_word(pid, thread + distance) == scheduler->address)
                return true;
            offsets->scheduler = -distance;
            if (read_word(pid, thread - distance) == scheduler->address)
                return true;
        }
        return false;
    }
    return false;
}

bool beam_has_started(pid_t pid, const struct beam_anchors *anchors)
{
    return !anchors->sleeping_process || read_word(pid, anchors->sleeping_process);
}

bool beam_offsets_find(pid_t pid, const struct beam_anchors *anchors, uint64_t normal_exit,
                       struct beam_hints *offsets)
{
    struct fields process, scheduler;

    return read_fields(pid, anchors->sleeping_process, &process) &&
           read_fields(pid, anchors->schedulers, &scheduler) &&
           find_stack_fields(pid, &process, normal_exit, offsets) &&
           find_current_process(&scheduler, read_word(pid, anchors->run_queues), offsets) &&
           find_scheduler(pid, &scheduler, offsets);
}

#include "daemon/output/sample.h"

#include <inttypes.h>
#include <pthread.h>

#include "daemon/process/object.h"

uint32_t define_thread(struct symbolizer *symbolizer, struct command_lines *commands,
                       const struct recorded_sample *sample)
{
    struct trace_thread thread = {sample->pid,
                                  sample->tid,
                                  sample->process_name,
                                  sample->thread_name,
                                  command_lines_at(commands, sample->pid, sample->time),
                                  sample->task};

    return trace_define_thread(symbolizer_writer(symbolizer), &thread);
}

/* A condition variable has two futexes, which are one thing to its user. So small variables get no
 * offset. */
static char *name_futex(const struct wait_reason *why)
{
    struct object *object = object_of_code(why->variable.code);
    const struct variable *variable =
        object ? object_names_variable(&object->names, why->variable.address) : NULL;

    if (!variable)
        return format_string("0x%" PRIx64, why->futex);
    if (variable->size <= sizeof(pthread_rwlock_t) || why->variable.address == variable->start)
        return copy_string(variable->name);
    return format_string("%s+0x%" PRIx64, variable->name, why->variable.address - variable->start);
}

void write_sample(struct symbolizer *symbolizer, struct command_lines *commands,
                  const struct sample_parts *parts)
{
    const struct recorded_sample *sample = parts->sample;
    const struct recorded_wait *wait = parts->wait;
    const frames *stack = &parts->stack, *waker_stack = &parts->waker_stack;
    struct trace_sample row = {symbolizer_time(symbolizer, sample->time), sample->weight,
                               .state = sample->state};
    AUTO_FREE char *lock = wait && wait->why.futex ? name_futex(&wait->why) : NULL;

    if (wait)
        row.wait =
            (struct trace_wait){wait->why.reason, wait->goes_on, lock,
                                wait->length,     wait->count,   .waker_scale = wait->waker.weight};
    if (wait && waker_stack->count) {
        row.wait.waker_thread = define_thread(symbolizer, commands, &wait->waker);
        row.wait.waker_node = symbolizer_stack(symbolizer, waker_stack->items, waker_stack->count);
    }
    row.thread = define_thread(symbolizer, commands, sample);
    row.node = symbolizer_stack(symbolizer, stack->items, stack->count);
    trace_write_sample(symbolizer_writer(symbolizer), &row);
    symbolizer_pause(symbolizer);
}

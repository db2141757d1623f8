#include "daemon/source/message_parts.h"

void message_parts_deinit(struct message_parts *parts)
{
    vector_each (data, &parts->by_cpu)
        vector_deinit(data);
    vector_deinit(&parts->by_cpu);
}

void message_parts_add(struct message_parts *parts, const struct stack_message *part)
{
    if (part->cpu >= parts->by_cpu.count)
        vector_resize(&parts->by_cpu, part->cpu + 1);

    /* BPF may give a message up halfway, but sends no part after one that was lost. */
    message_data *data = &parts->by_cpu.items[part->cpu];
    vector_resize(data, part->earlier_size);
    vector_append(data, part->data, part->data_size);
}

const uint8_t *message_parts_join(struct message_parts *parts, const struct stack_message *last)
{
    if (!last->earlier_size)
        return last->data;
    message_parts_add(parts, last);

    message_data *data = &parts->by_cpu.items[last->cpu];
    data->count = 0;
    return data->items;
}

void message_parts_trim(struct message_parts *parts)
{
    vector_each (data, &parts->by_cpu) {
        if (!data->count)
            vector_deinit(data);
    }
}

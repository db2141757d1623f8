#include "daemon/source/message_parts.h"

void message_parts_deinit(struct message_parts *parts)
{
    vector_each (data, &parts->by_slot)
        vector_deinit(data);
    vector_deinit(&parts->by_slot);
}

void message_parts_add(struct message_parts *parts, const struct stack_message *part)
{
    if (part->slot >= parts->by_slot.count)
        vector_resize(&parts->by_slot, part->slot + 1);

    /* BPF may give a message up halfway, but sends no part after one that was lost. */
    message_data *data = &parts->by_slot.items[part->slot];
    vector_resize(data, part->earlier_size);
    vector_append(data, part->data, part->data_size);
}

const uint8_t *message_parts_join(struct message_parts *parts, const struct stack_message *last)
{
    if (!last->earlier_size)
        return last->data;
    message_parts_add(parts, last);

    message_data *data = &parts->by_slot.items[last->slot];
    data->count = 0;
    return data->items;
}

void message_parts_trim(struct message_parts *parts)
{
    vector_each (data, &parts->by_slot) {
        if (!data->count)
            vector_deinit(data);
    }
}

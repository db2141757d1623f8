/* Joins the data of a message that BPF has sent in parts. Those of two CPUs may come mixed. */
#pragma once

#include <stdint.h>

#include "bpf/events.h"
#include "lib/base/vector.h"

typedef VECTOR(uint8_t) message_data;

/* Zeroed, it is empty. */
struct message_parts {
    VECTOR(message_data) by_slot;
};

void message_parts_deinit(struct message_parts *parts);

void message_parts_add(struct message_parts *parts, const struct stack_message *part);

/* All the data of a message, given its last part. Valid until the next call. */
const uint8_t *message_parts_join(struct message_parts *parts, const struct stack_message *last);

/* Frees the memory that is not in use. */
void message_parts_trim(struct message_parts *parts);

/* Turns the sampler's messages into events. */
#pragma once

#include "daemon/core/event.h"
#include "daemon/source/message_parts.h"

/* The event points into the message, or into `parts` if it came in several. */
void event_from_message(const struct message_header *message, struct message_parts *parts,
                        struct event *event);

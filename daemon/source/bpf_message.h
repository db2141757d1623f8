/* Turns the sampler's messages into events. */
#pragma once

#include "bpf/events.h"
#include "daemon/core/event.h"

/* The event points into the message. */
void event_from_message(const struct message_header *message, struct event *event);

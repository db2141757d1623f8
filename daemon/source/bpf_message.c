#include "daemon/source/bpf_message.h"

_Static_assert((int)MAX_REGIONS <= (int)CAPTURE_MAX_REGIONS, "a capture holds every region");

static void read_sample(const struct stack_message *message, const uint8_t *all_data,
                        struct event_sample *sample)
{
    const uint8_t *data = all_data + message->kernel_frame_count * sizeof(uint64_t);
    struct capture *capture = &sample->capture;
    bool waiting =
        message->header.kind == MESSAGE_WAIT_BEGIN || message->header.kind == MESSAGE_WAKING;

    *sample = (struct event_sample){
        .weight = message->header.weight,
        .place = message->header.place,
        .state = waiting ? TRACE_WAITING : TRACE_RUNNING,
        .cause = message->cause,
        .allocation = message->allocation,
        .kernel_frame_count = message->kernel_frame_count,
        .kernel_frames = (const uint64_t *)all_data,
        .has_user_side = message->registers[REGISTER_PC] != 0,
        .capture = {.time = message->header.time,
                    .registers.known = ALL_REGISTERS,
                    .is_32_bit = message->is_32_bit,
                    .window = message->window,
                    .region_count = message->region_count},
    };
    memcpy(capture->registers.value, message->registers, sizeof(capture->registers.value));
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region_header *region = &message->regions[i];

        capture->regions[i] =
            (struct stack_region){region->address, region->size, data, region->cut, region->kind};
        data += region->size;
    }
}

void event_from_message(const struct message_header *message, struct message_parts *parts,
                        struct event *event)
{
    static const enum event_kind kinds[] = {
        [MESSAGE_RUNNING] = EVENT_SAMPLE,        [MESSAGE_WAIT_BEGIN] = EVENT_WAIT_BEGIN,
        [MESSAGE_WAIT_END] = EVENT_WAIT_END,     [MESSAGE_WAIT_TAIL] = EVENT_WAIT_TAIL,
        [MESSAGE_FAULT] = EVENT_FAULT,           [MESSAGE_WAKING] = EVENT_WAKING,
        [MESSAGE_ALLOCATION] = EVENT_ALLOCATION, [MESSAGE_RELEASE] = EVENT_RELEASE,
        [MESSAGE_EVENT] = EVENT_COUNTED,
    };

    event->kind = kinds[message->kind];
    event->time = message->time;
    event->pid = message->pid;
    event->tid = message->tid;
    if (event->kind == EVENT_WAIT_TAIL || event->kind == EVENT_WAIT_END) {
        event->wait.place = message->place;
        event->wait.scale = message->weight;
        event->wait.outcome = ((const struct wait_message *)message)->outcome;
    } else if (event->kind == EVENT_RELEASE) {
        event->release = ((const struct release_message *)message)->facts;
    } else if (event->kind == EVENT_FAULT) {
        event->fault_pc = message->weight;
    } else if (event->kind == EVENT_WAKING && !message->pid) {
        event->sample = (struct event_sample){.weight = message->weight};
    } else {
        const struct stack_message *stack = (const struct stack_message *)message;

        read_sample(stack, message_parts_join(parts, stack), &event->sample);
    }
    if (event->kind == EVENT_WAKING)
        event->sample.woken_tid = message->place;
}

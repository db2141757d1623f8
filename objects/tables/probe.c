#include "objects/tables/probe.h"

#include <stdio.h>

static void write_type(struct argument_type type, byte_vector *bytes)
{
    bytes_add_varint(bytes, type.width);
    bytes_add_varint(bytes, type.is_pointer);
}

static struct argument_type read_type(struct cursor *bytes)
{
    uint64_t width = cursor_varint(bytes);

    bytes->failed |= width > sizeof(uint64_t);
    return (struct argument_type){width, cursor_varint(bytes)};
}

void probe_query_write(const struct probe_query *query, byte_vector *bytes)
{
    bytes_add_string(bytes, query->place);
    bytes_add_string(bytes, query->function);
    for (size_t i = 0; i < query->step_count; i++)
        write_type(query->types[i], bytes);
}

struct probe_query probe_query_read(struct cursor bytes)
{
    struct probe_query query = {.place = cursor_string(&bytes)};

    query.function = cursor_string(&bytes);
    while (bytes.left && query.step_count < ARGUMENT_COUNT)
        query.types[query.step_count++] = read_type(&bytes);
    return query;
}

void probe_answer_write(const struct probe_answer *answer, byte_vector *bytes)
{
    const struct signature *signature = &answer->signature;

    bytes_add_varint(bytes, answer->result);
    bytes_add_string(bytes, answer->reason);
    bytes_add_varint(bytes, answer->address);
    bytes_add_string(bytes, answer->name);
    bytes_add_string(bytes, answer->module);
    bytes_add_varint(bytes, signature->described);
    bytes_add_varint(bytes, signature->inlined);
    bytes_add_varint(bytes, signature->first_register);
    for (size_t i = 0; i < ARGUMENT_COUNT; i++) {
        bytes_add_string(bytes, signature->parameters[i].name);
        write_type(signature->parameters[i].type, bytes);
    }
}

struct probe_answer probe_answer_read(struct cursor bytes, const struct probe_query *query)
{
    struct probe_answer answer = {.result = cursor_varint(&bytes)};
    struct signature *signature = &answer.signature;

    answer.reason = cursor_string(&bytes);
    answer.address = cursor_varint(&bytes);
    answer.name = cursor_string(&bytes);
    answer.module = cursor_string(&bytes);
    if (answer.result == SITE_REFUSED)
        return answer;
    signature->described = cursor_varint(&bytes);
    signature->inlined = cursor_varint(&bytes);
    signature->first_register = cursor_varint(&bytes) != 0;
    for (size_t i = 0; i < query->step_count; i++) {
        struct parameter *parameter = &signature->parameters[i];

        snprintf(parameter->name, sizeof(parameter->name), "%s", cursor_string(&bytes));
        parameter->type = read_type(&bytes);
        bytes.failed |= !parameter->type.width;
    }
    if (bytes.failed || answer.result != SITE_FOUND ||
        signature->first_register + query->step_count > ARGUMENT_COUNT)
        answer.result = SITE_ABSENT;
    return answer;
}

#include "daemon/process/object_names.h"

enum {
    MAX_ADDRESSES_AT_ONCE = 1024,
    MAX_VARIABLES = 1024,
    MAX_VARIABLE_NAME = 4096,
};

void object_names_rest(struct object_names *names)
{
    intern_deinit(&names->expected);
    names->expected = (struct intern_table){0};
    vector_deinit(&names->answers);
    bytes_deinit(&names->reply);
    vector_deinit(&names->latest.frames);
}

void object_names_deinit(struct object_names *names)
{
    object_names_rest(names);
    vector_each (variable, &names->variables)
        free(variable->name);
    vector_deinit(&names->variables);
    if (names->helper)
        helper_forget(names->helper, &names->subject);
}

void object_names_expect(struct object_names *names, uint64_t address)
{
    intern(&names->expected, &address, sizeof(address), NULL);
}

static void ask_from(struct object_names *names, uint32_t first)
{
    AUTO_BYTES addresses = {0};
    uint32_t count = 0;

    for (; first + count < intern_count(&names->expected) && count < MAX_ADDRESSES_AT_ONCE; count++)
        bytes_add_varint(&addresses,
                         *(const uint64_t *)intern_key(&names->expected, first + count, NULL));
    helper_ask_again(names->helper, &names->subject, REQUEST_NAMES, names->file, &addresses,
                     &names->reply);

    struct cursor rest = bytes_cursor(&names->reply);
    names->first_answered = first;
    vector_resize(&names->answers, count);
    vector_each (answer, &names->answers) {
        *answer = rest;
        rest.failed |= !address_names_read(&names->latest, &rest, names->file->path);
    }
}

static bool read_answer(struct object_names *names, uint64_t address)
{
    uint32_t number = intern(&names->expected, &address, sizeof(address), NULL);

    if (number - names->first_answered >= names->answers.count)
        ask_from(names, number);

    struct cursor answer = names->answers.items[number - names->first_answered];
    return address_names_read(&names->latest, &answer, names->file->path);
}

const struct address_names *object_names_find(struct object_names *names, uint64_t address)
{
    if (names->file->fd >= 0 && read_answer(names, address))
        return &names->latest;

    /* Nothing says where its functions start, so the whole object is one row. */
    const char *name = basename(names->file->path);
    struct trace_function whole = {TRACE_UNNAMED, name, name, names->file->path, .file = ""};

    names->latest.frames.count = 0;
    vector_push(&names->latest.frames, (struct named_frame){.function = whole, .file = ""});
    names->latest.callee.name = "";
    return &names->latest;
}

static struct variable ask_for_variable(struct object_names *names, uint64_t address)
{
    AUTO_BYTES arguments = {0}, reply = {0};
    struct variable variable;

    bytes_add_varint(&arguments, address);
    helper_ask_again(names->helper, &names->subject, REQUEST_VARIABLE, names->file, &arguments,
                     &reply);

    struct cursor answer = bytes_cursor(&reply);
    variable.start = cursor_varint(&answer);
    variable.size = cursor_varint(&answer);

    const char *name = cursor_string(&answer);
    if (answer.failed || address - variable.start >= variable.size)
        return (struct variable){address, 1, NULL};
    variable.name = format_string("%.*s", MAX_VARIABLE_NAME, name);
    return variable;
}

const struct variable *object_names_variable(struct object_names *names, uint64_t address)
{
    vector_each (variable, &names->variables) {
        if (address - variable->start < variable->size)
            return variable->name ? variable : NULL;
    }
    if (names->file->fd < 0 || names->variables.count == MAX_VARIABLES)
        return NULL;

    struct variable found = ask_for_variable(names, address);
    vector_push(&names->variables, found);
    return found.name ? &names->variables.items[names->variables.count - 1] : NULL;
}

#include "lib/trace/definitions.h"

static const char malformed[] = "a definition is malformed";
static const char too_many[] = "it defines more than 4,194,304 things of one kind at a time";
static const char too_deep[] = "a stack is deeper than 2,097,152 frames or 1,024 inlined calls";

void definitions_deinit(struct definitions *definitions)
{
    vector_deinit(&definitions->text);
    vector_deinit(&definitions->strings);
    vector_deinit(&definitions->functions);
    vector_deinit(&definitions->locations);
    vector_deinit(&definitions->nodes);
    vector_deinit(&definitions->threads);
}

const char *definitions_string(const struct definitions *definitions, uint64_t id)
{
    return id ? (const char *)definitions->text.items + definitions->strings.items[id - 1] : "";
}

static const char *add_strings(struct definitions *all, struct cursor payload)
{
    if (all->text.count + payload.left > TRACE_MAX_STRING_BYTES)
        return "it defines more than 128 MiB of names at a time";
    while (payload.left) {
        const char *text = cursor_string(&payload);
        size_t length = strlen(text);

        if (payload.failed || length > TRACE_MAX_STRING_SIZE)
            return malformed;
        if (all->strings.count == TRACE_MAX_DEFINITIONS)
            return too_many;
        vector_push(&all->strings, all->text.count);
        vector_append(&all->text, text, length + 1);
    }
    return NULL;
}

static const char *add_function(struct definitions *all, const struct function_row *row)
{
    if (!is_defined_or_none(&all->strings, row->name) ||
        !is_defined_or_none(&all->strings, row->module) ||
        !is_defined_or_none(&all->strings, row->object) ||
        !is_defined_or_none(&all->strings, row->file) ||
        !is_defined_or_none(&all->strings, row->variant) ||
        !is_defined_or_none(&all->strings, row->shared_with) ||
        !is_defined_or_none(&all->strings, row->package))
        return malformed;

    /* A kind from a later writer is still a named function. */
    uint32_t kind = row->kind <= TRACE_JAVASCRIPT ? row->kind : TRACE_NATIVE;
    vector_push(&all->functions,
                (struct stored_function){kind, row->name, row->module, row->object, row->file,
                                         row->line, row->variant, row->shared_with, row->package});
    return all->functions.count > TRACE_MAX_DEFINITIONS ? too_many : NULL;
}

static const char *add_location(struct definitions *all, const struct location_row *row)
{
    if (!is_defined(&all->functions, row->function) ||
        !is_defined_or_none(&all->locations, row->inlined_into) ||
        !is_defined_or_none(&all->strings, row->build_id) ||
        !is_defined_or_none(&all->strings, row->file))
        return malformed;

    uint32_t depth = row->inlined_into ? all->locations.items[row->inlined_into - 1].depth + 1 : 1;
    if (depth > TRACE_MAX_INLINE_DEPTH)
        return too_deep;
    vector_push(&all->locations,
                (struct stored_location){row->function, row->inlined_into, row->file, row->line,
                                         depth, row->build_id, row->address});
    return all->locations.count > TRACE_MAX_DEFINITIONS ? too_many : NULL;
}

static const char *add_node(struct definitions *all, const struct node_row *row)
{
    if (!is_defined_or_none(&all->nodes, row->parent) ||
        !is_defined(&all->locations, row->location))
        return malformed;

    uint32_t depth = row->parent ? all->nodes.items[row->parent - 1].depth + 1 : 1;
    if (depth > TRACE_MAX_STACK_DEPTH)
        return too_deep;
    vector_push(&all->nodes, (struct stored_node){row->parent, row->location, depth});
    return all->nodes.count > TRACE_MAX_DEFINITIONS ? too_many : NULL;
}

static const char *add_thread(struct definitions *all, const struct thread_row *row)
{
    if (!is_defined_or_none(&all->strings, row->process_name) ||
        !is_defined_or_none(&all->strings, row->command_line) ||
        !is_defined_or_none(&all->strings, row->task) ||
        !is_defined_or_none(&all->strings, row->name))
        return malformed;
    vector_push(&all->threads, (struct stored_thread){row->pid, row->tid, row->process_name,
                                                      row->name, row->command_line, row->task});
    return all->threads.count > TRACE_MAX_DEFINITIONS ? too_many : NULL;
}

const char *definitions_add(struct definitions *definitions, enum record_kind kind,
                            struct cursor payload)
{
    struct column_reader rows;
    const char *problem = NULL;

    if (kind == RECORD_STRINGS)
        return add_strings(definitions, payload);
    if (!column_reader_init(&rows, kind, payload))
        return malformed;
    while (rows.rows_left && !problem) {
        union {
            struct function_row function;
            struct location_row location;
            struct node_row node;
            struct thread_row thread;
        } row;

        if (!column_reader_next(&rows, &row))
            problem = malformed;
        else if (kind == RECORD_FUNCTIONS)
            problem = add_function(definitions, &row.function);
        else if (kind == RECORD_LOCATIONS)
            problem = add_location(definitions, &row.location);
        else if (kind == RECORD_NODES)
            problem = add_node(definitions, &row.node);
        else
            problem = add_thread(definitions, &row.thread);
    }
    return problem;
}

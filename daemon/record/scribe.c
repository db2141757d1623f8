#include "daemon/record/scribe.h"

#include "daemon/record/call_site.h"
#include "daemon/record/output.h"
#include "lib/base/units.h"

/* Batches come ten times a second, so this gives a frame at least every second. */
#define FRAME_INTERVAL (850 * MILLISECOND)

/* The most that damage to a file can cost. */
#define RESET_INTERVAL (60 * SECOND)

enum {
    MAX_NAMED_ADDRESSES = 1 << 18,
    MAX_INLINE_DEPTH = 256
};

/* Code may be freed and its memory used again, so it is known by a number. */
struct address_key {
    uint64_t code_serial, address;
};

struct named_address {
    uint32_t location, real_function;
    bool call_is_decoded;
    uint32_t called_function; /* by a direct call at this address; or 0 */
};

struct path_step {
    struct address_key key;
    uint32_t node;
};

struct scribe {
    struct output *output;
    struct trace_writer *writer; /* NULL between files */
    bool file_is_open, failed;
    struct error failure;
    uint64_t file_start, complete_until, last_frame, last_reset;
    struct scribe_totals earlier_files;

    uint64_t serials;
    struct intern_table addresses;
    VECTOR(struct named_address) named;
    named_frames names;
    VECTOR(struct path_step) previous_stack; /* outermost first; the next one shares most of it */
};

struct scribe *scribe_create(struct output *output)
{
    struct scribe *scribe = allocate(1, sizeof(*scribe));

    scribe->output = output;
    return scribe;
}

void scribe_destroy(struct scribe *scribe)
{
    trace_writer_destroy(scribe->writer);
    intern_deinit(&scribe->addresses);
    vector_deinit(&scribe->named);
    vector_deinit(&scribe->names);
    vector_deinit(&scribe->previous_stack);
    free(scribe);
}

struct trace_writer *scribe_writer(struct scribe *scribe)
{
    return scribe->writer;
}

uint64_t scribe_time(const struct scribe *scribe, uint64_t monotonic)
{
    return monotonic > scribe->file_start ? monotonic - scribe->file_start : 0;
}

const struct error *scribe_failure(const struct scribe *scribe)
{
    return scribe->failed ? &scribe->failure : NULL;
}

struct scribe_totals scribe_totals(const struct scribe *scribe)
{
    struct scribe_totals totals = scribe->earlier_files;

    totals.locations = scribe->addresses.statistics;
    if (scribe->writer) {
        struct intern_statistics nodes = trace_writer_node_statistics(scribe->writer);

        totals.bytes += trace_writer_size(scribe->writer);
        intern_statistics_add(&totals.stacks, &nodes);
    }
    return totals;
}

static void write_frame(struct scribe *scribe,
                        bool (*write)(struct trace_writer *, uint64_t, struct error *))
{
    scribe->last_frame = scribe->complete_until;
    if (!scribe->failed)
        scribe->failed =
            !write(scribe->writer, scribe_time(scribe, scribe->complete_until), &scribe->failure);
}

static void forget_ids(struct scribe *scribe)
{
    intern_clear(&scribe->addresses);
    scribe->named.count = scribe->previous_stack.count = 0;
    scribe->last_reset = scribe->complete_until;
}

void scribe_begin_file(struct scribe *scribe, const struct trace_header *header, uint64_t now)
{
    struct output *output = scribe->output;
    int fd = scribe->failed ? -1 : output->operations->begin(output, header, &scribe->failure);

    scribe->file_is_open = fd >= 0;
    scribe->failed = fd < 0;
    scribe->writer = trace_writer_create(fd, fd < 0 ? "" : output->name, header);
    scribe->file_start = scribe->complete_until = now;
    forget_ids(scribe);
    write_frame(scribe, trace_writer_flush);
}

void scribe_end_file(struct scribe *scribe, uint64_t now)
{
    struct error error;

    scribe->complete_until = now;
    write_frame(scribe, trace_writer_finish);
    scribe->earlier_files = scribe_totals(scribe);
    trace_writer_destroy(scribe->writer);
    scribe->writer = NULL;
    if (scribe->file_is_open && !scribe->output->operations->end(scribe->output, &error) &&
        !scribe->failed) {
        scribe->failed = true;
        scribe->failure = error;
    }
    scribe->file_is_open = false;
}

static void reset(struct scribe *scribe)
{
    write_frame(scribe, trace_writer_reset);
    forget_ids(scribe);
}

static void flush_if_full(struct scribe *scribe)
{
    if (trace_writer_wants_flush(scribe->writer))
        write_frame(scribe, trace_writer_flush);
}

void scribe_pause(struct scribe *scribe)
{
    if (trace_writer_wants_reset(scribe->writer) || scribe->named.count >= MAX_NAMED_ADDRESSES)
        reset(scribe);
    else
        flush_if_full(scribe);
}

void scribe_advance(struct scribe *scribe, uint64_t now)
{
    scribe->complete_until = now;
    if (now >= scribe->last_reset + RESET_INTERVAL)
        reset(scribe);
    else if (now >= scribe->last_frame + FRAME_INTERVAL)
        write_frame(scribe, trace_writer_flush);
}

static struct address_key key_of(struct scribe *scribe, struct frame frame)
{
    if (frame.code && !frame.code->naming_serial)
        frame.code->naming_serial = ++scribe->serials;
    return (struct address_key){frame.code ? frame.code->naming_serial : 0, frame.address};
}

static struct named_address define_address(struct scribe *scribe, struct frame frame)
{
    struct named_address named = {0};

    scribe->names.count = 0;
    if (frame.code)
        frame.code->operations->name(frame.code, frame.address, &scribe->names);
    else
        vector_push(&scribe->names, (struct named_frame){.function = {TRACE_MARKER, frame.marker}});

    for (size_t i = 0; i < scribe->names.count && i < MAX_INLINE_DEPTH; i++) {
        const struct named_frame *name = &scribe->names.items[i];
        uint32_t function = trace_define_function(scribe->writer, &name->function);

        named.location =
            trace_define_location(scribe->writer, &(struct trace_location){function, named.location,
                                                                           name->file, name->line});
        if (i == 0)
            named.real_function = function;
        flush_if_full(scribe);
    }
    return named;
}

/* Valid until the next address is named. */
static struct named_address *name_once(struct scribe *scribe, struct frame frame)
{
    struct address_key key = key_of(scribe, frame);
    bool added;
    uint32_t index = intern(&scribe->addresses, &key, sizeof(key), &added);

    if (added) {
        struct named_address named = define_address(scribe, frame);

        vector_push(&scribe->named, named);
    }
    return &scribe->named.items[index];
}

uint32_t scribe_function(struct scribe *scribe, struct frame frame)
{
    return name_once(scribe, frame)->real_function;
}

/* The function that `caller` called, if that is not `callee` and so must have jumped on; or 0. */
static uint32_t vanished_function(struct scribe *scribe, struct frame caller, uint32_t callee)
{
    struct named_address *site = name_once(scribe, caller);
    struct trace_function target;

    if (!site->call_is_decoded && call_site_target(caller, &target))
        site->called_function = trace_define_function(scribe->writer, &target);
    site->call_is_decoded = true;
    return site->called_function == callee ? 0 : site->called_function;
}

uint32_t scribe_caller(struct scribe *scribe, struct frame caller, uint32_t callee)
{
    uint32_t vanished = vanished_function(scribe, caller, callee);

    return vanished ? vanished : scribe_function(scribe, caller);
}

/* Adds a frame below `node`, which is `caller`'s unless that is NULL. */
static uint32_t add_frame(struct scribe *scribe, uint32_t node, const struct frame *caller,
                          struct frame frame)
{
    struct named_address named = *name_once(scribe, frame);
    uint32_t vanished = caller ? vanished_function(scribe, *caller, named.real_function) : 0;

    if (vanished) {
        uint32_t somewhere =
            trace_define_location(scribe->writer, &(struct trace_location){.function = vanished});

        node = trace_define_node(scribe->writer, (struct trace_node){node, somewhere});
    }
    return trace_define_node(scribe->writer, (struct trace_node){node, named.location});
}

uint32_t scribe_stack(struct scribe *scribe, const struct frame *stack, size_t depth)
{
    uint32_t node = 0;

    for (size_t level = 0; level < depth; level++) {
        struct frame frame = stack[depth - 1 - level];
        struct path_step step = {.key = key_of(scribe, frame)};

        if (level < scribe->previous_stack.count &&
            memcmp(&scribe->previous_stack.items[level].key, &step.key, sizeof(step.key)) == 0) {
            node = scribe->previous_stack.items[level].node;
            continue;
        }
        node = step.node = add_frame(scribe, node, level ? &stack[depth - level] : NULL, frame);
        scribe->previous_stack.count = level;
        vector_push(&scribe->previous_stack, step);
    }
    return node;
}

#include "daemon/output/symbolizer.h"

#include "daemon/output/output.h"
#include "lib/base/id_map.h"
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
    uint32_t called_function; /* by a direct call at this address; or 0 */
};

struct path_step {
    struct address_key key;
    uint32_t node;
};

struct symbolizer {
    struct output *output;
    struct trace_writer *writer; /* NULL between files */
    bool file_is_open, failed;
    struct error failure;
    struct restart_listener *listener;
    uint64_t file_start, complete_until, last_frame, last_reset;
    struct symbolizer_totals earlier_files;

    uint64_t serials;
    struct intern_table addresses;
    VECTOR(struct named_address) named;
    named_frames names;
    struct id_map awake; /* code that has been asked since it last rested; retained */
    VECTOR(struct path_step) previous_stack; /* outermost first; the next one shares most of it */
};

struct symbolizer *symbolizer_create(struct output *output, struct restart_listener *listener)
{
    struct symbolizer *symbolizer = allocate(1, sizeof(*symbolizer));

    symbolizer->output = output;
    symbolizer->listener = listener;
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    trace_writer_destroy(symbolizer->writer);
    symbolizer_rest(symbolizer);
    id_map_deinit(&symbolizer->awake);
    intern_deinit(&symbolizer->addresses);
    vector_deinit(&symbolizer->named);
    vector_deinit(&symbolizer->names);
    vector_deinit(&symbolizer->previous_stack);
    free(symbolizer);
}

struct trace_writer *symbolizer_writer(struct symbolizer *symbolizer)
{
    return symbolizer->writer;
}

uint64_t symbolizer_time(const struct symbolizer *symbolizer, uint64_t monotonic)
{
    return monotonic > symbolizer->file_start ? monotonic - symbolizer->file_start : 0;
}

const struct error *symbolizer_failure(const struct symbolizer *symbolizer)
{
    return symbolizer->failed ? &symbolizer->failure : NULL;
}

struct symbolizer_totals symbolizer_totals(const struct symbolizer *symbolizer)
{
    struct symbolizer_totals totals = symbolizer->earlier_files;

    totals.locations = symbolizer->addresses.statistics;
    if (symbolizer->writer) {
        struct intern_statistics nodes = trace_writer_node_statistics(symbolizer->writer);

        totals.bytes += trace_writer_size(symbolizer->writer);
        intern_statistics_add(&totals.stacks, &nodes);
    }
    return totals;
}

static void write_frame(struct symbolizer *symbolizer,
                        bool (*write)(struct trace_writer *, uint64_t, struct error *))
{
    symbolizer->last_frame = symbolizer->complete_until;
    if (!symbolizer->failed)
        symbolizer->failed =
            !write(symbolizer->writer, symbolizer_time(symbolizer, symbolizer->complete_until),
                   &symbolizer->failure);
}

static void forget_ids(struct symbolizer *symbolizer)
{
    intern_clear(&symbolizer->addresses);
    symbolizer->named.count = symbolizer->previous_stack.count = 0;
    symbolizer->last_reset = symbolizer->complete_until;
}

int64_t symbolizer_offset(const struct symbolizer *symbolizer, uint64_t monotonic)
{
    return (int64_t)(monotonic - symbolizer->file_start);
}

void symbolizer_begin_file(struct symbolizer *symbolizer, const struct trace_header *header,
                           uint64_t now)
{
    struct output *output = symbolizer->output;
    int fd =
        symbolizer->failed ? -1 : output->operations->begin(output, header, &symbolizer->failure);

    symbolizer->file_is_open = fd >= 0;
    symbolizer->failed = fd < 0;
    symbolizer->writer = trace_writer_create(fd, fd < 0 ? "" : output->name, header);
    symbolizer->file_start = symbolizer->complete_until = now;
    forget_ids(symbolizer);
    symbolizer->listener->restarted(symbolizer->listener, now);
    write_frame(symbolizer, trace_writer_flush);
}

void symbolizer_end_file(struct symbolizer *symbolizer, uint64_t now)
{
    struct error error;

    symbolizer->complete_until = now;
    write_frame(symbolizer, trace_writer_finish);
    symbolizer->earlier_files = symbolizer_totals(symbolizer);
    trace_writer_destroy(symbolizer->writer);
    symbolizer->writer = NULL;
    if (symbolizer->file_is_open &&
        !symbolizer->output->operations->end(symbolizer->output, &error) && !symbolizer->failed) {
        symbolizer->failed = true;
        symbolizer->failure = error;
    }
    symbolizer->file_is_open = false;
}

static void reset(struct symbolizer *symbolizer)
{
    write_frame(symbolizer, trace_writer_reset);
    forget_ids(symbolizer);
    symbolizer->listener->restarted(symbolizer->listener, symbolizer->complete_until);
}

void symbolizer_flush_if_full(struct symbolizer *symbolizer)
{
    if (trace_writer_wants_flush(symbolizer->writer))
        write_frame(symbolizer, trace_writer_flush);
}

void symbolizer_pause(struct symbolizer *symbolizer)
{
    if (trace_writer_wants_reset(symbolizer->writer) ||
        symbolizer->named.count >= MAX_NAMED_ADDRESSES)
        reset(symbolizer);
    else
        symbolizer_flush_if_full(symbolizer);
}

void symbolizer_advance(struct symbolizer *symbolizer, uint64_t now)
{
    symbolizer->complete_until = now;
    if (now >= symbolizer->last_reset + RESET_INTERVAL)
        reset(symbolizer);
    else if (now >= symbolizer->last_frame + FRAME_INTERVAL)
        write_frame(symbolizer, trace_writer_flush);
}

static struct address_key key_of(struct symbolizer *symbolizer, struct frame frame)
{
    if (frame.code && !frame.code->naming_serial)
        frame.code->naming_serial = ++symbolizer->serials;
    return (struct address_key){frame.code ? frame.code->naming_serial : 0, frame.address};
}

static void wake(struct symbolizer *symbolizer, struct code *code)
{
    if (code && code->operations->rest && !id_map_get(&symbolizer->awake, code->naming_serial))
        id_map_put(&symbolizer->awake, code->naming_serial, code_retain(code));
}

void symbolizer_rest(struct symbolizer *symbolizer)
{
    id_map_each (struct code, code, &symbolizer->awake) {
        code->operations->rest(code);
        code_release(id_map_remove(&symbolizer->awake, code->naming_serial));
    }
}

void symbolizer_expect(struct symbolizer *symbolizer, struct frame frame)
{
    if (!frame.code || !frame.code->operations->expect)
        return;

    struct address_key key = key_of(symbolizer, frame);
    uint32_t index;
    if (!intern_find(&symbolizer->addresses, &key, sizeof(key), &index)) {
        wake(symbolizer, frame.code);
        frame.code->operations->expect(frame.code, frame.address);
    }
}

static struct named_address define_address(struct symbolizer *symbolizer, struct frame frame)
{
    struct named_address named = {0};
    struct trace_function callee;

    symbolizer->names.count = 0;
    wake(symbolizer, frame.code);
    if (frame.code)
        frame.code->operations->name(frame.code, frame.address, &symbolizer->names);
    else
        vector_push(&symbolizer->names,
                    (struct named_frame){.function = {TRACE_MARKER, .name = frame.marker}});

    for (size_t i = 0; i < symbolizer->names.count && i < MAX_INLINE_DEPTH; i++) {
        const struct named_frame *name = &symbolizer->names.items[i];
        uint32_t function = trace_define_function(symbolizer->writer, &name->function);
        struct trace_location location = {function, named.location, name->file, .line = name->line};

        if (name->function.kind == TRACE_UNNAMED && frame.code && frame.code->build_id &&
            frame.code->build_id[0]) {
            location.build_id = frame.code->build_id;
            location.address = frame.address;
        }
        named.location = trace_define_location(symbolizer->writer, &location);
        if (i == 0)
            named.real_function = function;
        symbolizer_flush_if_full(symbolizer);
    }
    if (frame.code && frame.code->operations->find_callee &&
        frame.code->operations->find_callee(frame.code, frame.address, &callee))
        named.called_function = trace_define_function(symbolizer->writer, &callee);
    return named;
}

/* Valid until the next address is named. */
static struct named_address *name_once(struct symbolizer *symbolizer, struct frame frame)
{
    struct address_key key = key_of(symbolizer, frame);
    bool added;
    uint32_t index = intern(&symbolizer->addresses, &key, sizeof(key), &added);

    if (added) {
        struct named_address named = define_address(symbolizer, frame);

        vector_push(&symbolizer->named, named);
    }
    return &symbolizer->named.items[index];
}

uint32_t symbolizer_function(struct symbolizer *symbolizer, struct frame frame)
{
    return name_once(symbolizer, frame)->real_function;
}

/* The function that `caller` called, if that is not `callee` and so must have jumped on; or 0. */
static uint32_t vanished_function(struct symbolizer *symbolizer, struct frame caller,
                                  uint32_t callee)
{
    const struct named_address *site = name_once(symbolizer, caller);

    return site->called_function == callee ? 0 : site->called_function;
}

uint32_t symbolizer_caller(struct symbolizer *symbolizer, struct frame caller, uint32_t callee)
{
    uint32_t vanished = vanished_function(symbolizer, caller, callee);

    return vanished ? vanished : symbolizer_function(symbolizer, caller);
}

/* Adds a frame below `node`, which is `caller`'s unless that is NULL. */
static uint32_t add_frame(struct symbolizer *symbolizer, uint32_t node, const struct frame *caller,
                          struct frame frame)
{
    struct named_address named = *name_once(symbolizer, frame);
    uint32_t vanished = caller ? vanished_function(symbolizer, *caller, named.real_function) : 0;

    if (vanished) {
        uint32_t somewhere = trace_define_location(symbolizer->writer,
                                                   &(struct trace_location){.function = vanished});

        node = trace_define_node(symbolizer->writer, (struct trace_node){node, somewhere});
    }
    return trace_define_node(symbolizer->writer, (struct trace_node){node, named.location});
}

uint32_t symbolizer_stack(struct symbolizer *symbolizer, const struct frame *stack, size_t depth)
{
    uint32_t node = 0;

    for (size_t level = 0; level < depth; level++) {
        struct frame frame = stack[depth - 1 - level];
        struct path_step step = {.key = key_of(symbolizer, frame)};

        if (level < symbolizer->previous_stack.count &&
            memcmp(&symbolizer->previous_stack.items[level].key, &step.key, sizeof(step.key)) ==
                0) {
            node = symbolizer->previous_stack.items[level].node;
            continue;
        }
        node = step.node = add_frame(symbolizer, node, level ? &stack[depth - level] : NULL, frame);
        symbolizer->previous_stack.count = level;
        vector_push(&symbolizer->previous_stack, step);
    }
    return node;
}

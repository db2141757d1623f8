#include "daemon/runtimes/v8/compiled.h"

#include <sys/param.h>

#include "lib/base/clock.h"

/* The wait before a search is repeated doubles each time that it finds nothing. */
#define FIRST_MISS_DELAY MILLISECOND
#define LONGEST_MISS_DELAY SECOND

enum {
    CHUNK_SIZE = 4096,
    INSTRUCTIONS_ALIGNMENT = 32,
    HEADER_START_SIZE = 2 * WORD_SIZE, /* its map and its Code */
    SMALL_CODE_REACH = 64 << 10,
    LARGE_CODE_REACH = 1 << 20,
    MAX_HOLDERS = 64,
    MAX_TABLE_SIZE = 1 << 20,
    MAX_INLININGS = 1024,
    MAX_DEPARTED = 1024,
    MISS_GRAIN = 256,
    MISS_SIZE = 64,

    KIND_MASK = 15,
    WEAK_BIT = 2,
    WRAPPED_OBJECT = 8,

    /* In optimised code's data, from the index of its inlinings. */
    OWN_FUNCTION_INDEX = -1,
    EXITS_INDEX = 1,
};

static void code_deinit(struct v8_code *code)
{
    vector_deinit(&code->places);
    vector_deinit(&code->inlinings);
}

void v8_compiled_clear(struct v8_compiled *self)
{
    vector_each (code, &self->codes)
        code_deinit(code);
    vector_each (code, &self->departed)
        code_deinit(code);
    vector_deinit(&self->codes);
    vector_deinit(&self->departed);
    vector_deinit(&self->misses);
    intern_deinit(&self->missed_places);
    self->missed_places = (struct intern_table){0};
}

static void depart(struct v8_compiled *self, size_t index)
{
    struct v8_code *code = &self->codes.items[index];

    code->checked_at = monotonic_now();
    if (self->departed.count < MAX_DEPARTED)
        vector_push(&self->departed, *code);
    else
        code_deinit(code);
    vector_remove(&self->codes, index, 1);
}

static uint64_t item_at(const struct v8_object *array, int32_t index)
{
    return v8_field(array, V8_ARRAY_ITEMS + (size_t)index * WORD_SIZE);
}

static struct v8_function *function_in(struct v8_compiled *self, uint64_t reference)
{
    struct v8_heap *heap = &self->functions->heap;
    struct v8_object object = v8_read_object(heap, reference & ~(uint64_t)WEAK_BIT);
    bool is_wrapped = object.type == heap->layout->wrapper_type;
    struct v8_function *function = v8_function_at(
        self->functions, is_wrapped ? v8_field(&object, WRAPPED_OBJECT) : object.address);

    return function && function->script ? function : NULL;
}

static void read_inlinings(struct v8_compiled *self, struct v8_code *code,
                           const struct v8_object *data)
{
    struct v8_heap *heap = &self->functions->heap;
    AUTO_BYTES rows = {0};
    AUTO_BYTES literals = {0};

    v8_read_array(heap, item_at(data, heap->layout->inlinings_index), 1,
                  (size_t)MAX_INLININGS * 2 * WORD_SIZE, &rows);
    if (rows.count)
        v8_read_array(heap, item_at(data, heap->layout->literals_index), WORD_SIZE, MAX_TABLE_SIZE,
                      &literals);
    for (struct cursor row = bytes_cursor(&rows); row.left;) {
        struct v8_place call = v8_place_unpack(cursor_integer(&row, WORD_SIZE));
        int32_t index = (int32_t)cursor_integer(&row, WORD_SIZE);
        struct cursor literal = bytes_cursor(&literals);

        cursor_take(&literal, (size_t)(uint32_t)index * WORD_SIZE);

        struct v8_function *function =
            index == -1 ? code->function : function_in(self, cursor_integer(&literal, WORD_SIZE));
        vector_push(&code->inlinings, (struct v8_inlining){function, call});
    }
}

static void read_optimised(struct v8_compiled *self, struct v8_code *code, struct cursor table)
{
    struct v8_heap *heap = &self->functions->heap;
    struct v8_object data = v8_read_object(heap, code->data);
    int32_t exits = v8_integer(item_at(&data, heap->layout->inlinings_index + EXITS_INDEX));

    code->function =
        function_in(self, item_at(&data, heap->layout->inlinings_index + OWN_FUNCTION_INDEX));
    if (!code->function)
        return;
    read_inlinings(self, code, &data);
    v8_places_decode(table, heap->layout->positions_have_flags, &code->places);
    code->hides_inlining = code->inlinings.count;
    vector_each (each, &code->places)
        code->hides_inlining &= each->place.inlining == V8_NOT_INLINED;

    /* A frame that is to be deoptimised returns into the exits, which have no places. */
    if (exits > 0) {
        code->places.count = count_up_to(&code->places, exits - 1);
        vector_push(&code->places, (struct v8_placed_code){exits, V8_NO_PLACE});
    }
}

static void read_baseline(struct v8_compiled *self, struct v8_code *code, struct cursor table)
{
    struct v8_heap *heap = &self->functions->heap;
    const struct v8_layout *layout = heap->layout;
    struct v8_object object = v8_read_object(heap, code->data);
    AUTO_BYTES bytecode = {0};
    AUTO_BYTES positions = {0};
    v8_places of_bytecode = {0};

    if (object.type == layout->interpreter_data_type)
        object = v8_read_object(heap, v8_field(&object, WRAPPED_OBJECT));

    int32_t length = v8_integer(v8_field(&object, WORD_SIZE));
    if (object.type != layout->bytecode_type || length < 0 || length > MAX_TABLE_SIZE)
        return;
    code->bytecode = object.address;
    vector_resize(&bytecode, length);
    bytecode.count = memory_read(heap->memory, object.address - V8_TAG + layout->bytecode_data,
                                 bytecode.items, length);
    v8_read_array(heap, v8_field(&object, layout->bytecode_positions), 1, MAX_TABLE_SIZE,
                  &positions);
    v8_places_decode(bytes_cursor(&positions), layout->positions_have_flags, &of_bytecode);
    v8_places_of_baseline(table, bytes_cursor(&bytecode), self->bytecode_sizes, &of_bytecode,
                          &code->places);
    vector_deinit(&of_bytecode);
}

/* Its extent and kind. `end` is 0 if the object is no Code. */
static struct v8_code outline_of(const struct v8_layout *layout, const struct v8_object *object)
{
    int32_t kind = (int32_t)(v8_field(object, layout->code_flags) & KIND_MASK);
    struct v8_code code = {v8_field(object, layout->code_start),
                           .data = v8_field(object, layout->code_data)};

    if (object->type == layout->code_type)
        code.end = code.start + (uint32_t)v8_field(object, layout->code_size);
    code.kind = kind == layout->baseline_kind  ? V8_BASELINE
                : kind > layout->baseline_kind ? V8_OPTIMISED
                : kind == layout->regexp_kind  ? V8_REGEXP
                                               : V8_STUB;
    return code;
}

/* The Code of the nearest instructions that start at or before `address`. */
static bool search_back(struct v8_heap *heap, uint64_t address, uint64_t reach,
                        struct v8_object *object)
{
    uint64_t header_size = heap->layout->instructions_header_size;
    uint64_t start = address - address % INSTRUCTIONS_ALIGNMENT, chunk = 0;
    uint8_t bytes[CHUNK_SIZE + HEADER_START_SIZE];

    for (size_t candidates = 0; address - start < reach && candidates < MAX_HOLDERS;
         start -= INSTRUCTIONS_ALIGNMENT) {
        uint64_t header = start - header_size, within = header % CHUNK_SIZE;

        if (header - within != chunk &&
            !memory_read_exactly(heap->memory, header - within, bytes, within + HEADER_START_SIZE))
            return false;
        chunk = header - within;

        struct cursor words = cursor_over(bytes + within, HEADER_START_SIZE);
        uint64_t map = cursor_integer(&words, WORD_SIZE), code = cursor_integer(&words, WORD_SIZE);

        if (!v8_is_object(map) || !v8_is_object(code))
            continue;
        candidates++;
        *object = v8_read_object(heap, code);
        if (object->type == heap->layout->code_type &&
            v8_field(object, heap->layout->code_start) == start)
            return true;
    }
    return false;
}

static const struct v8_code *add_code(struct v8_compiled *self, const struct v8_object *object)
{
    struct v8_heap *heap = &self->functions->heap;
    struct v8_code code = outline_of(heap->layout, object);
    AUTO_BYTES table = {0};

    code.checked_at = monotonic_now();
    if (code.kind == V8_BASELINE || code.kind == V8_OPTIMISED) {
        v8_read_array(heap, v8_field(object, heap->layout->code_positions), 1, MAX_TABLE_SIZE,
                      &table);
        (code.kind == V8_BASELINE ? read_baseline : read_optimised)(self, &code,
                                                                    bytes_cursor(&table));
    }
    self->functions->size += sizeof(code) + code.places.capacity * sizeof(*code.places.items) +
                             code.inlinings.capacity * sizeof(*code.inlinings.items);

    size_t first = count_up_to(&self->codes, code.end - 1);
    while (first && self->codes.items[first - 1].end > code.start)
        depart(self, --first);
    vector_insert(&self->codes, first, code);
    return &self->codes.items[first];
}

/*
 * Code that is the same before and after a sample was so then. An ended process changes no more.
 * Its Code object is found afresh, as a dead one stays legible for long.
 */
static bool is_still_there(struct v8_heap *heap, struct v8_code *code, uint64_t time)
{
    if (time < code->checked_at)
        return true;

    struct v8_object object;

    code->checked_at = monotonic_now();
    if (!search_back(heap, code->start, 1, &object))
        return !memory_read(heap->memory, code->start, object.bytes, 1);

    struct v8_code now = outline_of(heap->layout, &object);
    return now.end == code->end && now.data == code->data;
}

void v8_compiled_forget(struct v8_compiled *self, const struct v8_code *code)
{
    size_t count = count_up_to(&self->codes, code->start);

    if (count && &self->codes.items[count - 1] == code)
        depart(self, count - 1);
}

/* Searches are slow, and to fall behind would let still more code move before it is read. */
static const struct v8_code *read_code(struct v8_compiled *self, struct v8_sought sought)
{
    struct v8_heap *heap = &self->functions->heap;
    const uint64_t place[] = {sought.address / MISS_GRAIN, sought.may_be_large};
    struct v8_object object;
    bool is_new;
    uint32_t index = intern(&self->missed_places, place, sizeof(place), &is_new);

    if (is_new) {
        vector_push(&self->misses, (struct v8_miss){0});
        self->functions->size += MISS_SIZE;
    }

    struct v8_miss *miss = &self->misses.items[index];
    if (sought.time < miss->retry_at)
        return NULL;
    if (search_back(heap, sought.address, sought.may_be_large ? LARGE_CODE_REACH : SMALL_CODE_REACH,
                    &object) &&
        sought.address < outline_of(heap->layout, &object).end) {
        miss->delay = 0;
        return add_code(self, &object);
    }
    miss->delay = MIN(2 * miss->delay + FIRST_MISS_DELAY, LONGEST_MISS_DELAY);
    miss->retry_at = monotonic_now() + miss->delay;
    return NULL;
}

static const struct v8_code *find_present(struct v8_compiled *self, struct v8_sought sought)
{
    size_t count = count_up_to(&self->codes, sought.address);

    if (count && sought.address < self->codes.items[count - 1].end) {
        if (is_still_there(&self->functions->heap, &self->codes.items[count - 1], sought.time))
            return &self->codes.items[count - 1];
        depart(self, count - 1);
    }
    return read_code(self, sought);
}

static bool may_be_sought(const struct v8_code *code, struct v8_sought sought)
{
    return sought.address >= code->start && sought.address < code->end &&
           (code->kind != V8_OPTIMISED ||
            (code->function &&
             (!sought.identity || v8_is_function(code->function, sought.identity))));
}

/* The collector moves code. So what is at an address now need not be what a sample found there. */
const struct v8_code *v8_compiled_find(struct v8_compiled *self, struct v8_sought sought)
{
    const struct v8_code *present = find_present(self, sought);

    while (self->departed.count && self->departed.items[0].checked_at <= sought.time) {
        code_deinit(&self->departed.items[0]);
        vector_remove(&self->departed, 0, 1);
    }
    if (present && present->kind == V8_OPTIMISED && may_be_sought(present, sought))
        return present;
    vector_each (code, &self->departed) {
        if (may_be_sought(code, sought))
            return code;
    }
    return present;
}

void v8_code_add_frames(const struct v8_code *code, const struct v8_function *function,
                        uint64_t address, frames *stack)
{
    struct v8_place place = v8_place_at(&code->places, address - code->start);

    /* A call is inlined before those in its body, so each step leads to an earlier row. */
    for (size_t limit = code->inlinings.count; (size_t)place.inlining < limit;) {
        const struct v8_inlining *inlining = &code->inlinings.items[place.inlining];

        vector_push(stack, inlining->function
                               ? v8_function_frame(inlining->function, place.position)
                               : marker_frame(TRACE_UNKNOWN));
        limit = place.inlining;
        place = inlining->call;
    }
    if (place.inlining != V8_NOT_INLINED) {
        vector_push(stack, marker_frame(TRACE_UNKNOWN));
        place = V8_NO_PLACE;
    }
    vector_push(stack, v8_function_frame(function, place.position));
}

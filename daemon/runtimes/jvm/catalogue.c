#include "daemon/runtimes/jvm/catalogue.h"

#include "lib/base/clock.h"

/* The format of the performance counters, which jstat reads too. */
enum {
    COUNTERS_FIRST_ENTRY = 24,
    ENTRY_LENGTH = 0,
    ENTRY_NAME = 4,
    ENTRY_DATA = 16,
    MAX_COUNTERS_SIZE = 2 << 20,
};

#define NO_EPOCH UINT64_MAX

static uint32_t integer_at(struct cursor bytes, size_t offset)
{
    cursor_take(&bytes, offset);
    return cursor_integer(&bytes, sizeof(uint32_t));
}

/* Its address, or 0. */
static uint64_t find_counter(const struct jvm_reader *reader, const char *name)
{
    uint64_t start = memory_word(reader->memory, reader->layout.variable.counters);
    uint64_t size = memory_word(reader->memory, reader->layout.variable.counters_top) - start;

    if (size > MAX_COUNTERS_SIZE)
        return 0;

    AUTO_FREE uint8_t *bytes = allocate(size + 1, 1);
    struct cursor rest = cursor_over(bytes, memory_read(reader->memory, start, bytes, size));

    cursor_take(&rest, integer_at(rest, COUNTERS_FIRST_ENTRY));
    for (uint32_t length; (length = integer_at(rest, ENTRY_LENGTH));) {
        struct cursor entry = cursor_split(&rest, length), text = entry;

        cursor_take(&text, integer_at(entry, ENTRY_NAME));
        if (text.next && strcmp(cursor_string(&text), name) == 0)
            return start + (entry.next - bytes) + integer_at(entry, ENTRY_DATA);
    }
    return 0;
}

void jvm_catalogue_init(struct jvm_catalogue *catalogue, const struct jvm_reader *reader)
{
    uint64_t counter = find_counter(reader, "java.cls.unloadedClasses");

    *catalogue = (struct jvm_catalogue){reader, .counter = counter, .counts_classes = counter};
    if (!counter)
        catalogue->counter = memory_word(reader->memory, reader->layout.variable.collected_heap) +
                             reader->layout.total_collections;
    catalogue->epoch = jvm_integer(reader, catalogue->counter, sizeof(uint32_t));
}

static void release_retired(struct jvm_catalogue *catalogue)
{
    vector_each (code, &catalogue->retired)
        code_release(*code);
    catalogue->retired.count = 0;
}

void jvm_catalogue_deinit(struct jvm_catalogue *catalogue)
{
    jvm_catalogue_trim(catalogue, UINT64_MAX);
    release_retired(catalogue);
    vector_deinit(&catalogue->retired);
    id_map_deinit(&catalogue->methods);
}

uint64_t jvm_catalogue_poll(struct jvm_catalogue *catalogue)
{
    uint32_t count;

    catalogue->polled_at = monotonic_now();
    catalogue->has_ended =
        !memory_read_exactly(catalogue->reader->memory, catalogue->counter, &count, sizeof(count));
    if (!catalogue->has_ended && count != catalogue->epoch) {
        catalogue->epoch = count;
        catalogue->epoch_seen_at = monotonic_now();
        if (catalogue->counts_classes)
            catalogue->unloaded_at = catalogue->epoch_seen_at;
    }
    return catalogue->unloaded_at;
}

void jvm_catalogue_begin_walk(struct jvm_catalogue *catalogue, uint64_t time)
{
    release_retired(catalogue);
    catalogue->sampled_at = time;
    if (time > catalogue->polled_at)
        jvm_catalogue_poll(catalogue);
}

void jvm_catalogue_retire(struct jvm_catalogue *catalogue, struct code *code)
{
    vector_push(&catalogue->retired, code);
}

static bool are_same(const struct jvm_method *old, const struct jvm_method *fresh)
{
    return old->const_method == fresh->const_method && old->bytecode.end == fresh->bytecode.end &&
           old->function.line == fresh->function.line &&
           strcmp(old->function.name, fresh->function.name) == 0 &&
           strcmp(old->function.module, fresh->function.module) == 0 &&
           strcmp(old->function.variant, fresh->function.variant) == 0;
}

static struct jvm_method *read_again(struct jvm_catalogue *catalogue, uint64_t address,
                                     struct jvm_method *old)
{
    /* A freed method looks whole until its place is taken. Only a later sample shows that it lives.
     */
    uint64_t epoch = catalogue->sampled_at > catalogue->epoch_seen_at ? catalogue->epoch : NO_EPOCH;
    struct jvm_method *fresh = jvm_method_read(catalogue->reader, address);

    if (!fresh)
        return NULL;
    if (old && are_same(old, fresh)) {
        code_release(&fresh->code);
        old->epoch = epoch;
        return old;
    }
    if (old)
        jvm_catalogue_retire(catalogue, &old->code);
    fresh->epoch = epoch;
    fresh->since = jvm_catalogue_poll(catalogue);
    if (old && !catalogue->counts_classes)
        fresh->since = catalogue->polled_at;
    id_map_put(&catalogue->methods, address, fresh);
    return fresh;
}

static bool holds(const struct jvm_method *method, uint64_t address)
{
    return address >= method->const_method && address <= method->bytecode.end;
}

struct jvm_method *jvm_catalogue_find(struct jvm_catalogue *catalogue, uint64_t address,
                                      uint64_t inside)
{
    struct jvm_method *method = id_map_get(&catalogue->methods, address);

    /* A class that is redefined frees its methods too, and is not counted. */
    if (!method || method->epoch != catalogue->epoch || (inside && !holds(method, inside)))
        method = read_again(catalogue, address, method);
    if (!method || (inside && !holds(method, inside)))
        return NULL;
    method->used_at = catalogue->polled_at;
    return method;
}

struct jvm_method *jvm_catalogue_find_any(struct jvm_catalogue *catalogue, uint64_t address)
{
    const struct jvm_reader *reader = catalogue->reader;

    /* Once the process has ended this is 0, and what was last known holds. */
    return jvm_catalogue_find(
        catalogue, address,
        memory_word(reader->memory, address + reader->layout.method.const_method));
}

void jvm_catalogue_trim(struct jvm_catalogue *catalogue, uint64_t time)
{
    id_map_each (struct jvm_method, method, &catalogue->methods) {
        if (method->used_at >= time)
            continue;
        id_map_remove(&catalogue->methods, method->address);
        code_release(&method->code);
    }
}

#include "daemon/runtimes/jvm/blob.h"

#include <sys/param.h>

#include "daemon/runtimes/jvm/site.h"
#include "daemon/runtimes/named_code.h"
#include "lib/base/text.h"

enum {
    NAME_SIZE = 64,
    MAX_COPY_SIZE = 4 << 20, /* C1 and C2 give up long before */
    MAX_FRAME_WORDS = 1 << 20,
    MAX_CODELETS = 1024,
    MAX_ROUTINES = 1024,
    FIRST_VERSION_WITH_OFFSETS = 25, /* in place of addresses, and with its tables elsewhere */
};

/* A StubCodeDesc, which the VM's tables leave out. */
struct routine_description {
    uint64_t next, group, name, start, end;
};

/* Of the block and its blob. */
struct header {
    const struct jvm_layout *layout;
    uint64_t blob;
    struct jvm_struct copy;
};

static uint64_t word_of(const struct header *header, uint64_t offset)
{
    return jvm_field(&header->copy, header->layout->block.size + offset, WORD_SIZE);
}

static int32_t int_of(const struct header *header, uint64_t offset)
{
    return jvm_field(&header->copy, header->layout->block.size + offset, sizeof(int32_t));
}

static uint64_t address_of(const struct header *header, uint64_t offset)
{
    return header->layout->version >= FIRST_VERSION_WITH_OFFSETS
               ? header->blob + int_of(header, offset)
               : word_of(header, offset);
}

static bool read_header(const struct jvm_reader *reader, uint64_t block, bool is_compiled,
                        struct header *header)
{
    const struct jvm_layout *layout = header->layout = &reader->layout;

    header->blob = block + layout->block.size;
    return jvm_struct_read(reader, block,
                           layout->block.size +
                               (is_compiled ? layout->nmethod.size : layout->blob.size),
                           &header->copy);
}

/* False if the block is free. */
static bool sign(const struct header *header, uint64_t signature[3])
{
    const struct jvm_layout *layout = header->layout;

    signature[0] = word_of(header, layout->blob.name);
    signature[1] = int_of(header, layout->blob.length);
    signature[2] = int_of(header, layout->nmethod.compile_id);
    return jvm_field(&header->copy, layout->block.is_used, 1);
}

bool jvm_blob_is_current(const struct jvm_reader *reader, const struct jvm_blob *blob)
{
    uint64_t signature[COUNT_OF(blob->signature)];
    struct header header;

    return !read_header(reader, blob->range.start - reader->layout.block.size,
                        blob->kind == JVM_COMPILED, &header) ||
           (sign(&header, signature) && memcmp(signature, blob->signature, sizeof(signature)) == 0);
}

static size_t read_copy(struct machine_code *code, uint64_t address, void *bytes, size_t size)
{
    const struct jvm_blob *blob = CONTAINER_OF(code, struct jvm_blob, code);
    uint64_t offset = address - blob->range.start;

    if (offset >= blob->bytes.count)
        return 0;
    size = MIN(size, blob->bytes.count - offset);
    memcpy(bytes, blob->bytes.items + offset, size);
    return size;
}

/* From the blob's copy where that has them, which saves a system call. */
static bool copy_range(const struct jvm_reader *reader, struct jvm_blob *blob, uint64_t start,
                       uint64_t end, byte_vector *bytes)
{
    size_t size = end - start;

    if (size > MAX_COPY_SIZE)
        return false;

    uint8_t *items = allocate(size + 1, 1);
    bool is_read = read_copy(&blob->code, start, items, size) == size ||
                   memory_read_exactly(reader->memory, start, items, size);

    *bytes = (byte_vector){items, size, size + 1};
    return is_read;
}

/* Some have no scope: those at both ends, and those that mark where a scope's code ends. */
static bool read_places(const struct jvm_reader *reader, struct jvm_blob *blob, uint64_t code,
                        uint64_t start, uint64_t end)
{
    const struct jvm_layout *layout = &reader->layout;
    byte_vector bytes = {0};
    bool is_sound = copy_range(reader, blob, start, end, &bytes);
    struct cursor table = cursor_over(bytes.items, bytes.count);

    while (is_sound && table.left >= layout->place.size) {
        struct cursor pc = cursor_split(&table, layout->place.size), scope = pc;

        cursor_take(&pc, layout->place.pc);
        cursor_take(&scope, layout->place.scope);

        struct jvm_place place = {code + (int32_t)cursor_integer(&pc, sizeof(int32_t)),
                                  cursor_integer(&scope, sizeof(int32_t))};
        if (!place.scope)
            continue;
        is_sound =
            range_holds(blob->range, place.pc - 1) && place.scope < blob->scopes.count &&
            (!blob->places.count || blob->places.items[blob->places.count - 1].pc <= place.pc);
        vector_push(&blob->places, place);
    }
    vector_deinit(&bytes);
    return is_sound;
}

static bool read_debug_information(const struct jvm_reader *reader, const struct header *header,
                                   struct jvm_blob *blob)
{
    const struct jvm_layout *layout = &reader->layout;
    uint64_t places, places_end, scopes, scopes_end, metadata, metadata_end;

    if (layout->version >= FIRST_VERSION_WITH_OFFSETS) {
        uint64_t immutable = word_of(header, layout->nmethod.immutable);
        uint64_t mutable = word_of(header, layout->nmethod.mutable_data);

        places = immutable + int_of(header, layout->nmethod.places);
        places_end = scopes = immutable + int_of(header, layout->nmethod.scopes);
        scopes_end = immutable + int_of(header, layout->nmethod.immutable_size);
        metadata = mutable + int_of(header, layout->nmethod.relocations);
        metadata_end = mutable + int_of(header, layout->nmethod.mutable_size);
    } else {
        metadata = header->blob + int_of(header, layout->nmethod.metadata);
        metadata_end = scopes = word_of(header, layout->nmethod.scopes);
        scopes_end = places = header->blob + int_of(header, layout->nmethod.places);
        places_end = header->blob + int_of(header, layout->nmethod.places_end);
    }
    /* The wrapper of a native method has none. */
    return places == places_end ||
           (copy_range(reader, blob, scopes, scopes_end, &blob->scopes) &&
            copy_range(reader, blob, metadata, metadata_end, &blob->metadata) &&
            read_places(reader, blob, address_of(header, layout->blob.code), places, places_end));
}

static bool read_compiled(const struct jvm_reader *reader, const struct header *header,
                          struct jvm_blob *blob)
{
    const struct jvm_layout *layout = &reader->layout;

    blob->method = word_of(header, layout->nmethod.method);
    blob->stubs = header->blob + int_of(header, layout->nmethod.stubs);
    blob->deopt_handlers[0] = address_of(header, layout->nmethod.deopt_handler);
    blob->deopt_handlers[1] = address_of(header, layout->nmethod.deopt_mh_handler);
    blob->original_pc = int_of(header, layout->nmethod.original_pc);
    return copy_range(reader, blob, blob->range.start, blob->range.end, &blob->bytes) &&
           read_debug_information(reader, header, blob) && jvm_blob_is_current(reader, blob);
}

/* The interpreter is a row of codelets, each with a header. */
static bool read_interpreter(const struct jvm_reader *reader, struct jvm_blob *blob)
{
    const struct jvm_layout *layout = &reader->layout;
    uint64_t queue = memory_word(reader->memory, layout->variable.interpreter);
    uint64_t at = memory_word(reader->memory, queue + layout->interpreter.buffer);
    uint64_t end = at + jvm_integer(reader, queue + layout->interpreter.end, sizeof(uint32_t));
    char description[NAME_SIZE];

    if (!range_holds(blob->range, at) ||
        !copy_range(reader, blob, blob->range.start, blob->range.end, &blob->bytes))
        return false;
    for (size_t i = 0; i < MAX_CODELETS && at < MIN(end, blob->range.end); i++) {
        struct jvm_struct codelet = {0};

        read_copy(&blob->code, at, codelet.bytes, sizeof(codelet.bytes));
        jvm_string(reader, jvm_field(&codelet, layout->interpreter.codelet_description, WORD_SIZE),
                   description, sizeof(description));

        struct hotspot_entry entry = {
            at,
            .end = at + jvm_field(&codelet, layout->interpreter.codelet_size, sizeof(uint32_t))};
        if (text_starts_with(description, "method entry point")) {
            hotspot_entry_examine(&blob->code, &entry);
            vector_push(&blob->entries, entry);
        }
        at = entry.end;
    }
    return blob->entries.count;
}

static struct code *name_stub(const char *name)
{
    return named_code_create(
        &(struct trace_function){TRACE_JIT, name, "hotspot", .object = "[hotspot]"});
}

/* The routines for copying arrays, for checksums and so on share a few large blobs. */
static void read_routines(const struct jvm_reader *reader, struct jvm_blob *blob, uint64_t list)
{
    struct routine_description routine = {.next = memory_word(reader->memory, list)};
    char name[NAME_SIZE];

    for (size_t i = 0; i < MAX_ROUTINES && routine.next &&
                       memory_read_exactly(reader->memory, routine.next, &routine, sizeof(routine));
         i++) {
        if (!range_holds(blob->range, routine.start) || !range_holds(blob->range, routine.end - 1))
            continue;
        jvm_string(reader, routine.name, name, sizeof(name));
        if (*name)
            vector_push(&blob->routines,
                        (struct jvm_routine){routine.start, routine.end, name_stub(name)});
    }
    vector_sort(&blob->routines, compare_by_start);
}

static enum jvm_blob_kind kind_of(const char *name)
{
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0)
        return JVM_COMPILED;
    if (strcmp(name, "Interpreter") == 0)
        return JVM_INTERPRETER;
    if (strstr(name, "adapters"))
        return JVM_ADAPTER;
    return text_starts_with(name, "StubRoutines (continuation") ? JVM_CONTINUATION_STUB : JVM_STUB;
}

static bool read_contents(const struct jvm_reader *reader, const struct header *header,
                          struct jvm_blob *blob, const char *name, uint64_t stub_list)
{
    if (blob->kind == JVM_COMPILED)
        return read_compiled(reader, header, blob);
    if (blob->kind == JVM_INTERPRETER)
        return read_interpreter(reader, blob);
    blob->name = name_stub(name);
    if (stub_list && text_starts_with(name, "StubRoutines"))
        read_routines(reader, blob, stub_list);
    return true;
}

struct jvm_blob *jvm_blob_read(const struct jvm_reader *reader, uint64_t block, uint64_t stub_list)
{
    const struct jvm_layout *layout = &reader->layout;
    struct header header;
    char name[NAME_SIZE];

    if (!read_header(reader, block, false, &header))
        return NULL;
    jvm_string(reader, word_of(&header, layout->blob.name), name, sizeof(name));

    enum jvm_blob_kind kind = kind_of(name);
    if (!*name || (kind == JVM_COMPILED && !read_header(reader, block, true, &header)))
        return NULL;

    struct jvm_blob *blob = allocate(1, sizeof(*blob));
    int32_t size = int_of(&header, layout->blob.length);
    int32_t frame_words = int_of(&header, layout->blob.frame_words);

    *blob = (struct jvm_blob){
        .range = {header.blob, header.blob + size, 0},
        .kind = kind,
        .frame_size =
            frame_words > 0 && frame_words < MAX_FRAME_WORDS ? frame_words * WORD_SIZE : 0,
        .code.read = read_copy,
    };
    if (size > 0 && sign(&header, blob->signature) &&
        read_contents(reader, &header, blob, name, stub_list))
        return blob;
    jvm_blob_destroy(blob);
    return NULL;
}

size_t jvm_blob_weight(const struct jvm_blob *blob)
{
    return sizeof(*blob) + blob->bytes.count + blob->scopes.count + blob->metadata.count +
           blob->places.count * sizeof(struct jvm_place);
}

struct code *jvm_blob_stub_name(const struct jvm_blob *blob, uint64_t pc)
{
    size_t count = count_up_to(&blob->routines, pc);

    return count && pc < blob->routines.items[count - 1].end ? blob->routines.items[count - 1].name
                                                             : blob->name;
}

const struct hotspot_entry *jvm_blob_entry_at(const struct jvm_blob *blob, uint64_t pc)
{
    size_t count = count_up_to(&blob->entries, pc);

    return count && pc < blob->entries.items[count - 1].end ? &blob->entries.items[count - 1]
                                                            : NULL;
}

void jvm_blob_destroy(struct jvm_blob *blob)
{
    id_map_each (struct jvm_site, site, &blob->sites)
        code_release(&site->code);
    id_map_each (struct jvm_spot, spot, &blob->spots)
        free(spot);
    vector_each (routine, &blob->routines)
        code_release(routine->name);
    code_release(blob->name);
    id_map_deinit(&blob->sites);
    id_map_deinit(&blob->spots);
    vector_deinit(&blob->routines);
    vector_deinit(&blob->entries);
    vector_deinit(&blob->places);
    vector_deinit(&blob->scopes);
    vector_deinit(&blob->metadata);
    vector_deinit(&blob->bytes);
    free(blob);
}

#include "daemon/runtimes/jvm/layout.h"

enum {
    MAX_ENTRIES = 4096, /* in a table, which has about 800 */
    NAME_SIZE = 48,

    /* A compressed number ends with a byte below this, or with its fifth. */
    FIRST_HIGH_BYTE = 192,
    HIGH_BYTE_BITS = 6,
    MAX_COMPRESSED_SIZE = 5,
    FIRST_VERSION_WITHOUT_ZEROS = 20,
};

enum releases {
    IN_17 = 1 << 0,
    IN_21 = 1 << 1,
    IN_25 = 1 << 2,
    BEFORE_25 = IN_17 | IN_21,
    IN_ALL = BEFORE_25 | IN_25,
};

#define MEMBER(name) offsetof(struct jvm_layout, name)

/* A `field` of "" stands for the type's size. */
static const struct wanted {
    const char *type, *field;
    size_t member;
    enum releases releases;
} wanted[] = {
    {"Abstract_VM_Version", "_vm_major_version", MEMBER(variable.version), IN_ALL},
    {"Abstract_VM_Version", "_s_vm_release", MEMBER(variable.release), IN_ALL},
    {"CodeCache", "_heaps", MEMBER(variable.code_heaps), IN_ALL},
    {"AbstractInterpreter", "_code", MEMBER(variable.interpreter), IN_ALL},
    {"StubRoutines", "_call_stub_return_address", MEMBER(variable.call_stub_return), IN_ALL},
    {"PerfMemory", "_start", MEMBER(variable.counters), IN_ALL},
    {"PerfMemory", "_top", MEMBER(variable.counters_top), IN_ALL},
    {"Universe", "_collectedHeap", MEMBER(variable.collected_heap), IN_ALL},
    {"CollectedHeap", "_total_collections", MEMBER(total_collections), IN_ALL},
    {"GrowableArrayBase", "_len", MEMBER(array.length), IN_ALL},
    {"GrowableArray<int>", "_data", MEMBER(array.data), IN_ALL},
    {"CodeHeap", "_memory", MEMBER(heap.memory), IN_ALL},
    {"CodeHeap", "_segmap", MEMBER(heap.segment_map), IN_ALL},
    {"CodeHeap", "_log2_segment_size", MEMBER(heap.segment_shift), IN_ALL},
    {"VirtualSpace", "_low_boundary", MEMBER(heap.low_boundary), IN_ALL},
    {"VirtualSpace", "_high_boundary", MEMBER(heap.high_boundary), IN_ALL},
    {"HeapBlock", "", MEMBER(block.size), IN_ALL},
    {"HeapBlock::Header", "_used", MEMBER(block.is_used), IN_ALL},
    {"CodeBlob", "", MEMBER(blob.size), IN_ALL},
    {"CodeBlob", "_name", MEMBER(blob.name), IN_ALL},
    {"CodeBlob", "_size", MEMBER(blob.length), IN_ALL},
    {"CodeBlob", "_frame_size", MEMBER(blob.frame_words), IN_ALL},
    {"CodeBlob", "_code_begin", MEMBER(blob.code), BEFORE_25},
    {"CodeBlob", "_code_offset", MEMBER(blob.code), IN_25},
    {"CodeBlob", "_mutable_data", MEMBER(nmethod.mutable_data), IN_25},
    {"CodeBlob", "_mutable_data_size", MEMBER(nmethod.mutable_size), IN_25},
    {"CodeBlob", "_relocation_size", MEMBER(nmethod.relocations), IN_25},
    {"CompiledMethod", "_method", MEMBER(nmethod.method), BEFORE_25},
    {"CompiledMethod", "_scopes_data_begin", MEMBER(nmethod.scopes), BEFORE_25},
    {"CompiledMethod", "_deopt_handler_begin", MEMBER(nmethod.deopt_handler), BEFORE_25},
    {"CompiledMethod", "_deopt_mh_handler_begin", MEMBER(nmethod.deopt_mh_handler), BEFORE_25},
    {"nmethod", "", MEMBER(nmethod.size), IN_ALL},
    {"nmethod", "_compile_id", MEMBER(nmethod.compile_id), IN_ALL},
    {"nmethod", "_orig_pc_offset", MEMBER(nmethod.original_pc), IN_ALL},
    {"nmethod", "_stub_offset", MEMBER(nmethod.stubs), IN_ALL},
    {"nmethod", "_scopes_pcs_offset", MEMBER(nmethod.places), IN_ALL},
    {"nmethod", "_dependencies_offset", MEMBER(nmethod.places_end), BEFORE_25},
    {"nmethod", "_metadata_offset", MEMBER(nmethod.metadata), BEFORE_25},
    {"nmethod", "_method", MEMBER(nmethod.method), IN_25},
    {"nmethod", "_scopes_data_offset", MEMBER(nmethod.scopes), IN_25},
    {"nmethod", "_deopt_handler_offset", MEMBER(nmethod.deopt_handler), IN_25},
    {"nmethod", "_deopt_mh_handler_offset", MEMBER(nmethod.deopt_mh_handler), IN_25},
    {"nmethod", "_immutable_data", MEMBER(nmethod.immutable), IN_25},
    {"nmethod", "_immutable_data_size", MEMBER(nmethod.immutable_size), IN_25},
    {"PcDesc", "", MEMBER(place.size), IN_ALL},
    {"PcDesc", "_pc_offset", MEMBER(place.pc), IN_ALL},
    {"PcDesc", "_scope_decode_offset", MEMBER(place.scope), IN_ALL},
    {"StubQueue", "_stub_buffer", MEMBER(interpreter.buffer), IN_ALL},
    {"StubQueue", "_queue_end", MEMBER(interpreter.end), IN_ALL},
    {"InterpreterCodelet", "_size", MEMBER(interpreter.codelet_size), IN_ALL},
    {"InterpreterCodelet", "_description", MEMBER(interpreter.codelet_description), IN_ALL},
    {"Method", "_constMethod", MEMBER(method.const_method), IN_ALL},
    {"ConstMethod", "", MEMBER(const_method.size), IN_ALL},
    {"ConstMethod", "_constants", MEMBER(const_method.pool), IN_ALL},
    {"ConstMethod", "_constMethod_size", MEMBER(const_method.words), IN_ALL},
    {"ConstMethod", "_flags", MEMBER(const_method.flags), IN_17},
    {"ConstMethod", "_flags._flags", MEMBER(const_method.flags), IN_21 | IN_25},
    {"ConstMethod", "_code_size", MEMBER(const_method.code_size), IN_ALL},
    {"ConstMethod", "_name_index", MEMBER(const_method.name), IN_ALL},
    {"ConstMethod", "_signature_index", MEMBER(const_method.signature), IN_ALL},
    {"ConstantPool", "", MEMBER(pool.size), IN_ALL},
    {"ConstantPool", "_pool_holder", MEMBER(pool.holder), IN_ALL},
    {"ConstantPool", "_length", MEMBER(pool.length), IN_ALL},
    {"ConstantPool", "_source_file_name_index", MEMBER(pool.source_file), IN_ALL},
    {"Klass", "_name", MEMBER(class_name), IN_ALL},
    {"Symbol", "_length", MEMBER(symbol.length), IN_ALL},
    {"Symbol", "_body", MEMBER(symbol.text), IN_ALL},
};

struct search {
    struct jvm_reader *reader;
    uint64_t exports[JVM_EXPORT_COUNT]; /* their values */
    bool is_found[COUNT_OF(wanted)];
};

bool jvm_struct_read(const struct jvm_reader *reader, uint64_t address, uint64_t size,
                     struct jvm_struct *copy)
{
    *copy = (struct jvm_struct){0};
    return address && address % WORD_SIZE == 0 && size <= sizeof(copy->bytes) &&
           memory_read_exactly(reader->memory, address, copy->bytes, size);
}

uint64_t jvm_field(const struct jvm_struct *copy, uint64_t offset, size_t width)
{
    struct cursor cursor = cursor_over(copy->bytes, sizeof(copy->bytes));

    cursor_take(&cursor, offset);
    return cursor_integer(&cursor, width);
}

uint64_t jvm_integer(const struct jvm_reader *reader, uint64_t address, size_t width)
{
    uint64_t value = 0;

    return memory_read_exactly(reader->memory, address, &value, width) ? value : 0;
}

void jvm_string(const struct jvm_reader *reader, uint64_t address, char *text, size_t size)
{
    text[address ? memory_read(reader->memory, address, text, size - 1) : 0] = '\0';
}

uint32_t jvm_compressed(struct cursor *stream, unsigned version)
{
    uint32_t sum = 0, least_byte = version >= FIRST_VERSION_WITHOUT_ZEROS;

    for (unsigned i = 0; i < MAX_COMPRESSED_SIZE; i++) {
        uint32_t byte = cursor_integer(stream, 1);

        sum += (byte - least_byte) << i * HIGH_BYTE_BITS;
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return sum;
}

static bool is_wanted_type(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (strcmp(wanted[i].type, type) == 0)
            return true;
    }
    return false;
}

static void take(struct search *search, const char *type, const char *field, uint64_t offset,
                 uint64_t address)
{
    struct jvm_layout *layout = &search->reader->layout;

    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        bool is_variable = wanted[i].member - MEMBER(variable) < sizeof(layout->variable);
        uint64_t value = is_variable ? address : offset;

        if (strcmp(wanted[i].type, type) != 0 || strcmp(wanted[i].field, field) != 0 ||
            (is_variable ? !value : value >= JVM_MAX_STRUCT_SIZE))
            continue;
        memcpy((char *)layout + wanted[i].member, &value, sizeof(value));
        search->is_found[i] = true;
    }
}

/* False at the table's end. `type` is kept from the last entry, which mostly has the same. */
static bool read_entry(const struct search *search, uint64_t address, uint64_t stride,
                       uint64_t type_offset, struct jvm_struct *entry, char type[NAME_SIZE])
{
    uint64_t last_type = jvm_field(entry, type_offset, WORD_SIZE);

    if (!jvm_struct_read(search->reader, address, stride, entry))
        return false;

    uint64_t this_type = jvm_field(entry, type_offset, WORD_SIZE);
    if (this_type != last_type)
        jvm_string(search->reader, this_type, type, NAME_SIZE);
    return this_type;
}

static void read_fields(struct search *search)
{
    const uint64_t *exports = search->exports, stride = exports[JVM_FIELD_STRIDE];
    char type[NAME_SIZE] = "", field[NAME_SIZE];
    struct jvm_struct entry = {0};

    for (size_t i = 0; i < MAX_ENTRIES && read_entry(search, exports[JVM_FIELDS] + i * stride,
                                                     stride, exports[JVM_FIELD_TYPE], &entry, type);
         i++) {
        if (!is_wanted_type(type))
            continue;
        jvm_string(search->reader, jvm_field(&entry, exports[JVM_FIELD_NAME], WORD_SIZE), field,
                   sizeof(field));
        if (*field)
            take(search, type, field, jvm_field(&entry, exports[JVM_FIELD_OFFSET], WORD_SIZE),
                 jvm_field(&entry, exports[JVM_FIELD_ADDRESS], WORD_SIZE));
    }
}

static void read_sizes(struct search *search)
{
    const uint64_t *exports = search->exports, stride = exports[JVM_TYPE_STRIDE];
    char type[NAME_SIZE] = "";
    struct jvm_struct entry = {0};

    for (size_t i = 0; i < MAX_ENTRIES && read_entry(search, exports[JVM_TYPES] + i * stride,
                                                     stride, exports[JVM_TYPE_NAME], &entry, type);
         i++)
        take(search, type, "", jvm_field(&entry, exports[JVM_TYPE_SIZE], WORD_SIZE), 0);
}

static enum releases release_of(const struct jvm_layout *layout)
{
    /* Java 8's HotSpot has the number 25, and a release such as "25.402-b06". */
    if (strstr(layout->release, "-b") && layout->version == 25 && !layout->nmethod.immutable)
        return 0;
    return layout->version == 17   ? IN_17
           : layout->version == 21 ? IN_21
           : layout->version == 25 ? IN_25
                                   : 0;
}

enum jvm_layout_result jvm_layout_read(struct jvm_reader *reader, const struct jvm_library *library,
                                       uint64_t bias)
{
    struct search search = {.reader = reader};
    struct jvm_layout *layout = &reader->layout;

    for (size_t i = 0; i < JVM_EXPORT_COUNT; i++)
        search.exports[i] = memory_word(reader->memory, library->exports[i] + bias);
    /* The library's constructors set these. */
    if (!search.exports[JVM_FIELD_STRIDE] || !search.exports[JVM_TYPE_STRIDE])
        return JVM_LAYOUT_UNSTARTED;

    *layout = (struct jvm_layout){0};
    read_fields(&search);
    read_sizes(&search);
    layout->version = jvm_integer(reader, layout->variable.version, sizeof(uint32_t));
    jvm_string(reader, memory_word(reader->memory, layout->variable.release), layout->release,
               sizeof(layout->release));

    enum releases release = release_of(layout);
    if (!release)
        return layout->version && *layout->release ? JVM_LAYOUT_OTHER_RELEASE
                                                   : JVM_LAYOUT_INCOMPLETE;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if ((wanted[i].releases & release) && !search.is_found[i])
            return JVM_LAYOUT_INCOMPLETE;
    }
    return layout->place.size ? JVM_LAYOUT_READ : JVM_LAYOUT_INCOMPLETE;
}

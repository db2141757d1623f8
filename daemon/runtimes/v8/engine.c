#include "daemon/runtimes/v8/engine.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "daemon/runtimes/file_tables.h"
#include "lib/base/text.h"

#define CONSTANT_PREFIX "v8dbg_"
#define BUILTIN_PREFIX "Builtins_"
#define INTERNAL_PREFIX "_ZN2v88internal"
#define UNNAMED_NAMESPACE "12_GLOBAL__N_1"

enum {
    MIN_BUILTINS_SIZE = 512 << 10,
    MAX_BYTECODE_SIZES = 3 * 256,
    MAX_OFFSET = 96,
};

/* What no constant tells. These are the V8s of node 20, 22, 24 and 26. */
static const struct release {
    int32_t major, minor;
    struct v8_layout layout;
} releases[] = {
    {11,
     3,
     {.function_name = 16,
      .function_script = 32,
      .bytecode_positions = 32,
      .code_data = 16,
      .code_positions = 24,
      .code_start = 40,
      .code_flags = 48,
      .code_size = 56,
      .regexp_kind = 3}},
    {12,
     4,
     {.function_name = 16,
      .function_script = 32,
      .bytecode_positions = 24,
      .code_data = 8,
      .code_positions = 16,
      .code_start = 40,
      .code_flags = 48,
      .code_size = 52,
      .regexp_kind = 3}},
    {13,
     6,
     {.function_name = 24,
      .function_script = 40,
      .bytecode_positions = 24,
      .code_data = 8,
      .code_positions = 16,
      .code_start = 40,
      .code_flags = 52,
      .code_size = 56,
      .regexp_kind = 3,
      .scope_starts_with_range = true}},
    {14,
     6,
     {.function_name = 24,
      .function_script = 40,
      .bytecode_positions = 24,
      .code_data = 8,
      .code_positions = 16,
      .code_start = 40,
      .code_flags = 52,
      .code_size = 56,
      .regexp_kind = 4,
      .scope_starts_with_range = true,
      .positions_have_flags = true}},
};

#define FIELD(name) offsetof(struct v8_layout, name)

/* A field that the release has set must agree with its constant, where there is one. */
static const struct constant {
    const char *pattern;
    size_t field;
    int32_t limit;
    bool is_optional;
} constants[] = {
    {"type_SharedFunctionInfo__*", FIELD(function_type), UINT16_MAX, false},
    {"type_Script__*", FIELD(script_type), UINT16_MAX, false},
    {"type_ScopeInfo__*", FIELD(scope_type), UINT16_MAX, false},
    {"type_BytecodeArray__*", FIELD(bytecode_type), UINT16_MAX, false},
    {"type_Code__*", FIELD(code_type), UINT16_MAX, false},
    {"type_InterpreterData__*", FIELD(interpreter_data_type), UINT16_MAX, false},
    {"type_SharedFunctionInfoWrapper__*", FIELD(wrapper_type), UINT16_MAX, true},
    {"class_JSFunction__shared__*", FIELD(closure_function), MAX_OFFSET, false},
    {"class_SharedFunctionInfo__name_or_scope_info__*", FIELD(function_name), MAX_OFFSET, false},
    {"class_SharedFunctionInfo__script_*", FIELD(function_script), MAX_OFFSET, false},
    {"scopeinfo_idx_first_vars", FIELD(scope_first_local), MAX_OFFSET, false},
    {"class_BytecodeArray__data__*", FIELD(bytecode_data), MAX_OFFSET, false},
    {"class_InstructionStream__instruction_start__*", FIELD(instructions_header_size), MAX_OFFSET,
     false},
    {"class_Code__instruction_start__*", FIELD(code_start), MAX_OFFSET, true},
    {"class_Code__instruction_size__*", FIELD(code_size), MAX_OFFSET, true},
    {"class_Code__flags__*", FIELD(code_flags), MAX_OFFSET, true},
    {"CodeKindBaseline", FIELD(baseline_kind), MAX_OFFSET, false},
    {"DeoptimizationDataLiteralArrayIndex", FIELD(literals_index), MAX_OFFSET, false},
    {"DeoptimizationDataInliningPositionsIndex", FIELD(inlinings_index), MAX_OFFSET, false},
};

/* After BUILTIN_PREFIX. Those that end in _Baseline are the baseline compiler's bytecodes. */
static const char *const plumbing_builtins[] = {
    "*Handler",
    "*_Baseline*",
    "*Baseline",
    "Baseline*",
    "Interpreter*",
    "Call_*",
    "CallFunction*",
    "Call*Varargs",
    "CallBound*",
    "CallWith*",
    "CallApi*",
    "Construct*",
    "JS*Entry*",
    "JS*ConstructStub*",
    "CEntry_*",
    "AdaptorWith*",
    "CompileLazy*",
    "RunMicrotasksTram*",
    "ResumeGenerat*",
    "FunctionPrototypeCall",
    "FunctionPrototypeApply",
    "ReflectApply",
    "Maglev*",
};

/* Mangled names, after INTERNAL_PREFIX. Only the ways in are needed. */
static const struct {
    const char *prefix;
    enum v8_role role;
} internal_roles[] = {
    {"6InvokeE", V8_PLUMBING},
    {"18InvokeWithTryCatchE", V8_PLUMBING},
    {"9Execution", V8_PLUMBING},

    {"4Heap14CollectGarbage", V8_COLLECTOR},
    {"4Heap24PerformGarbageCollection", V8_COLLECTOR},
    {"4Heap23StartIncrementalMarkingE", V8_COLLECTOR},
    {"18IncrementalMarking4Step", V8_COLLECTOR},
    {"18IncrementalMarking19AdvanceOnAllocation", V8_COLLECTOR},
    {"21IncrementalMarkingJob4Task11RunInternal", V8_COLLECTOR},
    {"18ScavengerCollector", V8_COLLECTOR},
    {"16ScavengerJobTask", V8_COLLECTOR},
    {"17ConcurrentMarking", V8_COLLECTOR},
    {"25YoungGenerationMarkingJob", V8_COLLECTOR},
    {"7Sweeper", V8_COLLECTOR},
    {"18ArrayBufferSweeper13SweepingState", V8_COLLECTOR},
    {"17PageEvacuationJob", V8_COLLECTOR},
    {"19PointersUpdatingJob", V8_COLLECTOR},
    {"19ParallelClearingJob", V8_COLLECTOR},
    {"15MemoryAllocator8Unmapper18UnmapFreeMemoryJob", V8_COLLECTOR},

    {"8Compiler", V8_COMPILER},
    {"21BackgroundCompileTask", V8_COMPILER},
    {"23OptimizedCompilationJob", V8_COMPILER},
    {"27OptimizingCompileDispatcher", V8_COMPILER},
    {"29OptimizingCompileTaskExecutor", V8_COMPILER},
    {"6maglev26MaglevConcurrentDispatcher", V8_COMPILER},
    {"8baseline21BaselineBatchCompiler", V8_COMPILER},
    {"8baseline26ConcurrentBaselineCompiler", V8_COMPILER},
    {"10RegExpImpl7Compile", V8_COMPILER},
    {"4wasm12_GLOBAL__N_120BackgroundCompileJob", V8_COMPILER},
    {"4wasm11CompileLazy", V8_COMPILER},
};

bool v8_engine_may_be_in(struct object *object)
{
    const char *name = basename(object->file.path);

    /* Only node has that section, so it tells a renamed one. */
    return text_starts_with(name, "libnode.so") ||
           (file_may_be_program(object) &&
            (text_starts_with(name, "node") || file_has_section(object, "lpstub")));
}

/* -1 if it cannot be read; that includes 0, which has no bytes in the file. */
static int32_t number_at(const struct object *object, uint64_t address)
{
    int32_t number;

    return address && object_read_data(object, address, &number, sizeof(number)) ? number : -1;
}

static int32_t read_constant(const struct object *object, const symbol_list *exported,
                             const char *pattern)
{
    vector_each (symbol, exported) {
        if (fnmatch(pattern, symbol->name + strlen(CONSTANT_PREFIX), 0) == 0)
            return number_at(object, symbol->address);
    }
    return -1;
}

static bool read_layout(struct v8_engine *engine, const struct object *object,
                        const symbol_list *exported)
{
    const struct release *release = releases;

    while (release->major != engine->major || release->minor != engine->minor) {
        if (++release == releases + COUNT_OF(releases))
            return false;
    }
    engine->layout = release->layout;
    for (const struct constant *row = constants; row < constants + COUNT_OF(constants); row++) {
        int32_t *field = (int32_t *)((char *)&engine->layout + row->field);
        int32_t value = read_constant(object, exported, row->pattern);

        if (value < 0 && row->is_optional) {
            *field = *field ?: -1;
            continue;
        }
        if (value < 0 || value > row->limit || (*field && *field != value))
            return false;
        *field = value;
    }
    return read_constant(object, exported, "TaggedSize") == WORD_SIZE;
}

static enum v8_role role_of_builtin(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(plumbing_builtins); i++) {
        if (fnmatch(plumbing_builtins[i], name, 0) == 0)
            return V8_PLUMBING;
    }
    return V8_OTHER;
}

static enum v8_role role_of_internal(const char *name)
{
    if (text_starts_with(name, UNNAMED_NAMESPACE))
        name += strlen(UNNAMED_NAMESPACE);
    for (size_t i = 0; i < COUNT_OF(internal_roles); i++) {
        if (*name == *internal_roles[i].prefix && text_starts_with(name, internal_roles[i].prefix))
            return internal_roles[i].role;
    }
    return V8_OTHER;
}

static void find_roles(struct v8_engine *engine, const struct file_tables *tables)
{
    vector_each (symbol, tables->code) {
        struct range range = {symbol->address, symbol->address + symbol->size, V8_OTHER};

        if (text_starts_with(symbol->name, BUILTIN_PREFIX)) {
            engine->builtins.start = engine->builtins.start ?: range.start;
            engine->builtins.end = range.end;
            range.owner = role_of_builtin(symbol->name + strlen(BUILTIN_PREFIX));
        } else if (text_starts_with(symbol->name, INTERNAL_PREFIX)) {
            range.owner = role_of_internal(symbol->name + strlen(INTERNAL_PREFIX));
        }
        if (range.owner != V8_OTHER || range.end == engine->builtins.end)
            vector_push(&engine->roles, range);
    }
}

/* In a stripped file they are the one large piece of code with no CFI, and not worth showing. */
static void find_unnamed_builtins(struct v8_engine *engine, const struct object *object,
                                  const range_list *described)
{
    struct range text = file_section(object, ".text"), gap = {.owner = V8_PLUMBING};

    for (size_t i = 0; i <= described->count; i++) {
        uint64_t start = i ? MAX(described->items[i - 1].end, text.start) : text.start;
        uint64_t end = i < described->count ? MIN(described->items[i].start, text.end) : text.end;

        if (end > start && end - start > gap.end - gap.start)
            gap = (struct range){start, end, V8_PLUMBING};
    }
    engine->builtins = gap;
    vector_push(&engine->roles, gap);
}

static void read_bytecode_sizes(struct v8_engine *engine, const struct object *object,
                                const struct file_tables *tables)
{
    struct range sizes =
        file_symbol(tables, INTERNAL_PREFIX "11interpreter9Bytecodes14kBytecodeSizesE");
    uint8_t bytes[MAX_BYTECODE_SIZES];
    uint64_t size = sizes.end - sizes.start;

    if (size <= sizeof(bytes) && object_read_data(object, sizes.start, bytes, size))
        bytes_add(&engine->bytecode_sizes, bytes, size);
}

static void close_engine(struct object_data *data)
{
    struct v8_engine *engine = CONTAINER_OF(data, struct v8_engine, data);

    vector_deinit(&engine->roles);
    vector_deinit(&engine->bytecode_sizes);
    free(engine);
}

struct object_data *v8_engine_open(struct object *object)
{
    CLEANUP(file_tables_close) struct file_tables tables = file_tables_open(object);
    struct range major = file_symbol(&tables, INTERNAL_PREFIX "7Version6major_E");
    struct range minor = file_symbol(&tables, INTERNAL_PREFIX "7Version6minor_E");
    symbol_list exported = {0};

    if (!major.start)
        return NULL;

    struct v8_engine *engine = allocate(1, sizeof(*engine));

    engine->data.destroy = close_engine;
    engine->major = number_at(object, major.start);
    engine->minor = MAX(number_at(object, minor.start), 0);
    vector_each (symbol, tables.all) {
        if (text_starts_with(symbol->name, CONSTANT_PREFIX))
            vector_push(&exported, *symbol);
    }
    if (read_layout(engine, object, &exported)) {
        find_roles(engine, &tables);
        if (!engine->builtins.start)
            find_unnamed_builtins(engine, object, &tables.described);
        range_list_sort(&engine->roles);
        read_bytecode_sizes(engine, object, &tables);
        engine->is_understood = engine->builtins.end - engine->builtins.start >= MIN_BUILTINS_SIZE;
    }
    vector_deinit(&exported);
    return &engine->data;
}

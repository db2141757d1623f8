#include "daemon/runtimes/jvm/library.h"

#include <fnmatch.h>

static const char *const export_names[JVM_EXPORT_COUNT] = {
    [JVM_FIELDS] = "gHotSpotVMStructs",
    [JVM_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
    [JVM_FIELD_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
    [JVM_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
    [JVM_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
    [JVM_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
    [JVM_TYPES] = "gHotSpotVMTypes",
    [JVM_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
    [JVM_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
    [JVM_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

/* A mangled name holds `text`, which is quick to test, and matches `pattern`. */
static const struct {
    const char *text, *pattern;
    enum jvm_role role;
} role_patterns[] = {
    {"invoke_compiler_on_method", "_ZN13CompileBroker25*Task", JVM_ROLE_COMPILER},
    {"3runEv", "_ZN18ConcurrentGCThread3runEv", JVM_ROLE_COLLECTOR},
    {"3runEv", "_ZN12WorkerThread3runEv", JVM_ROLE_COLLECTOR},
    {"3runEv", "_ZN10GangWorker3runEv", JVM_ROLE_COLLECTOR},
    {"4loopEv", "_ZN10GangWorker4loopEv", JVM_ROLE_COLLECTOR},
    {"4doitEv", "_ZN*VM_*Collect*4doitEv", JVM_ROLE_COLLECTOR},
    {"4doitEv", "_ZN*VM_G1[PT]*4doitEv", JVM_ROLE_COLLECTOR},
    {"4doitEv", "_ZN*VM_Parallel*4doitEv", JVM_ROLE_COLLECTOR},
    {"4doitEv", "_ZN*VM_Shenandoah[DFI]*4doitEv", JVM_ROLE_COLLECTOR},
    {"4doitEv", "_ZN*VM_[XZ]Operation4doitEv", JVM_ROLE_COLLECTOR},
    {"wait", "_ZN*PlatformMonitor4waitE?", JVM_ROLE_IDLE},
    {"wait", "_ZN7Monitor*waitE?", JVM_ROLE_IDLE},
    {"wait", "_ZN7Monitor28wait_without_safepoint_checkE?", JVM_ROLE_IDLE},
    {"wait", "_ZN14PosixSemaphore*waitE*", JVM_ROLE_IDLE},
};

bool jvm_library_recognise(struct object *object)
{
    return strncmp(basename(object->file.path), "libjvm.so", strlen("libjvm.so")) == 0;
}

static void destroy(struct object_data *data)
{
    struct jvm_library *library = CONTAINER_OF(data, struct jvm_library, data);

    vector_deinit(&library->roles);
    free(library);
}

static enum jvm_role role_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(role_patterns); i++) {
        if (strstr(name, role_patterns[i].text) && fnmatch(role_patterns[i].pattern, name, 0) == 0)
            return role_patterns[i].role;
    }
    return JVM_ROLE_NONE;
}

struct object_data *jvm_library_open(struct object *object)
{
    CLEANUP(file_tables_close) struct file_tables tables = file_tables_open(object);
    struct jvm_library found = {.data.destroy = destroy};

    for (size_t i = 0; i < JVM_EXPORT_COUNT; i++) {
        found.exports[i] = file_symbol(&tables, export_names[i]).start;
        if (!found.exports[i])
            return NULL;
    }
    found.stub_list = file_symbol(&tables, "_ZN12StubCodeDesc5_listE").start;
    vector_each (symbol, tables.code) {
        enum jvm_role role = role_of(symbol->name);

        if (role != JVM_ROLE_NONE)
            vector_push(&found.roles,
                        (struct range){symbol->address, symbol->address + symbol->size, role});
    }

    struct jvm_library *library = allocate(1, sizeof(*library));
    *library = found;
    return &library->data;
}

enum jvm_role jvm_library_role_at(const struct jvm_library *library, uint64_t address)
{
    const struct range *function = range_list_find(&library->roles, address);

    return function ? function->owner : JVM_ROLE_NONE;
}

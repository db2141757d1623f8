#include "daemon/runtimes/python/interpreter.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "arch/arch.h"
#include "daemon/runtimes/file_tables.h"
#include "lib/base/text.h"

enum {
    VERSION_3_10 = 0x030a00f0,
    MAX_FUNCTION_SIZE = 16 << 10, /* that is searched for calls */
    MAX_COLLECTORS = 64,
    COLLECTOR_DEPTH = 2, /* how many calls below PyGC_Collect the work may be done */
};

bool python_interpreter_recognise(struct object *object)
{
    const char *name = basename(object->file.path);

    return object->summary.is_native &&
           (file_has_section(object, ".PyRuntime") || text_starts_with(name, "libpython") ||
            text_starts_with(name, "python"));
}

/* Not a stub that leads to another file's. */
static struct range find_function(const struct file_tables *tables, const char *name)
{
    vector_each (symbol, tables->all) {
        if (symbol->kind == SYMBOL_FUNCTION && strcmp(symbol->name, name) == 0)
            return (struct range){symbol->address, symbol->address + symbol->size, 0};
    }
    return (struct range){0};
}

/* As the file has it, since the process may not have mapped it yet. Returns how much it got. */
static size_t read_data(const struct object *object, uint64_t address, void *bytes, size_t size)
{
    vector_each (segment, &object->summary.data) {
        uint64_t within = address - segment->address;

        if (within < segment->size) {
            ssize_t got = pread(object->file.fd, bytes, MIN(size, segment->size - within),
                                segment->offset + within);

            return MAX(got, 0);
        }
    }
    return object_read_code(object, address, bytes, size) ? size : 0;
}

/* 0 before 3.10. */
static uint32_t read_version(const struct object *object, const struct file_tables *tables)
{
    uint64_t address = file_symbol(tables, "Py_Version").start;
    uint32_t version = 0;

    if (!address)
        return find_function(tables, "PyIter_Send").end ? VERSION_3_10 : 0;
    read_data(object, address, &version, sizeof(version));
    return version;
}

static char *version_text(const struct object *object, uint32_t version)
{
    const char *name = basename(object->file.path), *number = name + strcspn(name, "23");
    int length = strspn(number, "0123456789.");

    if (version)
        return format_string("%u.%u", version >> 24, version >> 16 & 0xff);
    if (length < 3)
        return copy_string("before 3.10");
    return format_string("%.*s", length - (number[length - 1] == '.'), number);
}

static enum python_role role_of(const char *name)
{
    static const struct {
        const char *pattern;
        enum python_role role;
    } roles[] = {
        {"_PyEval_EvalFrame*", ROLE_EVALUATOR},    {"_TAIL_CALL_*", ROLE_EVALUATOR},
        {"gc_collect_main*", ROLE_COLLECTOR},      {"_PyGC_Collect*", ROLE_COLLECTOR},
        {"Py_CompileString*", ROLE_COMPILER},      {"_Py_CompileString*", ROLE_COMPILER},
        {"_PyAST_Compile*", ROLE_COMPILER},        {"_PyPegen_run_parser*", ROLE_COMPILER},
        {"PyRun_StringFlags", ROLE_SOURCE_RUNNER}, {"PyEval_EvalCode", ROLE_CODE_RUNNER},
    };

    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (strncmp(roles[i].pattern, name, 4) == 0 && fnmatch(roles[i].pattern, name, 0) == 0)
            return roles[i].role;
    }
    return ROLE_NAMED;
}

/* Adds the unnamed functions that `caller` calls. Bytes that look like a call seldom hit one. */
static void add_callees(const struct python_interpreter *interpreter, const struct object *object,
                        const range_list *described, struct range caller, range_list *found)
{
    size_t size = MIN(caller.end - caller.start, MAX_FUNCTION_SIZE);
    AUTO_FREE uint8_t *code = allocate(size + 1, 1);

    if (!object_read_code(object, caller.start, code, size))
        return;
    for (size_t at = 0; at < size && found->count < MAX_COLLECTORS; at++) {
        uint64_t target = arch_call_target(cursor_over(code + at, size - at), caller.start + at);
        const struct range *callee = target ? range_list_find(described, target) : NULL;

        if (callee && callee->start == target &&
            python_role_at(interpreter, target) == ROLE_UNNAMED)
            vector_push(found, (struct range){callee->start, callee->end, ROLE_COLLECTOR});
    }
}

/* The collector is not exported, but a function that calls it is. */
static void find_unnamed_collector(struct python_interpreter *interpreter,
                                   const struct object *object, const struct file_tables *tables)
{
    range_list found = {0};

    vector_push(&found, find_function(tables, "PyGC_Collect"));
    for (size_t depth = 0, next = 0; depth < COLLECTOR_DEPTH; depth++) {
        for (size_t end = found.count; next < end; next++)
            add_callees(interpreter, object, &tables->described, found.items[next], &found);
    }
    vector_append(&interpreter->functions, found.items + 1, found.count - 1);
    range_list_sort(&interpreter->functions);
    vector_deinit(&found);
}

static void find_roles(struct python_interpreter *interpreter, const struct object *object,
                       const struct file_tables *tables)
{
    vector_each (symbol, tables->code)
        vector_push(
            &interpreter->functions,
            (struct range){symbol->address, symbol->address + symbol->size, role_of(symbol->name)});
    interpreter->is_stripped = 2 * tables->code->count < tables->described.count;
    if (interpreter->is_stripped)
        find_unnamed_collector(interpreter, object, tables);
}

static void destroy(struct object_data *data)
{
    struct python_interpreter *interpreter = CONTAINER_OF(data, struct python_interpreter, data);

    vector_deinit(&interpreter->functions);
    free(interpreter->version);
    free(interpreter);
}

struct object_data *python_interpreter_open(struct object *object)
{
    CLEANUP(file_tables_close) struct file_tables tables = file_tables_open(object);
    uint64_t runtime =
        file_symbol(&tables, "_PyRuntime").start ?: file_section(object, ".PyRuntime").start;

    if (!find_function(&tables, "PyEval_EvalCode").end)
        return NULL;

    struct python_interpreter *interpreter = allocate(1, sizeof(*interpreter));
    uint32_t version = read_version(object, &tables);
    uint8_t description[PYTHON_DESCRIPTION_SIZE];
    size_t size = runtime ? read_data(object, runtime, description, sizeof(description)) : 0;

    interpreter->data.destroy = destroy;
    interpreter->version = version_text(object, version);
    interpreter->runtime = runtime;
    interpreter->refusal =
        python_layout_find(&interpreter->layout, version, cursor_over(description, size));
    if (!interpreter->refusal && !runtime)
        interpreter->refusal = "it does not export _PyRuntime";
    if (!interpreter->refusal)
        find_roles(interpreter, object, &tables);
    return &interpreter->data;
}

#include "daemon/runtimes/beam/emulator.h"

enum {
    MIN_COLLECTOR_SIZE = 4 << 10 /* the other callees there take locks and count */
};

static const struct {
    const char *name;
    enum beam_native_role role;
} special_functions[] = {
    {"erts_garbage_collect", NATIVE_COLLECTOR},
    {"erts_garbage_collect_nobump", NATIVE_COLLECTOR},
    {"erts_garbage_collect_hibernate", NATIVE_COLLECTOR},
    {"erts_garbage_collect_literals", NATIVE_COLLECTOR},
    {"erts_gc_after_bif_call_lhf", NATIVE_COLLECTOR},
    {"erts_schedule", NATIVE_SCHEDULER},
    {"erts_dirty_process_main", NATIVE_DIRTY_LOOP},
};

bool beam_emulator_recognise(struct object *object)
{
    return file_may_be_program(object) &&
           (strncmp(basename(object->file.path), "beam.", strlen("beam.")) == 0 ||
            file_has_section(object, "ERTS_LOW_WRITE"));
}

static void destroy(struct object_data *data)
{
    struct beam_emulator *emulator = CONTAINER_OF(data, struct beam_emulator, data);

    vector_deinit(&emulator->special_functions);
    vector_deinit(&emulator->functions);
    free(emulator);
}

static struct range variable(const struct file_tables *tables, const char *name,
                             struct range otherwise)
{
    struct range exact = file_symbol(tables, name);

    return exact.end > exact.start ? exact : otherwise;
}

static uint64_t section_size(const struct object *object, const char *name)
{
    struct range section = file_section(object, name);

    return section.end - section.start;
}

struct object_data *beam_emulator_open(struct object *object)
{
    CLEANUP(file_tables_close) struct file_tables tables = file_tables_open(object);

    /* Every release exports the functions that NIFs call. */
    if (!file_symbol(&tables, "enif_alloc").start)
        return NULL;

    struct beam_emulator *emulator = allocate(1, sizeof(*emulator));
    struct range data = file_section(object, ".data");
    struct range all = {data.start, file_section(object, ".bss").end, 0};

    *emulator = (struct beam_emulator){
        .data.destroy = destroy,
        .thread_local_size = section_size(object, ".tdata") + section_size(object, ".tbss"),
        .descriptor = variable(&tables, "__jit_debug_descriptor", data),
        .schedulers = variable(&tables, "erts_aligned_scheduler_data", all),
        .run_queues = variable(&tables, "erts_aligned_run_queues", all),
        .sleeping_process = variable(&tables, "erts_code_purger", all),
        .atoms = variable(&tables, "erts_atom_table", all),
        .bifs = variable(&tables, "bif_table", data),
    };
    for (size_t i = 0; i < COUNT_OF(special_functions); i++) {
        struct range function = file_symbol(&tables, special_functions[i].name);

        function.owner = special_functions[i].role;
        if (function.start)
            vector_push(&emulator->special_functions, function);
    }
    range_list_sort(&emulator->special_functions);
    emulator->has_symbols = emulator->has_collector = emulator->special_functions.count > 0;
    vector_append(&emulator->functions, tables.described.items, tables.described.count);
    return &emulator->data;
}

enum beam_native_role beam_emulator_role_at(const struct beam_emulator *emulator, uint64_t address)
{
    const struct range *function = range_list_find(&emulator->special_functions, address);

    return function ? function->owner : NATIVE_PLAIN;
}

void beam_emulator_suspect_collector(struct beam_emulator *emulator, uint64_t address)
{
    const struct range *function = range_list_find(&emulator->functions, address);

    if (emulator->has_collector || !function ||
        function->end - function->start < MIN_COLLECTOR_SIZE)
        return;
    vector_push(&emulator->special_functions,
                (struct range){function->start, function->end, NATIVE_COLLECTOR});
    emulator->has_collector = true;
}

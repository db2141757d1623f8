#include "objects/cfi/unwind_table.h"

#include "objects/cfi/cfi_program.h"
#include "objects/headers/headers.h"
#include "objects/tables/file_code.h"

struct unwind_table {
    struct file_code code;
    struct summary summary;
};

static void load(struct file_code *code, enum cfi_source source, byte_vector *bytes)
{
    cfi_table_build(code->file, source, bytes);
}

struct unwind_table *unwind_table_open(const struct object_file *file)
{
    struct unwind_table *table = allocate(1, sizeof(*table));
    byte_vector bytes = {0};

    headers_summarise(file, &bytes);
    summary_read(&table->summary, bytes);
    file_code_init(&table->code, file, &table->summary, load);
    return table;
}

void unwind_table_close(struct unwind_table *table)
{
    file_code_deinit(&table->code);
    summary_deinit(&table->summary);
    free(table);
}

struct machine_code *unwind_table_code(struct unwind_table *table)
{
    return &table->code.code;
}

/* What one object's file says about unwinding: its call frame information, and its instructions. */
#pragma once

#include "objects/tables/cfi_table.h"
#include "objects/tables/object_file.h"
#include "objects/tables/summary.h"

/* Embedded in its owner. Addresses are in the file's terms. */
struct file_code {
    struct machine_code code;
    const struct object_file *file;
    const struct summary *summary;

    /* Writes a table. It is called once for each source, and only when a rule is needed from it. */
    void (*load)(struct file_code *self, enum cfi_source source, byte_vector *bytes);

    size_t loaded_count;
    byte_vector bytes[CFI_SOURCE_COUNT];
    struct cfi_table tables[CFI_SOURCE_COUNT];
};

/* Borrows its arguments. */
void file_code_init(struct file_code *self, const struct object_file *file,
                    const struct summary *summary,
                    void (*load)(struct file_code *, enum cfi_source, byte_vector *));
void file_code_deinit(struct file_code *self);

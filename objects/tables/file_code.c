#include "objects/tables/file_code.h"

#include <sys/param.h>

#include "objects/tables/cfi_rule.h"

static size_t read_code(struct machine_code *code, uint64_t address, void *bytes, size_t size)
{
    const struct file_code *self = CONTAINER_OF(code, struct file_code, code);

    vector_each (segment, &self->summary->code) {
        uint64_t within = address - segment->address;

        if (within < segment->size && self->summary->is_native) {
            ssize_t got = pread(self->file->fd, bytes, MIN(size, segment->size - within),
                                segment->offset + within);

            return got > 0 && object_file_is_intact(self->file) ? got : 0;
        }
    }
    return 0;
}

static const struct cfi_table *table_from(struct file_code *self, enum cfi_source source)
{
    byte_vector *bytes = &self->bytes[source];

    if (source == self->loaded_count) {
        self->loaded_count++;
        self->load(self, source, bytes);
        cfi_table_read(&self->tables[source], bytes_cursor(bytes));
    }
    return &self->tables[source];
}

static struct rule describe(struct machine_code *code, uint64_t address)
{
    struct file_code *self = CONTAINER_OF(code, struct file_code, code);

    for (enum cfi_source source = 0; source < CFI_SOURCE_COUNT && self->summary->is_native;
         source++) {
        struct rule rule = cfi_rule_at(table_from(self, source), address);

        if (rule.kind != RULE_NONE)
            return rule;
    }
    return (struct rule){0};
}

void file_code_init(struct file_code *self, const struct object_file *file,
                    const struct summary *summary,
                    void (*load)(struct file_code *, enum cfi_source, byte_vector *))
{
    *self = (struct file_code){
        .code = {read_code, describe, summary->is_native ? summary->entry : 0},
        .file = file,
        .summary = summary,
        .load = load,
    };
}

void file_code_deinit(struct file_code *self)
{
    for (size_t i = 0; i < CFI_SOURCE_COUNT; i++)
        bytes_deinit(&self->bytes[i]);
}

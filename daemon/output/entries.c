#include "daemon/output/entries.h"

struct loss_entry {
    struct entry entry;
    struct trace_loss loss;
};

struct note_entry {
    struct entry entry;
    char text[];
};

struct table_entry {
    struct entry entry;
    struct trace_table table;
    struct trace_table_step steps[];
};

/* Each kind starts with its `entry`. */
static void free_entry(struct entry *entry)
{
    free(entry);
}

static void write_loss(struct entry *entry, struct symbolizer *symbolizer)
{
    struct trace_loss loss = CONTAINER_OF(entry, struct loss_entry, entry)->loss;

    loss.time = symbolizer_time(symbolizer, loss.time);
    trace_write_loss(symbolizer_writer(symbolizer), &loss);
}

struct entry *loss_entry(const struct trace_loss *loss)
{
    struct loss_entry *self = allocate(1, sizeof(*self));

    *self = (struct loss_entry){{.write = write_loss, .destroy = free_entry}, *loss};
    return &self->entry;
}

static void write_note(struct entry *entry, struct symbolizer *symbolizer)
{
    trace_write_note(symbolizer_writer(symbolizer),
                     &(struct trace_note){CONTAINER_OF(entry, struct note_entry, entry)->text});
}

struct entry *note_entry(const char *text)
{
    size_t size = strlen(text) + 1;
    struct note_entry *self = allocate(1, sizeof(*self) + size);

    self->entry = (struct entry){.write = write_note, .destroy = free_entry, .standing = true};
    memcpy(self->text, text, size);
    return &self->entry;
}

static void write_table(struct entry *entry, struct symbolizer *symbolizer)
{
    struct trace_table table = CONTAINER_OF(entry, struct table_entry, entry)->table;

    table.time = symbolizer_time(symbolizer, table.time);
    trace_write_table(symbolizer_writer(symbolizer), &table);
}

static void destroy_table(struct entry *entry)
{
    struct table_entry *self = CONTAINER_OF(entry, struct table_entry, entry);

    for (size_t i = 0; i < self->table.step_count; i++)
        free((char *)self->steps[i].name);
    free((char *)self->table.name);
    free(self);
}

struct entry *table_entry(const struct trace_table *table)
{
    struct table_entry *self =
        allocate(1, sizeof(*self) + table->step_count * sizeof(self->steps[0]));

    self->table = *table;
    self->table.name = copy_string(table->name);
    self->table.steps = self->steps;
    for (size_t i = 0; i < table->step_count; i++) {
        self->steps[i] = table->steps[i];
        self->steps[i].name = copy_string(table->steps[i].name);
    }
    self->entry = (struct entry){write_table, destroy_table, true, self->table.name};
    return &self->entry;
}

#include "daemon/runtimes/file_tables.h"

bool file_may_be_program(const struct object *object)
{
    return object->summary.entry && !strstr(basename(object->file.path), ".so");
}

struct range file_section(const struct object *object, const char *name)
{
    const struct section_row *section = summary_section(&object->summary, name);

    return section ? (struct range){section->address, section->address + section->size, 0}
                   : (struct range){0};
}

bool file_has_section(const struct object *object, const char *name)
{
    struct range range = file_section(object, name);

    return range.end > range.start;
}

bool file_comment_has(const struct object *object, const char *text)
{
    return strstr(object->summary.comment, text);
}

struct file_tables file_tables_open(struct object *object)
{
    struct symbol_rows *rows = allocate(1, sizeof(*rows));
    byte_vector reply = {0};

    object_ask(object, REQUEST_SYMBOLS, NULL, &reply);
    *rows = symbol_rows_read(reply);
    return (struct file_tables){&rows->all, &rows->code, rows->described, rows};
}

void file_tables_close(struct file_tables *tables)
{
    if (tables->owner)
        symbol_rows_deinit(tables->owner);
    free(tables->owner);
}

struct range file_symbol(const struct file_tables *tables, const char *name)
{
    vector_each (symbol, tables->all) {
        if (strcmp(symbol->name, name) == 0)
            return (struct range){symbol->address, symbol->address + symbol->size, 0};
    }
    return (struct range){0};
}

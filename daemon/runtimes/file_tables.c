#include "daemon/runtimes/file_tables.h"

#include "objects/cfi/cfi_entries.h"
#include "objects/symbols/symbol_table.h"

bool file_may_be_program(const struct object *object)
{
    return object->entry && !strstr(basename(object->file.path), ".so");
}

struct range file_section(const struct object *object, const char *name)
{
    struct elf_file *file = elf_file_of_object(&object->file);
    struct range range = {0};

    for (size_t i = 0; file && i < file->section_count; i++) {
        const GElf_Shdr *header = &file->sections[i].header;

        if (strcmp(file->sections[i].name, name) == 0)
            range = (struct range){header->sh_addr, header->sh_addr + header->sh_size, 0};
    }
    elf_file_close(file);
    return range;
}

bool file_has_section(const struct object *object, const char *name)
{
    struct range range = file_section(object, name);

    return range.end > range.start;
}

bool file_comment_has(const struct object *object, const char *text)
{
    struct elf_file *file = elf_file_of_object(&object->file);
    size_t size = 0;
    AUTO_FREE char *comment =
        file ? elf_section_read(file, elf_file_section(file, ".comment"), &size) : NULL;

    elf_file_close(file);
    return comment && memmem(comment, size, text, strlen(text));
}

struct file_tables file_tables_open(struct object *object)
{
    struct symbol_table *table = symbol_table_open(&object->file);
    struct file_tables tables = {symbol_table_all(table), symbol_table_code(table), .owner = table};

    if (symbol_table_file(table))
        cfi_entries_read(symbol_table_file(table), &tables.described);
    return tables;
}

void file_tables_close(struct file_tables *tables)
{
    vector_deinit(&tables->described);
    symbol_table_close(tables->owner);
}

struct range file_symbol(const struct file_tables *tables, const char *name)
{
    vector_each (symbol, tables->all) {
        if (strcmp(symbol->name, name) == 0)
            return (struct range){symbol->address, symbol->address + symbol->size, 0};
    }
    return (struct range){0};
}

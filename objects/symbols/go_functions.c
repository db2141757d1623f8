#include "objects/symbols/go_functions.h"

#include "objects/elf/budget.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

struct table_header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, word_size;
    uint64_t function_count, file_count, text_start;
    uint64_t names, units, files, tables, functions; /* offsets from the header */
};

bool go_built(const struct elf_file *file)
{
    return elf_file_section(file, ".go.buildinfo");
}

char *go_functions_collect(const struct elf_file *file, symbol_list *symbols)
{
    const struct elf_section *section =
        elf_file_section(file, ".gopclntab") ?: elf_file_section(file, ".data.rel.ro.gopclntab");
    size_t size;
    char *bytes = elf_section_read(file, section, &size);
    struct cursor whole = cursor_over(bytes, size), start = whole;
    struct table_header header;

    cursor_copy(&start, &header, sizeof(header));
    /* A start of 0 is one that only the loader knows. */
    if ((header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) || header.word_size != 8 ||
        !elf_file_code_at(file, header.text_start) || header.function_count > size ||
        !budget_allows(4 * header.function_count * sizeof(struct symbol)))
        return bytes;

    /* Pairs of an entry address and a record's offset, and then the last function's end. */
    struct cursor functions = bytes_from(whole, header.functions), index = functions;
    uint64_t entry = cursor_integer(&index, 4);
    for (uint64_t i = 0; i < header.function_count; i++) {
        struct cursor record = bytes_from(functions, cursor_integer(&index, 4) + sizeof(uint32_t));
        struct cursor name =
            bytes_from(bytes_from(whole, header.names), cursor_integer(&record, 4));
        uint64_t end = cursor_integer(&index, 4);

        if (index.failed || record.failed || name.failed || end < entry)
            break;
        vector_push(symbols, (struct symbol){.address = header.text_start + entry,
                                             .size = end - entry,
                                             .name = (const char *)name.next,
                                             .kind = SYMBOL_FUNCTION});
        entry = end;
    }
    return bytes;
}

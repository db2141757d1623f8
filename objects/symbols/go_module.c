#include "objects/symbols/go_module.h"

#include "lib/base/memory.h"

/* Words of the runtime's moduledata. Since Go 1.26 only this says where the code starts. */
enum {
    MODULE_HEADER = 0,
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
    MODULE_WORDS,
};

bool go_built(const struct elf_file *file)
{
    return elf_file_section(file, ".go.buildinfo");
}

void go_module_deinit(struct go_module *module)
{
    free(module->table_section);
    free(module->data_section);
}

static bool starts_with_header(struct cursor bytes, struct go_header *header)
{
    size_t size = bytes.left;

    cursor_copy(&bytes, header, sizeof(*header));
    return (header->magic == GO_MAGIC_1_18 || header->magic == GO_MAGIC_1_20) &&
           !header->padding[0] && !header->padding[1] && header->word_size == sizeof(uint64_t) &&
           header->function_count < size && header->functions < size;
}

/* Returns its address, or 0. A C linker may have merged its section into another. */
static uint64_t find_table(struct go_module *module, const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".gopclntab")
                                            ?: elf_file_section(file, ".data.rel.ro.gopclntab")
                                            ?: elf_file_section(file, ".data.rel.ro");
    size_t size;

    module->table_section = elf_section_read(file, section, &size);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        module->table = cursor_over(module->table_section + at, size - at);
        if (starts_with_header(module->table, &module->header))
            return section->header.sh_addr + at;
    }
    return 0;
}

/* A linker need not store a pointer that the loader will set. */
static void relocate(const struct elf_file *file, uint64_t address, uint64_t *words, size_t count)
{
    size_t size;
    AUTO_FREE void *bytes = elf_section_read(
        file, elf_file_section(file, ".rela.dyn") ?: elf_file_section(file, ".rela"), &size);
    const Elf64_Rela *entries = bytes;

    for (size_t i = 0; i < size / sizeof(*entries); i++) {
        uint64_t index = (entries[i].r_offset - address) / sizeof(*words);

        if (index < count && ELF64_R_SYM(entries[i].r_info) == 0)
            words[index] = entries[i].r_addend;
    }
}

static void read_function_data(struct go_module *module, const struct elf_file *file,
                               uint64_t address)
{
    for (size_t i = 0; i < file->section_count && !module->data_section; i++) {
        const GElf_Shdr *header = &file->sections[i].header;
        size_t size;

        if (header->sh_type != SHT_PROGBITS || !(header->sh_flags & SHF_ALLOC) ||
            address - header->sh_addr >= header->sh_size)
            continue;
        module->data_section = elf_section_read(file, &file->sections[i], &size);
        module->function_data =
            bytes_from(cursor_over(module->data_section, size), address - header->sh_addr);
    }
}

static void read_module_data(struct go_module *module, const struct elf_file *file, uint64_t table)
{
    const struct elf_section *section =
        elf_file_section(file, ".go.module") ?: elf_file_section(file, ".noptrdata");
    size_t size;
    AUTO_FREE uint64_t *words = elf_section_read(file, section, &size);
    size_t count = size / sizeof(*words);

    if (count)
        relocate(file, section->header.sh_addr, words, count);
    for (size_t i = 0; i + MODULE_WORDS <= count; i++) {
        const uint64_t *fields = words + i;

        if (fields[MODULE_HEADER] != table || fields[MODULE_NAMES] != table + module->header.names)
            continue;
        module->text_start = fields[MODULE_TEXT];
        read_function_data(
            module, file,
            fields[module->header.magic == GO_MAGIC_1_18 ? MODULE_FUNCTION_DATA_1_18
                                                         : MODULE_FUNCTION_DATA_1_20]);
        return;
    }
}

bool go_module_find(struct go_module *module, const struct elf_file *file)
{
    *module = (struct go_module){0};

    uint64_t table = go_built(file) ? find_table(module, file) : 0;
    if (!table)
        return false;
    module->text_start = module->header.text_start;
    read_module_data(module, file, table);
    return elf_file_code_at(file, module->text_start);
}

#include "objects/symbols/elf_symbols.h"

static void cut_versions(char *names, size_t size)
{
    for (char *at = names; (at = memchr(at, '@', names + size - at));)
        *at = '\0';
}

struct elf_symbols elf_symbols_read(const struct elf_file *file, uint32_t type)
{
    struct elf_symbols table = {0};

    for (size_t i = 0; i < file->section_count; i++) {
        const GElf_Shdr *header = &file->sections[i].header;

        if (header->sh_type != type || header->sh_link >= file->section_count)
            continue;
        if (header->sh_size > (uint64_t)file->file.size)
            break;

        size_t size;
        table.is_narrow = elf_file_word_size(file) == sizeof(uint32_t);
        table.entries = elf_section_read(file, &file->sections[i], &size);
        table.names = elf_section_read(file, &file->sections[header->sh_link], &table.names_size);
        if (table.entries && table.names) {
            table.count = size / (table.is_narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym));
            cut_versions(table.names, table.names_size);
        }
        break;
    }
    return table;
}

const char *elf_symbols_entry(const struct elf_symbols *table, size_t index, GElf_Sym *entry)
{
    if (index >= table->count)
        return "";
    if (table->is_narrow) {
        Elf32_Sym narrow = ((const Elf32_Sym *)table->entries)[index];

        *entry = (GElf_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                            narrow.st_shndx, narrow.st_value, narrow.st_size};
    } else {
        *entry = ((const Elf64_Sym *)table->entries)[index];
    }
    return entry->st_name < table->names_size ? table->names + entry->st_name : "";
}

static enum symbol_kind kind_of(const GElf_Sym *entry, const GElf_Shdr *section)
{
    if (!(section->sh_flags & SHF_EXECINSTR) ||
        entry->st_value - section->sh_addr >= section->sh_size)
        return SYMBOL_DATA;
    switch (GELF_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
        return SYMBOL_FUNCTION;
    case STT_GNU_IFUNC:
        return SYMBOL_IFUNC;
    default:
        return SYMBOL_LABEL;
    }
}

/* The linker's bounds of a section say nothing of the function that happens to start there. */
static bool is_section_bound(const char *name, const GElf_Sym *entry)
{
    return GELF_ST_TYPE(entry->st_info) == STT_NOTYPE && !entry->st_size &&
           (strncmp(name, "__start_", strlen("__start_")) == 0 ||
            strncmp(name, "__stop_", strlen("__stop_")) == 0);
}

/* As "$x" and "$d", which tell instructions from data. */
static bool is_mapping_symbol(const char *name, const GElf_Sym *entry)
{
    return GELF_ST_TYPE(entry->st_info) == STT_NOTYPE && name[0] == '$' && name[1] &&
           (!name[2] || name[2] == '.');
}

/* Link-time optimisation makes units of its own, among which it keeps names unique. */
static bool is_source_name(const char *name)
{
    return name[0] && name[0] != '<' && !strstr(name, ".ltrans") && strcmp(name, "ld-temp.o") != 0;
}

void elf_symbols_collect(const struct elf_symbols *table, const struct elf_file *file,
                         symbol_list *symbols)
{
    uint32_t unit = 0;
    const char *source = NULL;

    vector_reserve(symbols, symbols->count + table->count);
    for (size_t i = 0; i < table->count; i++) {
        GElf_Sym entry = {0};
        const char *name = elf_symbols_entry(table, i, &entry);

        if (GELF_ST_TYPE(entry.st_info) == STT_FILE) {
            source = is_source_name(name) ? name : NULL;
            unit = source ? i + 1 : 0;
        }
        if (!name[0] || entry.st_shndx >= file->section_count ||
            GELF_ST_TYPE(entry.st_info) == STT_SECTION || is_mapping_symbol(name, &entry))
            continue;

        const GElf_Shdr *section = &file->sections[entry.st_shndx].header;
        if (!(section->sh_flags & SHF_ALLOC))
            continue;

        /* Linkers make hidden symbols local, and some list them under the last file. */
        bool is_static = GELF_ST_BIND(entry.st_info) == STB_LOCAL &&
                         GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
        vector_push(symbols, (struct symbol){.address = entry.st_value,
                                             .size = entry.st_size,
                                             .name = name,
                                             .kind = is_section_bound(name, &entry)
                                                         ? SYMBOL_DATA
                                                         : kind_of(&entry, section),
                                             .binding = GELF_ST_BIND(entry.st_info),
                                             .unit = is_static ? unit : 0,
                                             .source = is_static ? source : NULL});
    }
}

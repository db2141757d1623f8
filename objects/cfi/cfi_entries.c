#include "objects/cfi/cfi_entries.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/base/cursor.h"
#include "objects/elf/budget.h"

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70,
    MEMORY_FOR_EACH_BYTE = 4,
};

static uint64_t read_encoded(struct cursor *bytes, uint8_t encoding, size_t word)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return cursor_integer(bytes, word);
    case DW_EH_PE_udata4:
        return cursor_integer(bytes, 4);
    case DW_EH_PE_sdata4:
        return (int32_t)cursor_integer(bytes, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_integer(bytes, 8);
    default:
        bytes->failed = true;
        return 0;
    }
}

/* libdw splits the section into entries, but keeps to itself which addresses an entry covers. */
static uint8_t address_encoding(const Dwarf_CIE *common, size_t word)
{
    struct cursor data = cursor_over(common->augmentation_data, common->augmentation_data_size);

    for (const char *letter = common->augmentation; *letter && data.left; letter++) {
        if (*letter == 'R')
            return cursor_integer(&data, 1);
        if (*letter == 'L')
            cursor_take(&data, 1);
        else if (*letter == 'P')
            read_encoded(&data, cursor_integer(&data, 1), word);
    }
    return DW_EH_PE_absptr;
}

void cfi_entries_read(const struct elf_file *file, range_list *entries)
{
    const struct elf_section *section = elf_file_section(file, ".eh_frame");
    const unsigned char *identity = file->header.e_ident;
    size_t word = elf_file_word_size(file);
    Elf_Data data = {.d_type = ELF_T_BYTE};
    AUTO_FREE uint8_t *bytes = elf_section_read(file, section, &data.d_size);
    Dwarf_CFI_Entry entry, common;
    Dwarf_Off next = 0, unused;

    if (!bytes || !budget_allows(data.d_size * MEMORY_FOR_EACH_BYTE))
        return;
    data.d_buf = bytes;
    while (dwarf_next_cfi(identity, &data, true, next, &next, &entry) == 0) {
        if (dwarf_cfi_cie_p(&entry) || entry.fde.CIE_pointer >= data.d_size ||
            dwarf_next_cfi(identity, &data, true, entry.fde.CIE_pointer, &unused, &common) != 0 ||
            !dwarf_cfi_cie_p(&common))
            continue;

        uint8_t encoding = address_encoding(&common.cie, word);
        struct cursor fields = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
        uint64_t start = read_encoded(&fields, encoding, word);
        uint64_t size = read_encoded(&fields, encoding, word);
        if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
            start += section->header.sh_addr + (entry.fde.start - bytes);
        if (!fields.failed && size)
            vector_push(entries, (struct range){start, start + size, 0});
    }
    range_list_sort(entries);
}

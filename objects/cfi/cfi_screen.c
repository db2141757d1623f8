#include "objects/cfi/cfi_screen.h"

#include <dwarf.h>
#include <gelf.h>

#include "lib/base/cursor.h"
#include "lib/base/range.h"
#include "objects/elf/budget.h"

enum {
    OPCODE_MASK = 0xc0,
    MEMORY_FOR_EACH_BYTE = 8,
};

/* r: register, n: LEB128, e: expression, digit: so many bytes. */
static const char *const operands[] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rr",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "e",
    [DW_CFA_expression] = "re",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "re",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

struct screened_entry {
    uint64_t offset;
    uint8_t address_size; /* in its FDEs, if it is a sound CIE; else 0 */
    bool has_sized_data;
};

typedef VECTOR(struct screened_entry) screened_entries;

static void take_operand(struct cursor *program, char kind)
{
    if (kind >= '1' && kind <= '8') {
        cursor_take(program, kind - '0');
        return;
    }

    uint64_t number = cursor_varint(program);
    if (kind == 'e')
        cursor_take(program, number <= CFI_MAX_EXPRESSION_SIZE ? number : SIZE_MAX);
    program->failed |= kind == 'r' && number > CFI_MAX_REGISTER;
}

static bool is_modest(struct cursor program)
{
    int remembered = 0;

    program.failed |= program.left > CFI_MAX_ENTRY_SIZE;
    while (program.left && !program.failed) {
        uint8_t opcode = cursor_integer(&program, 1);
        const char *kinds = opcode < COUNT_OF(operands) ? operands[opcode] : NULL;

        if (opcode & OPCODE_MASK)
            kinds = (opcode & OPCODE_MASK) == DW_CFA_offset ? "n" : "";
        remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
        if (!kinds || remembered > CFI_MAX_REMEMBERED)
            return false;
        while (*kinds)
            take_operand(&program, *kinds++);
    }
    return !program.failed;
}

/* 0 for an encoding that compilers do not use. */
static uint8_t encoded_size(uint8_t encoding)
{
    static const uint8_t sizes[16] = {[DW_EH_PE_absptr] = 8,
                                      [DW_EH_PE_udata4] = 4,
                                      [DW_EH_PE_udata8] = 8,
                                      [DW_EH_PE_sdata4] = 4,
                                      [DW_EH_PE_sdata8] = 8};

    return (encoding & 0x70) <= DW_EH_PE_pcrel ? sizes[encoding & 0xf] : 0;
}

static bool blank_unless(bool is_sound, const uint8_t *start, const uint8_t *end)
{
    if (!is_sound && start < end)
        memset((uint8_t *)start, 0, end - start);
    return is_sound;
}

static void screen_common(const Dwarf_CIE *common, struct screened_entry *entry)
{
    struct cursor data = cursor_over(common->augmentation_data, common->augmentation_data_size);
    const uint8_t *start = common->initial_instructions, *end = common->initial_instructions_end;
    const char *letter = common->augmentation;
    uint8_t address_size = encoded_size(DW_EH_PE_absptr);

    entry->has_sized_data = *letter == 'z';
    data.failed = *letter && !entry->has_sized_data;
    for (letter += entry->has_sized_data; *letter && !data.failed; letter++) {
        uint8_t size = *letter == 'S' ? 0 : encoded_size(cursor_integer(&data, 1));

        if (*letter == 'R')
            address_size = size;
        else if (*letter == 'P' && size)
            cursor_take(&data, size);
        else
            data.failed |= *letter != 'L' && *letter != 'S';
    }
    if (blank_unless(!data.failed && is_modest(cursor_over(start, end - start)), start, end))
        entry->address_size = address_size;
}

static const struct screened_entry *entry_at(const screened_entries *entries, uint64_t offset)
{
    size_t count = entries->items ? count_up_to(entries, offset) : 0;

    return count && entries->items[count - 1].offset == offset ? &entries->items[count - 1] : NULL;
}

/* Blanked, an FDE covers no address. */
static void screen_description(const Dwarf_FDE *description, const struct screened_entry *common)
{
    struct cursor body = cursor_over(description->start, description->end - description->start);

    body.failed = !common || !common->address_size;
    if (!body.failed) {
        cursor_take(&body, 2 * common->address_size);
        cursor_take(&body, common->has_sized_data ? cursor_varint(&body) : 0);
    }
    blank_unless(is_modest(body), description->start, description->end);
}

/* Goes through the entries as libdw will, and lists the CIEs and the FDEs. */
static void screen_entries(Elf_Data *data, bool is_eh_frame, screened_entries *commons,
                           screened_entries *descriptions)
{
    static const unsigned char identity[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    Dwarf_CFI_Entry entry;

    for (Dwarf_Off offset = 0, next = 0;; offset = next) {
        int result = dwarf_next_cfi(identity, data, is_eh_frame, offset, &next, &entry);
        struct screened_entry screened = {.offset = offset};

        if (result > 0 || next <= offset)
            return;
        if (result == 0 && dwarf_cfi_cie_p(&entry)) {
            screen_common(&entry.cie, &screened);
            vector_push(commons, screened);
        } else if (result == 0) {
            screen_description(&entry.fde, entry_at(commons, entry.fde.CIE_pointer));
            if (descriptions)
                vector_push(descriptions, screened);
        }
    }
}

void cfi_screen_debug_frame(void *bytes, size_t size)
{
    screened_entries commons = {0};

    screen_entries(&(Elf_Data){.d_buf = bytes, .d_size = size}, false, &commons, NULL);
    vector_deinit(&commons);
}

struct section {
    Elf_Data *data;
    uint64_t address;
};

/* The bytes that libdw will be given for that name. False if there is doubt about which. */
static bool find_section(Elf *elf, const char *name, struct section *found)
{
    size_t names;
    GElf_Shdr header;

    *found = (struct section){0};
    if (elf_getshdrstrndx(elf, &names) != 0 || !names ||
        !gelf_getshdr(elf_getscn(elf, names), &header) || (header.sh_flags & SHF_COMPRESSED) ||
        !budget_allows(header.sh_size))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name) != 0)
            continue;
        if (found->data || header.sh_size > UINT32_MAX ||
            !budget_allows(header.sh_size * MEMORY_FOR_EACH_BYTE))
            return false;
        *found = (struct section){elf_rawdata(section, NULL), header.sh_addr};
        if (!found->data || !found->data->d_buf)
            return false;
    }
    return true;
}

/* A search table that leads anywhere but to a screened entry is switched off. */
static bool screen_search_table(struct section table, uint64_t frames_address,
                                const screened_entries *descriptions)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    static const uint8_t off[] = {1, DW_EH_PE_udata4, DW_EH_PE_omit, DW_EH_PE_omit};
    struct cursor bytes = cursor_over(table.data->d_buf, table.data->d_size);
    const uint8_t *header = cursor_take(&bytes, sizeof(usual) + sizeof(int32_t));

    if (!header)
        return false;
    bytes.failed = memcmp(header, usual, sizeof(usual)) != 0;
    for (uint32_t left = cursor_integer(&bytes, sizeof(uint32_t)); left && !bytes.failed; left--) {
        cursor_take(&bytes, sizeof(int32_t));

        uint64_t address = table.address + (int32_t)cursor_integer(&bytes, sizeof(int32_t));
        bytes.failed |= !entry_at(descriptions, address - frames_address);
    }
    if (bytes.failed)
        memcpy(table.data->d_buf, off, sizeof(off));
    return true;
}

Dwarf_CFI *cfi_open_eh_frame(Elf *elf)
{
    screened_entries commons = {0}, descriptions = {0};
    struct section frames, table;

    if (!find_section(elf, ".eh_frame", &frames) || !frames.data ||
        !find_section(elf, ".eh_frame_hdr", &table))
        return NULL;
    screen_entries(frames.data, true, &commons, &descriptions);

    bool is_usable = !table.data || screen_search_table(table, frames.address, &descriptions);
    vector_deinit(&commons);
    vector_deinit(&descriptions);
    return is_usable ? dwarf_getcfi_elf(elf) : NULL;
}

#include "daemon/unwind/table.h"

#include "daemon/symbols/debug_file.h"
#include "daemon/symbols/dwarf_image.h"
#include "daemon/unwind/cfi.h"
#include "daemon/unwind/machine_code.h"
#include "lib/base/vector.h"

struct unwind_table {
    struct machine_code code;
    const struct object_file *file;
    VECTOR(GElf_Phdr) segments; /* the executable ones */
    struct elf_file *elf;
    Dwarf_CFI *eh_frame;
    struct dwarf_image *debug_frame;
    bool sought_debug_frame;
    uint64_t serial;
};

static size_t read_code(struct machine_code *code, uint64_t address, void *bytes, size_t size)
{
    struct unwind_table *table = CONTAINER_OF(code, struct unwind_table, code);

    vector_each (segment, &table->segments) {
        uint64_t offset = address - segment->p_vaddr, left = segment->p_filesz - offset;

        if (offset < segment->p_filesz) {
            ssize_t got = pread(table->file->fd, bytes, size < left ? size : left,
                                segment->p_offset + offset);
            return got < 0 ? 0 : got;
        }
    }
    return 0;
}

static struct dwarf_image *open_debug_frame(const struct unwind_table *table)
{
    if (elf_file_section(table->elf, ".debug_frame"))
        return dwarf_image_of_frames(table->elf);

    struct elf_file *debug = debug_file_find(table->file, table->elf);
    struct dwarf_image *image = debug ? dwarf_image_of_frames(debug) : NULL;

    elf_file_close(debug);
    return image;
}

static struct rule describe(struct machine_code *code, uint64_t address)
{
    struct unwind_table *table = CONTAINER_OF(code, struct unwind_table, code);
    struct rule rule = cfi_rule(table->eh_frame, address);

    if (rule.kind != RULE_NONE)
        return rule;
    if (!table->sought_debug_frame)
        table->debug_frame = open_debug_frame(table);
    table->sought_debug_frame = true;
    return cfi_rule(table->debug_frame ? dwarf_getcfi(table->debug_frame->dwarf) : NULL, address);
}

struct unwind_table *unwind_table_open(const struct object_file *file)
{
    struct unwind_table *table = allocate(1, sizeof(*table));
    struct elf_file *elf = elf_file_of_object(file);
    GElf_Phdr segment;

    table->code = (struct machine_code){.read = read_code, .describe = describe};
    table->file = file;
    table->elf = elf;
    if (!elf || elf->header.e_machine != ELF_MACHINE || elf_file_word_size(elf) != WORD_SIZE) {
        table->sought_debug_frame = true;
        return table;
    }
    for (int i = 0; i < elf->header.e_phnum && gelf_getphdr(elf->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            vector_push(&table->segments, segment);
    }
    table->code.entry = elf->header.e_entry;
    table->eh_frame = dwarf_getcfi_elf(elf->elf);
    return table;
}

void unwind_table_close(struct unwind_table *table)
{
    dwarf_cfi_end(table->eh_frame);
    dwarf_image_close(table->debug_frame);
    elf_file_close(table->elf);
    vector_deinit(&table->segments);
    free(table);
}

struct machine_code *unwind_table_code(struct unwind_table *table)
{
    return &table->code;
}

uint64_t *unwind_table_serial(struct unwind_table *table)
{
    return &table->serial;
}

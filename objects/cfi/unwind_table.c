#include "objects/cfi/unwind_table.h"

#include "lib/base/vector.h"
#include "objects/cfi/cfi_rule.h"
#include "objects/cfi/cfi_screen.h"
#include "objects/dwarf/dwarf_image.h"
#include "objects/elf/debug_file.h"

enum {
    MAX_PROGRAM_HEADERS = 1024
};

struct unwind_table {
    struct machine_code code;
    const struct object_file *file;
    VECTOR(Elf64_Phdr) segments; /* the executable ones */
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
            return got > 0 && object_file_is_intact(table->file) ? got : 0;
        }
    }
    return 0;
}

static struct dwarf_image *open_debug_frame(const struct unwind_table *table)
{
    struct dwarf_image *image = dwarf_image_of_frames(table->elf);

    if (!image) {
        struct elf_file *debug = debug_file_find(table->file, table->elf);

        image = dwarf_image_of_frames(debug);
        elf_file_close(debug);
    }
    if (image)
        cfi_screen_debug_frame(image->sections.owned[DWARF_FRAME],
                               image->sections.bytes[DWARF_FRAME].left);
    return image;
}

static struct rule describe(struct machine_code *code, uint64_t address)
{
    struct unwind_table *table = CONTAINER_OF(code, struct unwind_table, code);
    struct rule rule = cfi_rule(table->eh_frame, address);

    if (rule.kind != RULE_NONE)
        return rule;
    if (table->elf && !table->sought_debug_frame)
        table->debug_frame = open_debug_frame(table);
    table->sought_debug_frame = true;
    return cfi_rule(table->debug_frame ? dwarf_getcfi(table->debug_frame->dwarf) : NULL, address);
}

/* Not through `elf`, which a file without section headers has none of. */
static bool read_segments(struct unwind_table *table)
{
    int fd = table->file->fd;
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ELF_MACHINE)
        return false;
    for (size_t i = 0; i < header.e_phnum && i < MAX_PROGRAM_HEADERS; i++) {
        if (pread(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)) ==
                sizeof(segment) &&
            segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            vector_push(&table->segments, segment);
    }
    table->code.entry = header.e_entry;
    return true;
}

struct unwind_table *unwind_table_open(const struct object_file *file)
{
    struct unwind_table *table = allocate(1, sizeof(*table));

    table->code = (struct machine_code){.read = read_code, .describe = describe};
    table->file = file;
    if (read_segments(table) && (table->elf = elf_file_of_object(file)))
        table->eh_frame = cfi_open_eh_frame(table->elf->elf);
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

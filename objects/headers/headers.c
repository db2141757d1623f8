#include "objects/headers/headers.h"

#include "arch/arch.h"
#include "objects/elf/elf_file.h"

/* Not through an `elf_file`, as a program needs no section headers to run. */
static void read_segments(int fd, struct summary *summary)
{
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;

    if (elf && gelf_getehdr(elf, &header)) {
        summary->entry = header.e_entry;
        summary->is_native = header.e_machine == ELF_MACHINE && gelf_getclass(elf) == ELFCLASS64;
        for (int i = 0; i < header.e_phnum && i < MAX_SUMMARY_ROWS; i++) {
            GElf_Phdr row;

            if (!gelf_getphdr(elf, i, &row) || row.p_type != PT_LOAD)
                continue;

            segment_list *list = row.p_flags & PF_X ? &summary->code : &summary->data;
            vector_push(list, (struct segment){row.p_offset, row.p_vaddr, row.p_filesz});
        }
    }
    elf_end(elf);
}

/* A section's strings, one a line. */
static char *read_lines(const struct elf_file *file, const char *name)
{
    size_t size;
    char *text = elf_section_read(file, elf_file_section(file, name), &size);

    for (size_t i = 0; i + 1 < size; i++) {
        if (!text[i])
            text[i] = '\n';
    }
    if (size > MAX_SUMMARY_TEXT)
        text[MAX_SUMMARY_TEXT] = '\0';
    return text;
}

static void list_sections(const struct elf_file *file, struct summary *summary)
{
    for (size_t i = 0; i < file->section_count && summary->sections.count < MAX_SUMMARY_ROWS; i++) {
        const char *name = file->sections[i].name;
        const GElf_Shdr *header = &file->sections[i].header;

        if (name[0] && strlen(name) <= MAX_SUMMARY_TEXT)
            vector_push(&summary->sections,
                        (struct section_row){name, header->sh_addr, header->sh_size});
    }
}

void headers_summarise(const struct object_file *file, byte_vector *bytes)
{
    CLEANUP(summary_deinit) struct summary summary = {0};
    struct elf_file *elf = elf_file_of_object(file);
    AUTO_FREE char *build_id = elf ? build_id_text(&elf->build_id) : NULL;
    AUTO_FREE char *interpreter = elf ? read_lines(elf, ".interp") : NULL;
    AUTO_FREE char *comment = elf ? read_lines(elf, ".comment") : NULL;

    summary.build_id = build_id;
    summary.interpreter = interpreter;
    summary.comment = comment;
    read_segments(file->fd, &summary);
    if (elf)
        list_sections(elf, &summary);
    summary_write(&summary, bytes);
    elf_file_close(elf);
}

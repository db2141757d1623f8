#include "objects/dwarf/dwarf_image.h"

#include <sys/mman.h>

#include "arch/arch.h"
#include "lib/base/memory.h"

static const char section_names[DWARF_SECTION_COUNT][24] = {
    [DWARF_INFO] = ".debug_info",         [DWARF_ABBREV] = ".debug_abbrev",
    [DWARF_STR] = ".debug_str",           [DWARF_STR_OFFSETS] = ".debug_str_offsets",
    [DWARF_RNGLISTS] = ".debug_rnglists", [DWARF_RANGES] = ".debug_ranges",
    [DWARF_ADDR] = ".debug_addr",         [DWARF_LINE] = ".debug_line",
    [DWARF_LINE_STR] = ".debug_line_str", [DWARF_FRAME] = ".debug_frame",
    [DWARF_LOC] = ".debug_loc",           [DWARF_LOCLISTS] = ".debug_loclists",
};

/* An ELF file whose sections are empty until they are pointed at our bytes. */
struct image_headers {
    Elf64_Ehdr file;
    Elf64_Shdr null, names, sections[DWARF_SECTION_COUNT];
    char name_bytes[1 + sizeof(section_names)];
};

enum {
    NAMES_INDEX = 1,
    FIRST_INDEX = 2,
};

static void read_section(struct dwarf_sections *sections, enum dwarf_section which,
                         const struct elf_file *file, const char *suffix)
{
    AUTO_FREE char *name = format_string("%s%s", section_names[which], suffix);
    size_t size;

    sections->owned[which] = elf_section_read(file, elf_file_section(file, name), &size);
    sections->bytes[which] = cursor_over(sections->owned[which], size);
}

struct dwarf_sections dwarf_sections_read(const struct elf_file *file, const char *suffix)
{
    struct dwarf_sections sections = {0};

    for (enum dwarf_section which = 0; which < DWARF_FRAME; which++)
        read_section(&sections, which, file, suffix);
    return sections;
}

struct dwarf_sections dwarf_sections_map(const struct elf_file *file, bool with_locations)
{
    struct dwarf_sections sections = {0};
    void *whole = mmap(NULL, file->file.size, PROT_READ, MAP_PRIVATE, file->file.fd, 0);

    if (whole != MAP_FAILED)
        sections = (struct dwarf_sections){.mapped_file = whole, .mapped_size = file->file.size};
    for (enum dwarf_section which = 0; which < DWARF_SECTION_COUNT; which++) {
        const struct elf_section *section = elf_file_section(file, section_names[which]);

        if (!section || which == DWARF_FRAME || (which > DWARF_FRAME && !with_locations))
            continue;
        if ((sections.lazy[which] = lazy_section_open(file, section, &sections.bytes[which])))
            continue;
        if (!sections.mapped_file || elf_section_is_compressed(section)) {
            read_section(&sections, which, file, "");
            continue;
        }

        struct cursor rest =
            bytes_from(cursor_over(whole, file->file.size), section->header.sh_offset);
        sections.bytes[which] = cursor_split(&rest, section->header.sh_size);
    }
    return sections;
}

void dwarf_sections_release_pages(const struct dwarf_sections *sections)
{
    if (sections->mapped_file)
        madvise(sections->mapped_file, sections->mapped_size, MADV_DONTNEED);
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
        if (sections->lazy[i])
            lazy_section_rest(sections->lazy[i]);
    }
}

void dwarf_sections_deinit(struct dwarf_sections *sections)
{
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
        free(sections->owned[i]);
        if (sections->lazy[i])
            lazy_section_close(sections->lazy[i]);
    }
    if (sections->mapped_file)
        munmap(sections->mapped_file, sections->mapped_size);
}

static struct image_headers *make_headers(void)
{
    struct image_headers *headers = allocate(1, sizeof(*headers));

    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = ELF_MACHINE,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct image_headers, null),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = FIRST_INDEX + DWARF_SECTION_COUNT,
        .e_shstrndx = NAMES_INDEX,
    };
    headers->names = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                  .sh_offset = offsetof(struct image_headers, name_bytes),
                                  .sh_size = sizeof(headers->name_bytes)};
    memcpy(headers->name_bytes + 1, section_names, sizeof(section_names));
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
        headers->sections[i] =
            (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_name = 1 + i * sizeof(section_names[0])};
    return headers;
}

static void point_at(Elf_Data *data, struct cursor bytes)
{
    if (!data)
        return;
    data->d_buf = (void *)bytes.next;
    data->d_size = bytes.left;
}

struct dwarf_image *dwarf_image_create(struct dwarf_sections sections)
{
    struct dwarf_image *image = allocate(1, sizeof(*image));

    image->sections = sections;
    image->headers = make_headers();
    image->elf = elf_memory((char *)image->headers, sizeof(*image->headers));
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
        Elf_Scn *section = elf_getscn(image->elf, FIRST_INDEX + i);

        /* Releases of libdw differ in which of the two they ask for. */
        point_at(elf_getdata(section, NULL), sections.bytes[i]);
        point_at(elf_rawdata(section, NULL), sections.bytes[i]);
    }
    image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    if (image->dwarf)
        return image;
    dwarf_image_close(image);
    return NULL;
}

void dwarf_image_close(struct dwarf_image *image)
{
    if (!image)
        return;
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    dwarf_sections_deinit(&image->sections);
    free(image->headers);
    free(image);
}

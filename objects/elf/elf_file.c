#include "objects/elf/elf_file.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zstd.h>

#include "lib/base/cursor.h"
#include "lib/base/memory.h"

enum {
    HUGE_PAGE = 2 * 1024 * 1024,
    STORED_PLAIN = 0,
    STORED_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
};

bool elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size)
{
    return pread(file->file.fd, to, size, offset) == (ssize_t)size &&
           object_file_is_intact(&file->file);
}

static bool has_old_compressed_name(const struct elf_section *section)
{
    return strncmp(section->name, ".zdebug", strlen(".zdebug")) == 0;
}

bool elf_section_is_compressed(const struct elf_section *section)
{
    return (section->header.sh_flags & SHF_COMPRESSED) || has_old_compressed_name(section);
}

static bool read_compression_header(const struct elf_file *file, const struct elf_section *section,
                                    struct section_storage *storage)
{
    uint8_t bytes[sizeof(Elf64_Chdr)] = {0};
    struct cursor header = cursor_over(bytes, sizeof(bytes));
    size_t word = elf_file_word_size(file);

    if (!elf_file_read(file, storage->offset, bytes, sizeof(bytes)))
        return false;
    if (has_old_compressed_name(section)) {
        cursor_take(&header, strlen("ZLIB"));
        storage->method = ELFCOMPRESS_ZLIB;
        storage->size = be64toh(cursor_integer(&header, 8));
    } else {
        storage->method = cursor_integer(&header, word);
        storage->size = cursor_integer(&header, word);
        cursor_take(&header, word);
    }

    size_t header_size = sizeof(bytes) - header.left;
    if (storage->stored_size < header_size || storage->size > PTRDIFF_MAX)
        return false;
    storage->offset += header_size;
    storage->stored_size -= header_size;
    return (storage->method == ELFCOMPRESS_ZLIB || storage->method == STORED_ZSTD);
}

bool elf_section_storage(const struct elf_file *file, const struct elf_section *section,
                         struct section_storage *storage)
{
    if (!section || section->header.sh_type == SHT_NOBITS)
        return false;

    uint64_t offset = section->header.sh_offset, size = section->header.sh_size;
    if (offset > (uint64_t)file->file.size || size > file->file.size - offset)
        return false;
    *storage = (struct section_storage){STORED_PLAIN, offset, size, size};
    if (elf_section_is_compressed(section))
        return read_compression_header(file, section, storage);
    return true;
}

static bool copy_contents(const struct elf_file *file, struct section_storage storage, void *to)
{
    size_t size = storage.size;

    if (storage.method == STORED_PLAIN)
        return elf_file_read(file, storage.offset, to, size);

    AUTO_FREE void *stored = allocate(storage.stored_size + 1, 1);
    if (!elf_file_read(file, storage.offset, stored, storage.stored_size))
        return false;
    if (storage.method == STORED_ZSTD)
        return ZSTD_decompress(to, size, stored, storage.stored_size) == size;

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool inflated = inflater && libdeflate_zlib_decompress(inflater, stored, storage.stored_size,
                                                           to, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return inflated;
}

/* Faulting a big section in by small pages costs as much as inflating it. */
static void *allocate_contents(size_t size)
{
    char *bytes = allocate(size + 1, 1);
    size_t skipped = -(uintptr_t)bytes % HUGE_PAGE;

    if (size >= skipped + HUGE_PAGE)
        madvise(bytes + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return bytes;
}

void *elf_section_read(const struct elf_file *file, const struct elf_section *section, size_t *size)
{
    struct section_storage storage;

    *size = 0;
    if (!elf_section_storage(file, section, &storage))
        return NULL;

    void *bytes = allocate_contents(storage.size);
    if (!copy_contents(file, storage, bytes)) {
        free(bytes);
        return NULL;
    }
    *size = storage.size;
    return bytes;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        bool matches = has_old_compressed_name(section) ? strcmp(section->name + 2, name + 1) == 0
                                                        : strcmp(section->name, name) == 0;

        if (matches && section->header.sh_type != SHT_NOBITS && section->header.sh_size)
            return section;
    }
    return NULL;
}

const struct elf_section *elf_file_code_at(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->section_count; i++) {
        const GElf_Shdr *header = &file->sections[i].header;

        if ((header->sh_flags & SHF_EXECINSTR) && address - header->sh_addr < header->sh_size)
            return &file->sections[i];
    }
    return NULL;
}

static void read_sections(struct elf_file *file)
{
    file->section_count = file->header.e_shnum;
    file->sections = allocate(file->section_count + 1, sizeof(*file->sections));
    for (size_t i = 0; i < file->section_count; i++) {
        file->sections[i] = (struct elf_section){.name = "", .index = i};
        gelf_getshdr(elf_getscn(file->elf, i), &file->sections[i].header);
    }
    if (file->header.e_shstrndx >= file->section_count)
        return;

    size_t size;
    file->section_names = elf_section_read(file, &file->sections[file->header.e_shstrndx], &size);
    for (size_t i = 0; i < file->section_count; i++) {
        if (file->sections[i].header.sh_name < size)
            file->sections[i].name = file->section_names + file->sections[i].header.sh_name;
    }
}

static void read_build_id(struct elf_file *file, const struct elf_section *section)
{
    Elf_Data *notes = elf_getdata(elf_getscn(file->elf, section->index), NULL);
    size_t next = 0, name, value;
    GElf_Nhdr note;

    while (notes && (next = gelf_getnote(notes, next, &note, &name, &value))) {
        const char *bytes = notes->d_buf;

        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0 &&
            note.n_descsz <= sizeof(file->build_id.bytes)) {
            file->build_id.size = note.n_descsz;
            memcpy(file->build_id.bytes, bytes + value, note.n_descsz);
        }
    }
}

char *elf_file_supplement(const struct elf_file *file, bool is_itself, struct build_id *id)
{
    size_t size;
    AUTO_FREE void *bytes = elf_section_read(file, elf_file_section(file, ".debug_sup"), &size);
    struct cursor link = cursor_over(bytes, size);

    cursor_take(&link, 2); /* the version */

    bool is_supplement = cursor_integer(&link, 1);
    const char *path = cursor_string(&link);
    struct cursor checksum = cursor_split(&link, cursor_varint(&link));
    if (link.failed || is_supplement != is_itself || checksum.left > sizeof(id->bytes))
        return NULL;
    id->size = checksum.left;
    cursor_copy(&checksum, id->bytes, id->size);
    return copy_string(path);
}

char *build_id_text(const struct build_id *id)
{
    char *text = allocate(2 * id->size + 1, 1);

    for (size_t i = 0; i < id->size && id->size >= 2; i++)
        snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
    return text;
}

static struct elf_file *open_described(struct object_file description)
{
    struct elf_file *file = allocate(1, sizeof(*file));

    file->file = description;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(file->file.fd, ELF_C_READ, NULL);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header) || !file->header.e_shnum ||
        file->header.e_ident[EI_DATA] != ELFDATA2LSB) {
        elf_file_close(file);
        return NULL;
    }
    read_sections(file);
    for (size_t i = 0; i < file->section_count && !file->build_id.size; i++) {
        const GElf_Shdr *header = &file->sections[i].header;

        if (header->sh_type == SHT_NOTE)
            read_build_id(file, &file->sections[i]);
    }
    free(elf_file_supplement(file, true, &file->build_id));
    if (!object_file_is_intact(&file->file)) {
        elf_file_close(file);
        return NULL;
    }
    return file;
}

struct elf_file *elf_file_of_object(const struct object_file *file)
{
    int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

    return open_described(
        (struct object_file){fd, -1, .size = file->size, .modified = file->modified});
}

struct elf_file *elf_file_open(int fd)
{
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0) {
        close_variable(&fd);
        return NULL;
    }
    return open_described(
        (struct object_file){fd, -1, .size = status.st_size, .modified = status.st_mtim});
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    close_variable(&file->file.fd);
    free(file->sections);
    free(file->section_names);
    free(file);
}

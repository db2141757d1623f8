/*
 * The sections of an ELF file that nobody vouches for. Nothing is returned once the file has been
 * overwritten.
 */
#pragma once

#include <gelf.h>
#include <string.h>

#include "lib/base/cursor.h"
#include "objects/tables/object_file.h"

struct elf_section {
    const char *name;
    size_t index;
    GElf_Shdr header;
};

struct build_id {
    size_t size; /* 0 if there is none */
    uint8_t bytes[64];
};

struct elf_file {
    struct object_file file; /* with no path or root */
    Elf *elf;
    GElf_Ehdr header;
    struct build_id build_id;
    size_t section_count;
    struct elf_section *sections;
    char *section_names;
};

/* NULL if it is not ELF. The first borrows `file`; the second takes over `fd`, which may be -1. */
struct elf_file *elf_file_of_object(const struct object_file *file);
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);

/* A section with contents, or NULL. ".debug_info" also finds ".zdebug_info". */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

/*
 * The contents, decompressed and followed by a NUL, for the caller to free. NULL, with size 0, if
 * `section` is NULL or damaged.
 */
void *elf_section_read(const struct elf_file *file, const struct elf_section *section,
                       size_t *size);

bool elf_section_is_compressed(const struct elf_section *section);

/* Where and how a section's contents are stored. */
struct section_storage {
    uint32_t method; /* an ELFCOMPRESS_ value, or 0 */
    uint64_t offset, stored_size, size;
};

bool elf_section_storage(const struct elf_file *file, const struct elf_section *section,
                         struct section_storage *storage);

/*
 * Reads DWARF 5's .debug_sup, if it says that this file is a supplementary one (`is_itself`) or
 * else that it has one. Returns that file's path, to be freed; or NULL. Its checksum serves as its
 * id.
 */
char *elf_file_supplement(const struct elf_file *file, bool is_itself, struct build_id *id);

/* Bytes as they are stored. */
bool elf_file_read(const struct elf_file *file, uint64_t offset, void *to, size_t size);

/* The executable section that holds `address`, or NULL. */
const struct elf_section *elf_file_code_at(const struct elf_file *file, uint64_t address);

static inline size_t elf_file_word_size(const struct elf_file *file)
{
    return file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

/* In hexadecimal, for the caller to free; "" if there is none. */
char *build_id_text(const struct build_id *id);

static inline bool build_id_equal(const struct build_id *left, const struct build_id *right)
{
    return left->size == right->size && memcmp(left->bytes, right->bytes, left->size) == 0;
}

static inline struct cursor bytes_from(struct cursor whole, uint64_t offset)
{
    cursor_take(&whole, offset);
    return whole;
}

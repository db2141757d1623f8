#include "objects/cfi/cfi_entries.h"

#include <dwarf.h>

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70,
};

struct reader {
    const struct elf_file *file;
    struct cfi_section *section;
    struct cursor whole;
    uint64_t address;
    bool is_eh_frame;
};

static uint64_t read_encoded(struct cursor *bytes, uint8_t encoding, size_t word)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return cursor_integer(bytes, word);
    case DW_EH_PE_uleb128:
        return cursor_varint(bytes);
    case DW_EH_PE_sleb128:
        return cursor_signed_varint(bytes);
    case DW_EH_PE_udata2:
        return cursor_integer(bytes, 2);
    case DW_EH_PE_sdata2:
        return (int16_t)cursor_integer(bytes, 2);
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

/* The next entry's body. Sets `*common` to the offset of its CIE, or to -1 if it is one. */
static struct cursor take_entry(const struct reader *reader, struct cursor *rest, uint64_t *common)
{
    uint64_t length = cursor_integer(rest, 4);
    bool is_wide = length == UINT32_MAX;
    struct cursor body = cursor_split(rest, is_wide ? cursor_integer(rest, 8) : length);
    uint64_t here = reader->whole.left - rest->left - body.left;
    uint64_t id = cursor_integer(&body, is_wide ? 8 : 4);

    if (reader->is_eh_frame)
        *common = id ? here - id : UINT64_MAX;
    else
        *common = id == UINT32_MAX ? UINT64_MAX : id;
    return body;
}

static bool read_common(struct cfi_common *common, struct cursor body)
{
    uint8_t version = cursor_integer(&body, 1);

    if (!version)
        return false;

    const char *letters = cursor_string(&body);

    cursor_take(&body, version >= 4 ? 2 : 0); /* sizes of an address and a segment */
    common->code_factor = cursor_varint(&body);
    common->data_factor = cursor_signed_varint(&body);
    common->return_column = version == 1 ? cursor_integer(&body, 1) : cursor_varint(&body);
    common->has_data = letters[0] == 'z';
    common->interrupts = strchr(letters, 'S');

    struct cursor data = cursor_split(&body, common->has_data ? cursor_varint(&body) : 0);
    for (const char *letter = letters; *letter; letter++) {
        if (*letter == 'R')
            common->encoding = cursor_integer(&data, 1);
        else if (*letter == 'L')
            cursor_take(&data, 1);
        else if (*letter == 'P')
            read_encoded(&data, cursor_integer(&data, 1), common->word_size);
    }
    common->instructions = body;
    return !body.failed && !data.failed && (common->has_data || !letters[strspn(letters, "S")]);
}

/* NULL if it is damaged. */
static const struct cfi_common *common_at(const struct reader *reader, uint64_t offset)
{
    struct cfi_common *common = id_map_get(&reader->section->commons, offset);

    if (!common) {
        struct cursor rest = bytes_from(reader->whole, offset);
        uint64_t marker;
        struct cursor body = take_entry(reader, &rest, &marker);

        common = allocate(1, sizeof(*common));
        common->word_size = elf_file_word_size(reader->file);
        common->instructions.failed = marker != UINT64_MAX || !read_common(common, body);
        id_map_put(&reader->section->commons, offset, common);
    }
    return common->instructions.failed ? NULL : common;
}

static void add_entry(const struct reader *reader, const struct cfi_common *common,
                      struct cursor body)
{
    uint64_t here = reader->address + (body.next - reader->whole.next);
    uint64_t start = read_encoded(&body, common->encoding, common->word_size);
    uint64_t size = read_encoded(&body, common->encoding, common->word_size);

    if ((common->encoding & BASE_MASK) == DW_EH_PE_pcrel)
        start += here;
    cursor_take(&body, common->has_data ? cursor_varint(&body) : 0);
    if (!body.failed && start < start + size && elf_file_code_at(reader->file, start))
        vector_push(&reader->section->entries,
                    (struct cfi_entry){start, start + size, body, common});
}

static int compare_entries(const void *left, const void *right)
{
    const struct cfi_entry *one = left, *other = right;

    return COMPARE(one->start, other->start)
               ?: COMPARE(one->instructions.next, other->instructions.next);
}

static void keep_first_entries(struct cfi_section *section)
{
    size_t kept = 0;

    vector_sort(&section->entries, compare_entries);
    vector_each (entry, &section->entries) {
        if (!kept || section->entries.items[kept - 1].start != entry->start)
            section->entries.items[kept++] = *entry;
    }
    section->entries.count = kept;
}

struct cfi_section cfi_section_read(const struct elf_file *file, const char *name)
{
    const struct elf_section *stored = file ? elf_file_section(file, name) : NULL;
    size_t size;

    if (!stored)
        return (struct cfi_section){0};

    struct cfi_section section = {.bytes = elf_section_read(file, stored, &size)};
    struct reader reader = {file, &section, cursor_over(section.bytes, size),
                            stored->header.sh_addr, strcmp(name, ".eh_frame") == 0};

    /* A terminator does not end it: BOLT leaves one between its new entries and the old. */
    for (struct cursor rest = reader.whole; rest.left;) {
        uint64_t offset;
        struct cursor body = take_entry(&reader, &rest, &offset);
        const struct cfi_common *common =
            body.failed || offset >= size ? NULL : common_at(&reader, offset);

        if (common)
            add_entry(&reader, common, body);
    }
    keep_first_entries(&section);
    return section;
}

void cfi_section_deinit(struct cfi_section *section)
{
    id_map_each (struct cfi_common, common, &section->commons)
        free(common);
    id_map_deinit(&section->commons);
    vector_deinit(&section->entries);
    free(section->bytes);
}

void cfi_entries_read(const struct elf_file *file, range_list *entries)
{
    CLEANUP(cfi_section_deinit) struct cfi_section section = cfi_section_read(file, ".eh_frame");

    vector_each (entry, &section.entries)
        vector_push(entries, (struct range){entry->start, entry->end, 0});
}

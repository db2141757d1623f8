#include "objects/dwarf/source_lines.h"

#include <limits.h>

#include "objects/dwarf/dwarf_attribute.h"
#include "objects/dwarf/line_program.h"

struct path_entry {
    const char *name;
    uint64_t folder;
    char *path; /* made at first use */
};

typedef VECTOR(struct path_entry) path_entries;

struct source_lines {
    const struct elf_file *file;
    const struct dwarf_sections *sections;
    struct line_program program;
    path_entries folders, files; /* folder 0 is where the compiler ran */
};

/* Before DWARF 5 a list ends with an empty name, and entry 0 is implied. */
static void read_old_entries(struct cursor *table, const char *first, bool are_files,
                             path_entries *entries)
{
    vector_push(entries, (struct path_entry){.name = first});
    for (const char *name; (name = cursor_string(table))[0];) {
        uint64_t folder = are_files ? cursor_varint(table) : 0;

        vector_push(entries, (struct path_entry){.name = name, .folder = folder});
        if (are_files) {
            cursor_varint(table); /* time */
            cursor_varint(table); /* size */
        }
    }
}

/* A string, in `name`, or a number, in `folder`. */
static struct path_entry read_field(const struct source_lines *lines, struct cursor *table,
                                    uint64_t form)
{
    struct path_entry field = {.name = ""};

    if (form == DW_FORM_line_strp || form == DW_FORM_strp) {
        struct cursor text =
            bytes_from(lines->sections->bytes[form == DW_FORM_strp ? DWARF_STR : DWARF_LINE_STR],
                       cursor_integer(table, lines->program.offset_size == 8 ? 8 : 4));
        field.name = cursor_string(&text);
    } else if (form == DW_FORM_string) {
        field.name = cursor_string(table);
    } else if (form == DW_FORM_udata) {
        field.folder = cursor_varint(table);
    } else if (form == DW_FORM_data1 || form == DW_FORM_data2) {
        field.folder = cursor_integer(table, form == DW_FORM_data1 ? 1 : 2);
    } else {
        /* Only a checksum is left among the forms that compilers use. */
        cursor_take(table, form == DW_FORM_data16 ? 16 : SIZE_MAX);
    }
    return field;
}

static void read_entries(const struct source_lines *lines, struct cursor *table,
                         path_entries *entries)
{
    uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
    size_t field_count = cursor_integer(table, 1);

    for (size_t i = 0; i < field_count; i++) {
        contents[i] = cursor_varint(table);
        forms[i] = cursor_varint(table);
    }
    for (uint64_t left = cursor_varint(table); left && field_count; left--) {
        struct path_entry entry = {.name = ""};

        for (size_t i = 0; i < field_count; i++) {
            struct path_entry field = read_field(lines, table, forms[i]);

            if (contents[i] == DW_LNCT_path)
                entry.name = field.name;
            else if (contents[i] == DW_LNCT_directory_index)
                entry.folder = field.folder;
        }
        if (table->failed)
            return;
        vector_push(entries, entry);
    }
}

struct source_lines *source_lines_open(const struct elf_file *file, const struct dwarf_image *image,
                                       Dwarf_Die root)
{
    struct source_lines *lines = allocate(1, sizeof(*lines));
    struct cursor table =
        bytes_from(image->sections.bytes[DWARF_LINE], attribute_number(&root, DW_AT_stmt_list));

    *lines = (struct source_lines){.file = file, .sections = &image->sections};
    if (!dwarf_hasattr(&root, DW_AT_stmt_list) || !line_program_init(&lines->program, table))
        return lines;

    table = lines->program.file_table;
    if (lines->program.version >= 5) {
        read_entries(lines, &table, &lines->folders);
        read_entries(lines, &table, &lines->files);
    } else {
        read_old_entries(&table, attribute_string(&root, DW_AT_comp_dir) ?: "", false,
                         &lines->folders);
        read_old_entries(&table, "", true, &lines->files);
    }
    return lines;
}

void source_lines_close(struct source_lines *lines)
{
    if (!lines)
        return;
    vector_each (entry, &lines->files)
        free(entry->path);
    vector_deinit(&lines->files);
    vector_deinit(&lines->folders);
    line_program_deinit(&lines->program);
    free(lines);
}

static char *normal_path(char *path)
{
    char *normal = allocate(strlen(path) + 2, 1);
    char *end = stpcpy(normal, path[0] == '/' ? "/" : "");
    size_t removable = 0;

    for (const char *part; (part = strsep(&path, "/"));) {
        bool is_parent = strcmp(part, "..") == 0;

        if (is_parent && removable) {
            end[-1] = '\0';
            end = basename(normal);
            removable--;
        } else if (part[0] && strcmp(part, ".") != 0) {
            end = stpcpy(stpcpy(end, part), "/");
            removable += !is_parent;
        }
    }
    end[-(end > normal)] = '\0';
    return normal;
}

static char *join_path(const char *folder, const char *name)
{
    if (name[0] == '/' || !folder[0])
        return format_string("%.*s", 2 * PATH_MAX, name);
    return format_string("%.*s/%.*s", PATH_MAX, folder, 2 * PATH_MAX, name);
}

const char *source_lines_file(struct source_lines *lines, uint64_t number)
{
    struct path_entry *entry = number < lines->files.count ? &lines->files.items[number] : NULL;

    if (!entry || !entry->name[0] || entry->folder >= lines->folders.count)
        return "";
    if (!entry->path) {
        const struct path_entry *folders = lines->folders.items;
        AUTO_FREE char *relative =
            join_path(entry->folder ? folders[entry->folder].name : "", entry->name);
        AUTO_FREE char *full = join_path(folders[0].name, relative);

        entry->path = normal_path(full);
    }
    return entry->path;
}

struct source_place source_lines_at(struct source_lines *lines, uint64_t address)
{
    return source_lines_since(lines, 0, address);
}

struct source_place source_lines_since(struct source_lines *lines, uint64_t floor, uint64_t address)
{
    struct line_row row;

    if (!lines->files.count || !line_program_find(&lines->program, lines->file, address, &row) ||
        row.address < floor)
        return (struct source_place){"", 0};
    return (struct source_place){source_lines_file(lines, row.file), row.line};
}

#include "daemon/symbols/source_lines.h"

#include <limits.h>

#include "daemon/symbols/budget.h"
#include "daemon/symbols/dwarf_attribute.h"
#include "lib/base/memory.h"

enum {
    MEMORY_FOR_EACH_BYTE = 128 /* one byte can make a row, which libdw holds twice while sorting */
};

struct source_lines {
    Dwarf_Die root;
    Dwarf_Half version;
    Dwarf_Files *files;
    size_t file_count;
    char **paths;
};

static uint64_t table_size(const struct dwarf_image *image, Dwarf_Die *root)
{
    struct cursor table =
        bytes_from(image->sections.bytes[DWARF_LINE], attribute_number(root, DW_AT_stmt_list));
    uint64_t size = cursor_integer(&table, 4);

    if (size == UINT32_MAX)
        size = cursor_integer(&table, 8);
    return size <= table.left ? size : 0;
}

struct source_lines *source_lines_open(const struct dwarf_image *image, Dwarf_Die root)
{
    struct source_lines *lines = allocate(1, sizeof(*lines));
    uint64_t size = table_size(image, &root);

    lines->root = root;
    dwarf_cu_info(root.cu, &lines->version, NULL, NULL, NULL, NULL, NULL, NULL);
    if (size && budget_allows(size * MEMORY_FOR_EACH_BYTE))
        dwarf_getsrcfiles(&root, &lines->files, &lines->file_count);
    lines->paths = allocate(lines->file_count + 1, sizeof(*lines->paths));
    return lines;
}

void source_lines_close(struct source_lines *lines)
{
    if (!lines)
        return;
    for (size_t i = 0; i < lines->file_count; i++)
        free(lines->paths[i]);
    free(lines->paths);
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

static char *full_path(struct source_lines *lines, const char *name)
{
    const char *folder = attribute_string(&lines->root, DW_AT_comp_dir) ?: "";
    size_t length = strnlen(folder, PATH_MAX);
    /* libdw has put the folder in front already, for files that lie directly in it. */
    bool is_full =
        name[0] == '/' || !length || (strncmp(name, folder, length) == 0 && name[length] == '/');
    AUTO_FREE char *path = is_full ? format_string("%.*s", PATH_MAX, name)
                                   : format_string("%.*s/%.*s", PATH_MAX, folder, PATH_MAX, name);

    return normal_path(path);
}

const char *source_lines_file(struct source_lines *lines, uint64_t number)
{
    if (number >= lines->file_count || (number == 0 && lines->version < 5))
        return "";
    if (!lines->paths[number])
        lines->paths[number] = full_path(lines, dwarf_filesrc(lines->files, number, NULL, NULL));
    return lines->paths[number];
}

struct source_place source_lines_at(struct source_lines *lines, uint64_t address)
{
    Dwarf_Line *row = lines->files ? dwarf_getsrc_die(&lines->root, address) : NULL;
    Dwarf_Files *files;
    size_t number;
    int line;

    if (!row || dwarf_line_file(row, &files, &number) != 0 || dwarf_lineno(row, &line) != 0)
        return (struct source_place){"", 0};
    return (struct source_place){source_lines_file(lines, number), line};
}

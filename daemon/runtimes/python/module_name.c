#include "daemon/runtimes/python/module_name.h"

#include <fnmatch.h>

#include "lib/base/path_lookup.h"
#include "lib/base/text.h"

#define FROZEN "<frozen "

enum {
    FIRST_ITEMS = 12, /* the import system sets a module's own attributes first */
    MAX_PACKAGE_DEPTH = 16,
};

static char *name_from_globals(struct python_heap heap, uint64_t globals, const char *file)
{
    python_items items = {0};
    uint64_t name = 0;
    bool is_of_file = false;

    python_read_items(heap, globals, FIRST_ITEMS, &items);
    vector_each (item, &items) {
        AUTO_FREE char *key = python_read_string(heap, item->key);

        if (key && strcmp(key, "__name__") == 0)
            name = item->value;
        if (key && strcmp(key, "__file__") == 0) {
            is_of_file = python_string_equals(heap, item->value, file);
            break;
        }
    }
    vector_deinit(&items);
    return name && is_of_file ? python_read_string(heap, name) : NULL;
}

static bool is_library_folder(const char *folder)
{
    return fnmatch("*-packages", basename(folder), 0) == 0 ||
           fnmatch("python3.[0-9]*", basename(folder), 0) == 0;
}

static bool is_package(const char *folder, int root_fd)
{
    AUTO_FREE char *path = format_string("%s/__init__.py", folder);
    AUTO_CLOSE int fd = root_fd >= 0 && *folder == '/' ? path_lookup_in_root(root_fd, path) : -1;

    return fd >= 0;
}

/* Where in the path the outermost package's name starts. */
static size_t find_top_package(const char *file, int root_fd)
{
    AUTO_FREE char *folder = copy_string(file);
    const char *own = basename(file);
    bool is_inside = true,
         is_its_package = text_starts_with(own, "__init__.") || text_starts_with(own, "__main__.");
    size_t start = own - file;
    char *slash;

    for (int depth = 0; depth < MAX_PACKAGE_DEPTH && (slash = strrchr(folder, '/')); depth++) {
        *slash = '\0';
        if (is_library_folder(folder))
            return slash + 1 - folder;
        is_inside = is_inside && *basename(folder) &&
                    ((!depth && is_its_package) || is_package(folder, root_fd));
        if (is_inside)
            start = basename(folder) - folder;
    }
    return start;
}

static void remove_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text), removed = strlen(suffix);

    if (length > removed && strcmp(text + length - removed, suffix) == 0)
        text[length - removed] = '\0';
}

static char *name_from_path(const char *file, int root_fd)
{
    char *name = copy_string(file + find_top_package(file, root_fd));

    remove_suffix(name, ".py");
    remove_suffix(name, "/__init__");
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return name;
}

char *python_module_name(struct python_heap heap, uint64_t globals, const char *file, int root_fd)
{
    if (text_starts_with(file, FROZEN)) {
        file += strlen(FROZEN);
        return format_string("%.*s", (int)strcspn(file, ">"), file);
    }
    if (*file == '<')
        return copy_string(file);

    /* Every script is __main__, and has a second name in the workers that it spawns. */
    char *name = name_from_globals(heap, globals, file);
    if (name && *name && strcmp(name, "__main__") != 0 && strcmp(name, "__mp_main__") != 0)
        return name;
    free(name);
    return name_from_path(file, root_fd);
}

#include "analyzer/model/fold/source_roots.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "lib/base/text.h"

/* In the form that a trace's paths have once they are read. */
static char *spelling_of(const char *path)
{
    char *spelling = text_printable(path);
    size_t length = strlen(spelling);

    /* All that is in a folder is the folder. */
    while (length && (spelling[length - 1] == '/' ||
                      (length > 1 && strcmp(spelling + length - 2, "/*") == 0)))
        spelling[--length] = '\0';
    return spelling;
}

static struct source_root resolve(const char *given)
{
    const char *path = given + (*given == '!');

    while (text_starts_with(path, "./"))
        path += strlen("./");
    path = *path ? path : ".";

    /* $PWD, which this takes, is also what compilers record. */
    AUTO_FREE char *here = get_current_dir_name(), *real = realpath(path, NULL);
    AUTO_FREE char *full = *path == '/' || !here    ? copy_string(path)
                           : strcmp(path, ".") == 0 ? copy_string(here)
                                                    : format_string("%s/%s", here, path);
    return (struct source_root){
        given, *given == '!', {spelling_of(path), spelling_of(full), spelling_of(real ?: full)}};
}

source_roots source_roots_resolve(const string_list *given)
{
    source_roots roots = {0};

    vector_each (root, given)
        vector_push(&roots, resolve(*root));
    return roots;
}

void source_roots_deinit(source_roots *roots)
{
    vector_each (root, roots) {
        for (size_t i = 0; i < COUNT_OF(root->spellings); i++)
            free(root->spellings[i]);
    }
    vector_deinit(roots);
}

static const char *path_below(const char *root, const char *path)
{
    size_t length = strlen(root);

    if (text_starts_with(path, root) && (path[length] == '/' || !path[length]))
        return path + length;
    if (!strpbrk(root, "*?[") || fnmatch(root, path, FNM_LEADING_DIR) != 0)
        return NULL;
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        AUTO_FREE char *folder = format_string("%.*s", (int)(end - path), path);

        if (fnmatch(root, folder, 0) == 0)
            return end;
    }
    return "";
}

const char *path_below_root(const struct source_root *root, const char *path)
{
    const char *below = NULL;

    for (size_t i = 0; i < COUNT_OF(root->spellings) && !below && *path; i++)
        below = path_below(root->spellings[i], path);
    return below;
}

char *find_copy_in_root(const struct source_root *root, const char *path)
{
    struct stat status;

    if (root->excludes || !*path || (*path == '/' && stat(path, &status) == 0))
        return NULL;
    for (const char *end = path; end; end = strchr(end + 1, '/')) {
        char *copy = format_string("%s/%s", root->spellings[1], end + (*end == '/'));

        if (stat(copy, &status) == 0 && S_ISREG(status.st_mode))
            return copy;
        free(copy);
    }
    return NULL;
}

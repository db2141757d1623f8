#include "tokenizer/dictionary/cache.h"

#include <pwd.h>

#include "lib/base/memory.h"

static char *path_in_home(const char *home, const char *name, const char *extension)
{
    return format_string("%s/.cache/kiri/%s.%s", home, name, extension);
}

char *cache_path(const char *name, const char *extension)
{
    const char *folder = secure_getenv("KIRI_CACHE");
    if (folder && *folder)
        return format_string("%s/%s.%s", folder, name, extension);

    const char *home = secure_getenv("HOME");
    char *path = path_in_home(home ? home : "", name, extension);
    const char *invoker = secure_getenv("SUDO_USER");
    if (!invoker || access(path, R_OK) == 0)
        return path;

    struct passwd storage, *user = NULL;
    char strings[4096];
    getpwnam_r(invoker, &storage, strings, sizeof(strings), &user);
    if (!user)
        return path;
    free(path);
    return path_in_home(user->pw_dir, name, extension);
}

#include "lib/base/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/memory.h"

static bool matches(const char *glob, const char *text)
{
    return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

static bool matches_within(const char *glob, const char *scope, const char *name)
{
    if (!*scope)
        return false;

    AUTO_FREE char *qualified = format_string("%s:%s", scope, name);
    return matches(glob, qualified);
}

bool pattern_matches_function(const char *glob, const char *name, const char *module,
                              const char *object_path)
{
    if (matches(glob, name))
        return true;
    /* Without a colon `lat*` means functions, not everything in lattice.c. */
    return strchr(glob, ':') && (matches_within(glob, module, name) ||
                                 matches_within(glob, basename(object_path), name));
}

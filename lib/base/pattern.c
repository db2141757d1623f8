#include "lib/base/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/text.h"

#define ELIXIR_PREFIX "Elixir."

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

static bool matches_anywhere(const char *glob, const char *name, const char *module,
                             const char *object_path)
{
    if (matches(glob, name))
        return true;
    /* Without a colon `lat*` means functions, not everything in lattice.c. */
    return strchr(glob, ':') && (matches_within(glob, module, name) ||
                                 matches_within(glob, basename(object_path), name));
}

/* Where the parameters of `mix(long, long) const` open; 0 for a name that ends in none. */
static size_t parameters_start(const char *name)
{
    const char *end = strrchr(name, ')');
    int depth = 0;

    if (!end || (end[1] && end[1] != ' '))
        return 0;
    for (; end > name; end--) {
        depth += (*end == ')') - (*end == '(');
        if (!depth)
            break;
    }
    return end - name;
}

const char *elixir_module(const char *module)
{
    return text_starts_with(module, ELIXIR_PREFIX) ? module + strlen(ELIXIR_PREFIX) : NULL;
}

/* With the arity or without. A BEAM function is known by having one. */
static bool matches_as_elixir(const char *glob, const char *name, const char *module)
{
    const char *slash = strrchr(name, '/');

    if (!slash || !strchr(glob, '.') || (!elixir_module(module) && *glob != ':'))
        return false;

    AUTO_FREE char *spelling = format_string("%s%s.%s", elixir_module(module) ? "" : ":",
                                             elixir_module(module) ?: module, name);
    glob = elixir_module(glob) ?: glob;
    if (matches(glob, spelling))
        return true;
    spelling[strlen(spelling) - strlen(slash)] = '\0';
    return matches(glob, spelling);
}

bool pattern_matches_function(const char *glob, const char *name, const char *module,
                              const char *object_path)
{
    if (matches_anywhere(glob, name, module, object_path) || matches_as_elixir(glob, name, module))
        return true;

    size_t length = parameters_start(name);
    AUTO_FREE char *bare = length ? format_string("%.*s", (int)length, name) : NULL;
    return bare && matches_anywhere(glob, bare, module, object_path);
}

bool pattern_matches_any(const char *glob, const char *names, const char *module,
                         const char *object_path)
{
    AUTO_FREE char *copy = names && *names ? copy_string(names) : NULL;

    for (char *rest = copy, *name; (name = strsep(&rest, "\n"));) {
        if (pattern_matches_function(glob, name, module, object_path))
            return true;
    }
    return false;
}

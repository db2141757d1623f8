/* Turns a linker's name for some code into the programmer's name for the function. */
#pragma once

#include <stdbool.h>

/* What a body is to the function that it is named after. */
enum body_kind {
    BODY_WHOLE, /* the function, or a specialised copy: each entry is a call */
    BODY_PART, /* `.part`: its tail, entered from the function or from inlined copies of its head */
    BODY_COLD, /* `.cold`: unlikely blocks, which the function jumps into */
};

enum body_kind body_kind_of(const char *linker_name);

static inline bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Demangled, without hashes or the suffixes of a compiler's copies. The caller frees it. */
char *demangle(const char *linker_name);

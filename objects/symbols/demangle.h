/* Turns a linker's name for some code into the programmer's name for the function. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What a body is to the function that it is named after. */
enum body_kind {
    BODY_WHOLE, /* the function, or a specialised copy: each entry is a call */
    BODY_PART, /* `.part`: its tail, entered from the function or from inlined copies of its head */
    BODY_COLD, /* `.cold`: unlikely blocks, which the function jumps into */
};

/* "parse.lto_priv.1.isra.0.cold" is a stem, a tag, and the suffixes of a copy. */
struct linker_name {
    size_t stem_length;
    size_t tag_length;  /* what an optimiser added to tell static functions of one name apart */
    bool tag_is_unique; /* in the whole object, and not just in its unit */
    enum body_kind kind;
};

struct linker_name linker_name_parse(const char *linker_name);

/* Whether a C++ name is that of something static, or in an anonymous namespace. */
bool has_internal_linkage(const char *mangled);

/* The 16 digits that end a name in Rust's older mangling, or NULL. */
const char *rust_hash_of(const char *linker_name);

static inline bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Demangled, without hashes or the suffixes of a compiler's copies. The caller frees it. */
char *demangle(const char *linker_name);

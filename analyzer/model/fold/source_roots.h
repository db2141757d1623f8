/* --source-root: the folders and globs that say what is mine, and where sources are read from. */
#pragma once

#include "analyzer/model/selection.h"

struct source_root {
    const char *given;
    bool excludes;      /* it starts with ! */
    char *spellings[3]; /* as given, from the working folder, and without symbolic links */
};

typedef VECTOR(struct source_root) source_roots;

source_roots source_roots_resolve(const string_list *given);
void source_roots_deinit(source_roots *roots);

/* The part of `path` below the root: "" if the root is that very file, NULL if it is outside. */
const char *path_below_root(const struct source_root *root, const char *path);

/*
 * A file in the root that ends as `path` does, where `path` itself is relative or not on this
 * machine; or NULL. The caller frees it.
 */
char *find_copy_in_root(const struct source_root *root, const char *path);

/* Turns GHC's symbols back into the names in Haskell and Agda source. */
#pragma once

#include <stdbool.h>

/* Both strings are the caller's to free. */
struct source_name {
    char *module, *name;
};

/* False unless `symbol` is "[package_]Module_name_info", in GHC's z-encoding. */
bool source_name_of(const char *symbol, struct source_name *name);

void source_name_deinit(struct source_name *name);

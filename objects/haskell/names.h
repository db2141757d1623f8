/* Turns GHC's symbols back into the names in Haskell and Agda source. */
#pragma once

#include <stdbool.h>

struct source_name {
    char *package, *module, *name;
    bool is_agda;

    /* One function may have several symbols. */
    bool is_piece;  /* was lifted out of it */
    bool is_copy;   /* specialised for some of its calls */
    unsigned depth; /* a wrapper hands every call to the worker with a greater one */
};

/* False unless `symbol` is "[package_]Module_name_info", in GHC's z-encoding. */
bool source_name_of(const char *symbol, struct source_name *name);

/* Makes it another function of its module, from a name that is not z-encoded. */
void source_name_rename(struct source_name *name, const char *generated);

void source_name_deinit(struct source_name *name);

/* The function table that Go's runtime needs for itself, and so survives stripping. */
#pragma once

#include "objects/elf/elf_file.h"
#include "objects/symbols/symbol.h"

/* Appends the functions of Go 1.18 or later. Returns what holds their names, to free; or NULL. */
char *go_functions_collect(const struct elf_file *file, symbol_list *symbols);

bool go_built(const struct elf_file *file);

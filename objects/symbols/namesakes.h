/*
 * Namesakes are different functions of one name, such as the static functions of two source files.
 * This tells them apart by their symbols alone, and keeps a compiler's copies with their function.
 */
#pragma once

#include "objects/tables/symbol.h"

typedef VECTOR(char *) variant_list;

/* Sets `variant` in those symbols of code that need one. `variants` comes to own the strings. */
void namesakes_tell_apart(symbol_list *code, variant_list *variants);

/* As `trace_function.variant`: "util.c", "#2", or "#" and Rust's hash. For the caller to free. */
char *symbol_variant(const struct symbol *symbol);

/* Whether other source files may have another function of this very name. */
bool symbol_is_static(const struct symbol *symbol);

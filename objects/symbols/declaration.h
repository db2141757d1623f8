/* What DWARF says of a function itself, as opposed to any one copy of its code. */
#pragma once

#include "objects/dwarf/dwarf_units.h"

/* Demangled, or else qualified by the scopes around it. For the caller to free; NULL if it has
 * none. */
char *declaration_name(struct dwarf_units *units, Dwarf_Die function);

/* As `trace_function.variant`: what tells instances of one generic function apart, or "". */
char *declaration_variant(struct dwarf_units *units, Dwarf_Die function);

struct source_place declaration_place(struct dwarf_units *units, Dwarf_Die function);

/* Whether `call` only shows gcc putting a function that it had split together again. */
bool declaration_rejoins(Dwarf_Die caller, Dwarf_Die call);

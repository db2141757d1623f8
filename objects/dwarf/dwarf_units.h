/* All of an object's DWARF, by unit. A unit's scopes and lines are read when it is first asked for
 * them. */
#pragma once

#include "objects/dwarf/scopes.h"
#include "objects/dwarf/source_lines.h"

struct dwarf_units;
struct dwarf_unit;

/* `file` holds the DWARF of `object`. Borrows both. NULL if there is none that can be read. */
struct dwarf_units *dwarf_units_open(const struct object_file *object, const struct elf_file *file,
                                     bool with_locations);
void dwarf_units_close(struct dwarf_units *units);

/* Gives back the memory of bytes that were not read of late. */
void dwarf_units_rest(const struct dwarf_units *units);

const struct elf_file *dwarf_units_file(const struct dwarf_units *units);

/* NULL for an address that no unit covers, and for an index past the object's own last unit. */
struct dwarf_unit *dwarf_units_at(struct dwarf_units *units, uint64_t address);
struct dwarf_unit *dwarf_units_nth(struct dwarf_units *units, size_t index);

/* Among the units that have a range that starts at `address`; NULL past the last. */
struct dwarf_unit *dwarf_units_starting_at(struct dwarf_units *units, uint64_t address,
                                           size_t index);

/* The unit that a DIE or an attribute belongs to. */
struct dwarf_unit *dwarf_units_of(struct dwarf_units *units, Dwarf_CU *handle);

struct scopes *dwarf_unit_scopes(struct dwarf_unit *unit);
struct source_lines *dwarf_unit_lines(struct dwarf_unit *unit);

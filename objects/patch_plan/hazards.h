/* Reasons to leave code alone that do not depend on its instructions. NULL means none. */
#pragma once

#include "objects/cfi/unwind_table.h"
#include "objects/patch_plan/bodies.h"

/* In an executable, it rules out the whole process. The text follows the file's name. */
const char *hazard_of_runtime(struct symbol_table *table);

const char *hazard_of_object(struct symbol_table *table);
const char *hazard_of_body(struct unwind_table *rules, const struct body *body);

bool looks_like_program(const struct elf_file *file);

bool may_lock_all_memory(struct symbol_table *table);
bool may_trap_on_floats(struct symbol_table *table);

/* Reads an object's bytes from its file, as they are loaded. */
#pragma once

#include "arch/sites.h"
#include "objects/patch_plan/bodies.h"

/* `text` has only its `data`. False if the file is too large or damaged; deinitialise it even then.
 */
bool program_text_load(struct program_text *text, const struct elf_file *file,
                       const body_list *bodies);
void program_text_deinit(struct program_text *text);

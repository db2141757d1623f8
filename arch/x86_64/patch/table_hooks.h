/* Writes the parts of a stub that look a call up in its tables. */
#pragma once

#include "arch/x86_64/patch/emitter.h"

/* With rax, rcx and the flags free. */
void emit_table_entry(struct emitter *emitter, const struct stub_request *request,
                      const struct table_places *places);

/* After the displaced instruction: the way to the return, the lookup, and the return. */
void emit_table_exit(struct emitter *emitter, const struct stub_request *request,
                     const struct table_places *places);

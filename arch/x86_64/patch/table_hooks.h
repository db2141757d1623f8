/* Writes the parts of a stub that look a call up in its tables. */
#pragma once

#include "arch/x86_64/patch/emitter.h"

/* Addresses of what the stubs of one arena share. */
struct table_places {
    uint64_t body;
    uint64_t recipes[MAX_TABLES][2]; /* of keys and of results */
};

struct table_places emit_table_body(struct emitter *emitter, const table_hook_list *tables);

/* With rax, rcx and the flags free. */
void emit_table_entry(struct emitter *emitter, const struct stub_request *request,
                      const struct table_places *places);

/* After the displaced instruction: the way to the return, the lookup, and the return. */
void emit_table_exit(struct emitter *emitter, const struct stub_request *request,
                     const struct table_places *places);

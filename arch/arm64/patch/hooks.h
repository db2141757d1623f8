/* Writes the parts of a stub that call a body in C: for arch/hooks.h, and for tables. */
#pragma once

#include "arch/arm64/patch/assembler.h"

/* Where the slow path leaves the quick one, and where it comes back. */
struct slow_path {
    size_t branch;
    uint64_t rejoin;
};

/* All but the slow path stand within the stub's frame. That follows the stub. */
struct slow_path emit_quick_hook(struct emitter *emitter, const struct stub_request *request);
void emit_slow_hook(struct emitter *emitter, const struct stub_request *request,
                    struct slow_path slow);

/* Puts the return address in x16; if the call is a hook's, that of the call it stands for. */
void emit_true_caller(struct emitter *emitter, const struct stub_request *request);

void emit_lookups(struct emitter *emitter, const struct stub_request *request,
                  const struct table_places *places, bool is_exit);

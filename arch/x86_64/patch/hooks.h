/* Writes the parts of a stub that arch/hooks.h describes. */
#pragma once

#include "arch/x86_64/patch/emitter.h"

/* With rax, rcx and the flags free. The slow path follows the stub, so it needs the result. */
struct side_path emit_quick_hook(struct emitter *emitter, const struct stub_request *request);
void emit_slow_hook(struct emitter *emitter, const struct stub_request *request,
                    struct side_path side);

/* Replaces the return address in rax, if the call is a hook's, by that of the call it stands for.
 */
void emit_true_caller(struct emitter *emitter, const struct site *site);

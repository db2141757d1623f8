/* Writes the part of a stub that counts, within its frame. */
#pragma once

#include "arch/arm64/patch/assembler.h"

/* For --callers, x16 must hold the return address. */
void emit_count(struct emitter *emitter, uint32_t number);

void emit_gate(struct emitter *emitter, unsigned gate);

/* Writes stubs. Each architecture adds its instructions. */
#pragma once

#include "arch/stubs.h"

enum {
    STUB_ALIGNMENT = 16
};

/* Labels of the architecture's routine.S. */
extern const uint8_t routine_start[], routine_spin[], routine_passed[], routine_parameters[];

/* At the last of those. */
struct routine_parameters {
    uint64_t private_page, counters, table;
    uint64_t lane_shift, lane_mask, lane_size;
    uint64_t edge_hash, edge_shift, edge_mask;
    uint64_t gate_spins;
};

uint64_t routine_offset(const uint8_t *label);

struct emitter {
    struct stubs *stubs;
    const struct counter_layout *layout;
    struct stub_places places;
    uint64_t origin;                      /* the offset in the arena of the first byte emitted */
    uint64_t original, depth, link_depth; /* of the current moment */
    bool is_lookup;
};

uint64_t here(const struct emitter *emitter);
void emit(struct emitter *emitter, const void *bytes, size_t size);
void emit_number(struct emitter *emitter, uint64_t number, size_t size);

/* Records that the instruction just emitted has changed the depth. */
void mark(struct emitter *emitter, int pushed);
void mark_lookup(struct emitter *emitter, bool is_lookup);

/* It comes first in an arena, and any body of hooks next. */
void emit_routine(struct emitter *emitter, uint32_t gate_spins);
uint64_t hook_body_offset(void);
uint64_t hook_memory_of(const struct emitter *emitter);

/* Addresses of what the tables' stubs of one arena share. */
struct table_places {
    uint64_t body;
    uint64_t recipes[MAX_TABLES][2]; /* of keys and of results */
};

/* The architecture's. */
void emit_stub(struct emitter *emitter, const struct stub_request *request, uint32_t number,
               const struct table_places *places);

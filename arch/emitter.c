#include "arch/emitter.h"

#include <stddef.h>

#include "lib/base/embed.h"

EMBED_GENERATED(hook_body, "hook_body.bin");
EMBED_GENERATED(table_body, "table_body.bin");

uint64_t routine_offset(const uint8_t *label)
{
    return (uintptr_t)label - (uintptr_t)routine_start;
}

static uint64_t routine_size(void)
{
    return routine_offset(routine_parameters) + sizeof(struct routine_parameters);
}

bool stubs_waits_at(uint64_t offset)
{
    return offset >= routine_offset(routine_spin) && offset < routine_offset(routine_passed);
}

uint64_t here(const struct emitter *emitter)
{
    return emitter->places.code + emitter->origin + emitter->stubs->code.count;
}

void emit(struct emitter *emitter, const void *bytes, size_t size)
{
    vector_append(&emitter->stubs->code, bytes, size);
}

void emit_number(struct emitter *emitter, uint64_t number, size_t size)
{
    emit(emitter, &number, size);
}

void mark(struct emitter *emitter, int pushed)
{
    struct stubs *stubs = emitter->stubs;

    emitter->depth += pushed;
    if (stubs->moments.count &&
        stubs->moments.items[stubs->moments.count - 1].offset == stubs->code.count)
        stubs->moments.count--;
    vector_push(&stubs->moments,
                (struct moment){stubs->code.count, emitter->original, emitter->depth,
                                emitter->link_depth, emitter->is_lookup});
}

void mark_lookup(struct emitter *emitter, bool is_lookup)
{
    emitter->is_lookup = is_lookup;
    mark(emitter, 0);
}

static uint64_t emit_aligned(struct emitter *emitter, const void *bytes, size_t size)
{
    vector_resize(&emitter->stubs->code, round_up(emitter->stubs->code.count, STUB_ALIGNMENT));

    uint64_t address = here(emitter);
    emit(emitter, bytes, size);
    return address;
}

static uint64_t emit_recipe(struct emitter *emitter, const struct recipe *recipe)
{
    return emit_aligned(emitter, recipe,
                        offsetof(struct recipe, pieces[0]) +
                            recipe->piece_count * sizeof(struct piece));
}

static struct table_places emit_table_body(struct emitter *emitter, const table_hook_list *tables)
{
    struct table_places places = {0};

    mark_lookup(emitter, true);
    places.body = emit_aligned(emitter, table_body, table_body_end - table_body);
    for (size_t i = 0; i < tables->count; i++) {
        places.recipes[i][false] = emit_recipe(emitter, tables->items[i].key);
        places.recipes[i][true] = emit_recipe(emitter, tables->items[i].result);
    }
    emitter->is_lookup = false;
    return places;
}

void emit_routine(struct emitter *emitter, uint32_t gate_spins)
{
    const struct counter_layout *layout = emitter->layout;
    struct routine_parameters parameters = {
        .private_page = emitter->places.private_page,
        .counters = emitter->places.counters,
        .table = emitter->places.counters + layout->table_offset,
        .lane_shift = 32 - layout->lane_bits,
        .lane_mask = (1U << layout->lane_bits) - 1,
        .lane_size = layout->lane_size,
        .edge_hash = 0x9e3779b97f4a7c15,
        .edge_shift = 64 - layout->edge_bits,
        .edge_mask = (1U << layout->edge_bits) - 1,
        .gate_spins = gate_spins,
    };

    emit(emitter, routine_start, routine_offset(routine_parameters));
    emit(emitter, &parameters, sizeof(parameters));
}

uint64_t hook_body_offset(void)
{
    return round_up(routine_size(), STUB_ALIGNMENT);
}

bool hooks_body_holds(uint64_t offset)
{
    return offset - hook_body_offset() < (uint64_t)(hook_body_end - hook_body);
}

uint64_t hook_memory_of(const struct emitter *emitter)
{
    return emitter->places.private_page + page_size();
}

void stubs_write(struct stubs *stubs, const struct stub_request *requests,
                 const struct counter_layout *layout, struct stub_places places,
                 uint32_t gate_spins)
{
    struct emitter emitter = {stubs, layout, .places = places};
    struct table_places tables = {0};

    *stubs = (struct stubs){0};
    emit_routine(&emitter, gate_spins);
    for (uint32_t i = 0; i < layout->stub_count && stubs->code.count == routine_size(); i++) {
        if (requests[i].hook)
            emit_aligned(&emitter, hook_body, hook_body_end - hook_body);
    }
    for (uint32_t i = 0; i < layout->stub_count && !tables.body; i++) {
        if (requests[i].tables)
            tables = emit_table_body(&emitter, requests[i].tables);
    }
    for (uint32_t i = 0; i < layout->stub_count; i++) {
        vector_resize(&stubs->code, round_up(stubs->code.count, STUB_ALIGNMENT));
        vector_push(&stubs->entries, stubs->code.count);
        emit_stub(&emitter, &requests[i], i, &tables);
    }
}

void stubs_deinit(struct stubs *stubs)
{
    vector_deinit(&stubs->code);
    vector_deinit(&stubs->entries);
    vector_deinit(&stubs->moments);
}

void beam_routine_write(struct stubs *stubs, const struct counter_layout *layout,
                        struct stub_places places, uint32_t gate_spins)
{
    *stubs = (struct stubs){0};
    emit_routine(&(struct emitter){stubs, layout, .places = places}, gate_spins);
}

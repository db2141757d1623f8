#include "daemon/calls/layout.h"

#include "daemon/calls/site.h"

enum {
    CACHE_LINE_PAIR = 128,
    MIN_SLOT_BITS = 2,
    MAX_SLOT_BITS = 10,
    MIN_EDGE_BITS = 14,
    MAX_EDGE_BITS = 18,
    EDGES_PER_STUB = 4,
};

struct layout layout_plan(uint32_t stub_count, bool callers, uint64_t budget)
{
    struct layout layout = {.stub_count = stub_count};

    layout.edges_offset = round_up(stub_count * sizeof(uint64_t), CACHE_LINE_PAIR);
    layout.block_size = layout.edges_offset;
    if (callers) {
        layout.edge_bits = MIN_EDGE_BITS;
        while (layout.edge_bits < MAX_EDGE_BITS &&
               1U << layout.edge_bits < stub_count * EDGES_PER_STUB)
            layout.edge_bits++;
        layout.block_size += sizeof(struct edge) << layout.edge_bits;
    }
    if (budget) {
        layout.slot_bits = MAX_SLOT_BITS;
        while (layout.slot_bits > MIN_SLOT_BITS && layout.block_size << layout.slot_bits > budget)
            layout.slot_bits--;
    }

    uint64_t slots = layout_slot_count(&layout);
    layout.shortcuts_offset = slots * sizeof(struct slot);
    layout.scratch_offset = layout.shortcuts_offset + stub_count * sizeof(struct slot);
    layout.private_size = round_up(
        layout.scratch_offset + layout.shortcuts_offset + layout.block_size, CODE_PAGE_SIZE);
    layout.shared_size = round_up(GATES_SIZE + slots * layout.block_size, CODE_PAGE_SIZE);
    return layout;
}

void layout_fill_slots(const struct layout *layout, uint64_t private_address,
                       uint64_t shared_address, struct slot *slots)
{
    for (uint64_t i = 0; i < layout_slot_count(layout); i++) {
        uint64_t block = shared_address + GATES_SIZE + i * layout->block_size;
        uint64_t scratch = private_address + i * sizeof(struct slot) + layout->scratch_offset;

        slots[i] = (struct slot){.distance = block - scratch};
    }

    /* A thread pointer of 0 must not pass for the owner of a free shortcut. */
    for (uint32_t i = 0; i < layout->stub_count; i++)
        slots[layout_slot_count(layout) + i] = (struct slot){.owner = UINT64_MAX};
}

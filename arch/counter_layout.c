#include "arch/counter_layout.h"

#include "arch/table_memory.h"
#include "lib/base/memory.h"

enum {
    CACHE_LINE_PAIR = 128,
    MAX_LANE_BITS = 7,
    MIN_EDGE_BITS = 8,
    USUAL_EDGE_BITS = 16,
    MAX_EDGE_BITS = 18,
    EDGES_PER_STUB = 32,
};

struct counter_layout counter_layout_plan(uint32_t stub_count, bool callers, uint64_t budget)
{
    struct counter_layout layout = {.stub_count = stub_count};
    uint64_t table_size;

    layout.table_offset = GATES_SIZE + round_up(stub_count * sizeof(uint64_t), CACHE_LINE_PAIR);
    if (callers) {
        layout.edge_bits = USUAL_EDGE_BITS;
        while (layout.edge_bits < MAX_EDGE_BITS &&
               1U << layout.edge_bits < stub_count * EDGES_PER_STUB)
            layout.edge_bits++;
        while (layout.edge_bits > MIN_EDGE_BITS && sizeof(struct edge) << layout.edge_bits > budget)
            layout.edge_bits--;
        table_size = sizeof(struct edge) << layout.edge_bits;
    } else {
        layout.lane_size = round_up(stub_count * sizeof(struct cell), CACHE_LINE_PAIR);
        layout.lane_bits = MAX_LANE_BITS;
        while (layout.lane_bits > 1 && layout.lane_size << layout.lane_bits > budget)
            layout.lane_bits--;
        table_size = layout.lane_size << layout.lane_bits;
    }
    layout.size = layout.memos_offset = round_up(layout.table_offset + table_size, page_size());
    return layout;
}

void counter_layout_add_memos(struct counter_layout *layout, unsigned count, uint64_t budget)
{
    layout->memo_levels = MAX_TABLE_LEVELS;
    while (layout->memo_levels > 1 && count * table_memory_size(layout->memo_levels) > budget)
        layout->memo_levels--;
    layout->memo_size = round_up(table_memory_size(layout->memo_levels), page_size());
    layout->size += count * layout->memo_size;
}

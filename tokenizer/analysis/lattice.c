#include "tokenizer/analysis/lattice.h"

void lattice_init(struct lattice *lattice, const struct grammar *grammar)
{
    *lattice = (struct lattice){.grammar = grammar};
}

void lattice_deinit(struct lattice *lattice)
{
    vector_each (nodes, &lattice->ending_at)
        vector_deinit(nodes);
    vector_deinit(&lattice->ending_at);
}

void lattice_reset(struct lattice *lattice, size_t length)
{
    if (lattice->ending_at.count <= length)
        vector_resize(&lattice->ending_at, length + 1);
    for (size_t boundary = 0; boundary <= length; boundary++)
        lattice->ending_at.items[boundary].count = 0;
    vector_push(&lattice->ending_at.items[0],
                (struct lattice_node){.right_id = BOUNDARY_CONNECTION_ID});
}

struct connection cheapest_connection(const struct lattice *lattice, uint32_t boundary,
                                      uint16_t left_id)
{
    const lattice_nodes *nodes = &lattice->ending_at.items[boundary];
    const int16_t *costs = grammar_costs_before(lattice->grammar, left_id);
    struct connection best = {.total = INT64_MAX};

    for (size_t i = 0; i < nodes->count; i++) {
        int64_t total = nodes->items[i].total + costs[nodes->items[i].right_id];

        if (total < best.total)
            best = (struct connection){total, i};
    }
    return best;
}

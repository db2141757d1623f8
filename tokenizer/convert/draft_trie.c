/*
 * Packs the tree of keys into a double array. Frequent characters get small labels, which keeps
 * siblings close together. Big families are placed first, and only children fill the last holes.
 */
#include "tokenizer/convert/draft.h"
#include "tokenizer/convert/ranking.h"

struct packing {
    const key_tree *keys;
    const uint32_t *labels;
    VECTOR(uint64_t) taken; /* a bit a slot */
    size_t first_to_try;    /* an index into `taken` */
    uint32_t *slots;        /* by node of the tree */
    size_t slot_count;
};

static void label_characters(number_list *labels, const key_tree *keys)
{
    ranking characters = {0};

    for (size_t i = 1; i < keys->count; i++) {
        uint32_t code_point = keys->items[i].code_point;

        if (labels->count <= code_point)
            vector_resize(labels, code_point + 1);
        labels->items[code_point]++;
    }
    for (uint32_t code_point = 0; code_point < labels->count; code_point++) {
        if (labels->items[code_point])
            vector_push(&characters, (struct ranked){code_point, labels->items[code_point]});
    }
    vector_sort(&characters, heaviest_first);
    for (size_t rank = 0; rank < characters.count; rank++)
        labels->items[characters.items[rank].id] = TRIE_NO_LABEL + 1 + rank;
    vector_deinit(&characters);
}

static uint32_t label_of(const struct packing *packing, uint32_t node)
{
    return packing->labels[packing->keys->items[node].code_point];
}

/* Which of the 64 slots from `slot` on are taken. */
static uint64_t taken_from(const struct packing *packing, size_t slot)
{
    size_t word = slot / 64, shift = slot % 64;
    uint64_t low = word < packing->taken.count ? packing->taken.items[word] : 0;
    uint64_t high = word + 1 < packing->taken.count ? packing->taken.items[word + 1] : 0;

    return shift ? low >> shift | high << (64 - shift) : low;
}

static void take_slot(struct packing *packing, uint32_t node, size_t slot)
{
    if (packing->slot_count <= slot) {
        packing->slot_count = slot + 1;
        vector_resize(&packing->taken, slot / 64 + 1);
    }
    packing->taken.items[slot / 64] |= UINT64_C(1) << slot % 64;
    packing->slots[node] = slot;
}

/* Finds the first place where siblings all fit, trying 64 at a time. */
static void place_family(struct packing *packing, struct span family)
{
    uint32_t end = family.first + family.count, lowest = UINT32_MAX;
    uint64_t clashes;

    for (uint32_t child = family.first; child < end; child++) {
        if (label_of(packing, child) < lowest)
            lowest = label_of(packing, child);
    }
    for (;; packing->first_to_try++) {
        clashes = 0;
        for (uint32_t child = family.first; child < end && ~clashes; child++)
            clashes |=
                taken_from(packing, packing->first_to_try * 64 + label_of(packing, child) - lowest);
        if (~clashes)
            break;
    }

    size_t first_slot = packing->first_to_try * 64 + __builtin_ctzll(~clashes);
    for (uint32_t child = family.first; child < end; child++)
        take_slot(packing, child, first_slot + label_of(packing, child) - lowest);
}

static void place_nodes(struct packing *packing)
{
    const key_tree *keys = packing->keys;
    ranking parents = {0};
    uint64_t family_size = 0;

    for (uint32_t node = 0; node < keys->count; node++) {
        if (keys->items[node].children.count)
            vector_push(&parents, (struct ranked){node, keys->items[node].children.count});
    }
    vector_sort(&parents, heaviest_first);

    take_slot(packing, 0, TRIE_ROOT);
    vector_each (parent, &parents) {
        /* Where one family did not fit, another of its size is unlikely to. A smaller one may. */
        if (parent->weight != family_size)
            packing->first_to_try = 0;
        family_size = parent->weight;
        place_family(packing, keys->items[parent->id].children);
    }
    vector_deinit(&parents);
}

void draft_trie(struct draft *draft, const key_tree *keys, const number_list *first_entries)
{
    AUTO_FREE uint32_t *slots = allocate(keys->count, sizeof(*slots));

    label_characters(&draft->trie_labels, keys);
    struct packing packing = {.keys = keys, .labels = draft->trie_labels.items, .slots = slots};
    place_nodes(&packing);
    vector_deinit(&packing.taken);

    vector_resize(&draft->trie, packing.slot_count);
    vector_each (node, &draft->trie)
        node->parent = TRIE_NO_PARENT;
    for (uint32_t node = 0; node < keys->count; node++) {
        struct trie_node *placed = &draft->trie.items[slots[node]];
        struct span family = keys->items[node].children;

        placed->first_entry = first_entries->items[node];
        for (uint32_t child = family.first; child < family.first + family.count; child++) {
            placed->base = slots[child] - label_of(&packing, child);
            draft->trie.items[slots[child]].parent = slots[node];
        }
    }
}

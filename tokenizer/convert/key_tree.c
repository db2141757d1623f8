/*
 * Sudachi's trie is a darts-clone double array over UTF-8 bytes. A unit holds a label in its low
 * byte, a flag for the end of a key, and the XOR distance to its children. The child labelled 0 of
 * a key's last unit holds the key's value.
 */
#include "tokenizer/convert/key_tree.h"

#include <utf8proc.h>

#define UNIT_IS_VALUE (UINT32_C(1) << 31)

enum {
    UNIT_ENDS_KEY = 1 << 8,
    UNIT_IS_FAR = 1 << 9,
};

struct unvisited {
    uint32_t node, children;
};

struct walk {
    struct cursor units;
    size_t steps_left; /* a tree has no more edges than units, so running out means a cycle */
    bool damaged;
    key_tree *tree;
    VECTOR(struct unvisited) unvisited;
    uint8_t character[4];
};

static uint32_t unit_at(const struct walk *walk, uint32_t position)
{
    struct cursor cursor = walk->units;

    cursor_take(&cursor, position * sizeof(uint32_t));
    uint32_t unit = cursor_integer(&cursor, sizeof(uint32_t));
    return cursor.failed ? UINT32_MAX : unit;
}

static uint32_t children_of(uint32_t position, uint32_t unit)
{
    return position ^ (unit >> 10 << (unit & UNIT_IS_FAR ? 8 : 0));
}

static void add_character(struct walk *walk, size_t size, uint32_t children, bool ends_key)
{
    uint32_t value = ends_key ? unit_at(walk, children) : NO_WORDS;
    int32_t code_point;

    if (utf8proc_iterate(walk->character, size, &code_point) < 0 ||
        (ends_key && !(value & UNIT_IS_VALUE)))
        walk->damaged = true;
    vector_push(&walk->unvisited, (struct unvisited){walk->tree->count, children});
    vector_push(walk->tree,
                (struct key_node){.code_point = code_point,
                                  .words = ends_key ? value & ~UNIT_IS_VALUE : NO_WORDS});
}

/* Adds every character that goes on from the first `size` bytes of walk->character. */
static void find_characters(struct walk *walk, uint32_t children, size_t size)
{
    uint32_t lowest = size ? 0x80 : 0x01, highest = size ? 0xbf : 0xf4;

    for (uint32_t byte = lowest; byte <= highest && !walk->damaged; byte++) {
        uint32_t position = children ^ byte, unit = unit_at(walk, position);

        if ((unit & (UNIT_IS_VALUE | 0xff)) != byte)
            continue;
        walk->damaged = !walk->steps_left--;
        walk->character[size] = byte;
        if (size + 1 < (size_t)utf8proc_utf8class[walk->character[0]])
            find_characters(walk, children_of(position, unit), size + 1);
        else
            add_character(walk, size + 1, children_of(position, unit), unit & UNIT_ENDS_KEY);
    }
}

bool key_tree_read(key_tree *tree, const struct sudachi_file *file, struct error *error)
{
    struct walk walk = {
        .units = file->trie, .steps_left = file->trie.left / sizeof(uint32_t), .tree = tree};

    vector_push(tree, (struct key_node){.words = NO_WORDS});
    vector_push(&walk.unvisited, (struct unvisited){0, children_of(0, unit_at(&walk, 0))});
    while (walk.unvisited.count && !walk.damaged) {
        struct unvisited next = walk.unvisited.items[--walk.unvisited.count];
        uint32_t first = tree->count;

        find_characters(&walk, next.children, 0);
        tree->items[next.node].children = (struct span){first, tree->count - first};
    }
    vector_deinit(&walk.unvisited);
    return !walk.damaged || sudachi_damaged(error, "its trie is not a tree of UTF-8 keys");
}

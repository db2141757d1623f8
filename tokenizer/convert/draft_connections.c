/*
 * The matrix of connection costs is far larger than any cache, so its ids are renumbered: equal
 * rows and equal columns become one, and the columns that texts need most share a row's first cache
 * lines.
 */
#include "lib/base/intern.h"
#include "tokenizer/convert/draft.h"
#include "tokenizer/convert/ranking.h"

struct matrix {
    int16_t *costs;
    size_t rows, columns;
};

/* A guess at how often a text contains a word's key. Short keys of hiragana match everywhere. */
static uint64_t estimate_frequency(struct cursor headword)
{
    uint64_t frequency = UINT64_C(1) << 24;

    while (headword.left && frequency) {
        uint32_t unit = cursor_integer(&headword, sizeof(uint16_t));

        frequency /= unit < U'ァ' ? 32 : unit <= U'ー' ? 128 : 1024;
    }
    return frequency + 1;
}

/* Keeps the first of each set of equal rows. Fills `new_ids` with where each row went. */
static void merge_rows(struct matrix *matrix, number_list *new_ids)
{
    size_t row_size = matrix->columns * sizeof(int16_t);
    struct intern_table distinct = {0};

    for (size_t row = 0; row < matrix->rows; row++) {
        const int16_t *costs = matrix->costs + row * matrix->columns;
        uint32_t id = intern(&distinct, costs, row_size, NULL);

        memmove(matrix->costs + id * matrix->columns, costs, row_size);
        vector_push(new_ids, id);
    }
    matrix->rows = intern_count(&distinct);
    intern_deinit(&distinct);
}

/* Row i of the matrix becomes column `places[i]`, or column i if there are no places. */
static void transpose(struct matrix *matrix, const uint32_t *places)
{
    int16_t *turned = allocate(matrix->rows * matrix->columns, sizeof(*turned));

    for (size_t row = 0; row < matrix->rows; row++) {
        for (size_t column = 0; column < matrix->columns; column++)
            turned[column * matrix->rows + (places ? places[row] : row)] =
                matrix->costs[row * matrix->columns + column];
    }
    free(matrix->costs);
    *matrix = (struct matrix){turned, matrix->columns, matrix->rows};
}

/* The place of each of `count` merged right ids in the order of use. The caller frees the array. */
static uint32_t *rank_right_ids(const struct sudachi_file *source, const number_list *merged_ids,
                                size_t count)
{
    uint32_t *places = allocate(count, sizeof(*places));
    struct word_parameters parameters;
    struct sudachi_word word;
    ranking ids = {0};

    for (uint32_t id = 0; id < count; id++)
        vector_push(&ids, (struct ranked){id, id == BOUNDARY_CONNECTION_ID ? INT64_MAX : 0});
    for (uint32_t id = 0; sudachi_read_parameters(source, id, &parameters); id++) {
        if (parameters.right_id < merged_ids->count && sudachi_read_word(source, id, &word))
            ids.items[merged_ids->items[parameters.right_id]].weight +=
                estimate_frequency(word.forms[FORM_HEADWORD]);
    }
    vector_sort(&ids, heaviest_first);
    for (uint32_t place = 0; place < count; place++)
        places[ids.items[place].id] = place;
    vector_deinit(&ids);
    return places;
}

void draft_connections(struct draft *draft, const struct sudachi_file *source)
{
    struct cursor costs = source->connection_costs;
    struct matrix matrix = {allocate(costs.left, 1), source->left_id_count, source->right_id_count};

    cursor_copy(&costs, matrix.costs, costs.left);
    merge_rows(&matrix, &draft->new_left_ids);
    transpose(&matrix, NULL);
    merge_rows(&matrix, &draft->new_right_ids);

    AUTO_FREE uint32_t *places = rank_right_ids(source, &draft->new_right_ids, matrix.rows);
    transpose(&matrix, places);
    vector_each (id, &draft->new_right_ids)
        *id = places[*id];

    draft->header.left_id_count = matrix.rows;
    draft->header.right_id_count = matrix.columns;
    vector_append(&draft->connection_costs, matrix.costs, matrix.rows * matrix.columns);
    free(matrix.costs);
}

bool draft_renumber_connections(const struct draft *draft, struct word_parameters *word)
{
    if (word->left_id >= draft->new_left_ids.count || word->right_id >= draft->new_right_ids.count)
        return false;
    word->left_id = draft->new_left_ids.items[word->left_id];
    word->right_id = draft->new_right_ids.items[word->right_id];
    return true;
}

/*
 * Rows of numbers, stored column by column so that like values compress together. Each column has
 * a coding that makes its usual values small. Private to this folder.
 */
#pragma once

#include "lib/base/bytes.h"
#include "lib/trace/format.h"

enum {
    MAX_COLUMNS = sizeof(struct table_row) / sizeof(uint64_t)
};

/* 0 for a kind of record that does not hold rows, or is unknown. */
size_t column_count(uint64_t kind);

struct column_writer {
    uint64_t rows;
    size_t used; /* the columns after so many hold only zeros */
    byte_vector columns[MAX_COLUMNS];
    uint64_t state[MAX_COLUMNS];
};

/* `row` is the kind's row struct. Returns the bytes that it took. */
size_t column_writer_add(struct column_writer *writer, enum record_kind kind, const void *row);

/* How many columns must be stored. */
size_t column_writer_count(const struct column_writer *writer, enum record_kind kind);

void column_writer_clear(struct column_writer *writer);
void column_writer_deinit(struct column_writer *writer);

struct column_reader {
    enum record_kind kind;
    uint64_t rows_left;
    size_t column_count, row_size;
    struct cursor columns[MAX_COLUMNS];
    uint64_t state[MAX_COLUMNS];
};

/* Both return false on a malformed record. */
bool column_reader_init(struct column_reader *reader, enum record_kind kind, struct cursor payload);
bool column_reader_next(struct column_reader *reader, void *row);

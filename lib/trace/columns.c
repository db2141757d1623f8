#include "lib/trace/columns.h"

/*
 * One letter a column:
 *   p  the plain value
 *   d  the difference from the previous row, zigzagged
 *   i  an id: 2 x id if it is no higher than any before it, else 2 x (its rise) - 1
 */
static const char *const codings[RECORD_KIND_LIMIT] = {
    [RECORD_FUNCTIONS] = "piiiipiii",
    [RECORD_LOCATIONS] = "ddipid",
    [RECORD_NODES] = "ii",
    [RECORD_THREADS] = "ddiiii",
    [RECORD_NOTES] = "p",
    [RECORD_COVERAGE] = "dppp",
    [RECORD_SAMPLES] = "dpidpppippppi",
    [RECORD_LOSSES] = "dpp",
    [RECORD_CALLS] = "ddddpp",
    [RECORD_TABLES] = "dpppppppppppppppppppppppppppp",
    [RECORD_AMOUNTS] = "dppipppp",
    [RECORD_METRIC_LOSSES] = "dppp",
};

/* For a kind that has gained columns, how many it first had. Absent ones read as 0. */
static const uint8_t first_column_counts[RECORD_KIND_LIMIT] = {[RECORD_FUNCTIONS] = 6,
                                                               [RECORD_LOCATIONS] = 4,
                                                               [RECORD_THREADS] = 4,
                                                               [RECORD_SAMPLES] = 5,
                                                               [RECORD_TABLES] = 14};

static uint64_t encode(char coding, uint64_t *state, uint64_t value)
{
    uint64_t change = value - *state;

    if (coding == 'p')
        return value;
    if (coding == 'i' && value <= *state)
        return 2 * value;
    *state = value;
    return coding == 'i' ? 2 * change - 1 : (change << 1) ^ -(change >> 63);
}

static uint64_t decode(char coding, uint64_t *state, uint64_t stored)
{
    if (coding == 'p')
        return stored;
    if (coding == 'i')
        return stored & 1 ? *state += stored / 2 + 1 : stored / 2;
    return *state += (stored >> 1) ^ -(stored & 1);
}

size_t column_count(uint64_t kind)
{
    return kind < RECORD_KIND_LIMIT && codings[kind] ? strlen(codings[kind]) : 0;
}

size_t column_writer_add(struct column_writer *writer, enum record_kind kind, const void *row)
{
    size_t size = 0;

    for (size_t i = 0; codings[kind][i]; i++) {
        size_t before = writer->columns[i].count;
        uint64_t value;

        memcpy(&value, (const uint64_t *)row + i, sizeof(value));
        bytes_add_varint(&writer->columns[i], encode(codings[kind][i], &writer->state[i], value));
        size += writer->columns[i].count - before;
        if (value && i >= writer->used)
            writer->used = i + 1;
    }
    writer->rows++;
    return size;
}

size_t column_writer_count(const struct column_writer *writer, enum record_kind kind)
{
    size_t least = first_column_counts[kind] ?: column_count(kind);

    return writer->used > least ? writer->used : least;
}

void column_writer_clear(struct column_writer *writer)
{
    writer->rows = writer->used = 0;
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        writer->columns[i].count = writer->state[i] = 0;
}

void column_writer_deinit(struct column_writer *writer)
{
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        vector_deinit(&writer->columns[i]);
}

bool column_reader_init(struct column_reader *reader, enum record_kind kind, struct cursor payload)
{
    *reader = (struct column_reader){.kind = kind,
                                     .rows_left = cursor_varint(&payload),
                                     .row_size = column_count(kind) * sizeof(uint64_t)};
    for (size_t i = 0; codings[kind][i]; i++) {
        if (!payload.left && first_column_counts[kind] && i >= first_column_counts[kind])
            break;
        reader->columns[reader->column_count++] = cursor_split(&payload, cursor_varint(&payload));
    }
    return !payload.failed;
}

bool column_reader_next(struct column_reader *reader, void *row)
{
    const char *coding = codings[reader->kind];
    bool failed = false;

    memset(row, 0, reader->row_size);
    for (size_t i = 0; i < reader->column_count; i++) {
        uint64_t value = decode(coding[i], &reader->state[i], cursor_varint(&reader->columns[i]));

        memcpy((uint64_t *)row + i, &value, sizeof(value));
        failed |= reader->columns[i].failed;
    }
    reader->rows_left--;
    return !failed;
}

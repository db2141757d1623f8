/* Compresses a frame's content and appends it to the file. Private to this folder. */
#pragma once

#include <zstd.h>

#include "lib/base/error.h"
#include "lib/trace/columns.h"

struct frame_writer {
    int fd;
    char *name;
    ZSTD_CCtx *compressor;
    byte_vector content;
    VECTOR(size_t) block_ends;
    byte_vector compressed;
    uint64_t file_size, content_size;
};

void frame_writer_init(struct frame_writer *writer, int fd, const char *name);
void frame_writer_deinit(struct frame_writer *writer);

/* What follows in `content` has other statistics, and is worth a Huffman table of its own. */
void frame_writer_end_block(struct frame_writer *writer);

/* Writes `content` as one frame and empties it. */
bool frame_writer_flush(struct frame_writer *writer, struct error *error);

/* These add a record to a frame's content. */
void append_record(byte_vector *content, enum record_kind kind, const byte_vector *payload);
void append_frame_record(byte_vector *content, const struct frame_record *frame);
void append_rows(struct frame_writer *frames, enum record_kind kind,
                 const struct column_writer *rows);

/* Finds the intact zstd frames of a file, passing over anything else. Private to this folder. */
#pragma once

#include <zstd.h>

#include "lib/base/error.h"
#include "lib/trace/columns.h"
#include "lib/trace/reader.h"

struct frame_reader {
    struct trace_source source;
    bool at_end;
    int failure; /* errno of a read that failed */
    char *name;
    ZSTD_DCtx *decompressor;
    byte_vector input; /* read ahead; `position` of them are used up */
    size_t position;
    uint64_t offset; /* of `position` in the file */
    byte_vector content;
    uint64_t inflated, bad_frames;
};

enum frame_status {
    FRAME_INTACT,     /* `content` holds it */
    FRAME_DAMAGED,    /* the bytes up to the next possible frame were passed over */
    FRAME_INCOMPLETE, /* likewise, and they were the start of a frame that ends past the file */
    FRAME_NONE_LEFT,
    FRAME_FAILED, /* see the error */
};

void frame_reader_init(struct frame_reader *reader, struct trace_source source, const char *name);
void frame_reader_deinit(struct frame_reader *reader);

/* Whether the file starts as a zstd frame does, as far as it goes. */
bool frame_reader_sees_magic(struct frame_reader *reader);

enum frame_status frame_reader_next(struct frame_reader *reader, struct error *error);

/* The next record of a frame's content: its kind, and its payload. */
struct cursor take_record(struct cursor *records, uint64_t *kind);
bool parse_frame_record(struct cursor *records, struct frame_record *frame);

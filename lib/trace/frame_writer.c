#include "lib/trace/frame_writer.h"

#include <errno.h>

enum {
    SMALLEST_BLOCK = 200, /* below this a table costs more than it saves */
    LARGE_FRAME = 256 << 10,
    SMALL_FRAME_LEVEL = 7,
    LARGE_FRAME_LEVEL = 3,
};

void frame_writer_init(struct frame_writer *writer, int fd, const char *name)
{
    *writer = (struct frame_writer){.fd = fd, .name = copy_string(name)};
    writer->compressor = ZSTD_createCCtx();
}

void frame_writer_deinit(struct frame_writer *writer)
{
    ZSTD_freeCCtx(writer->compressor);
    vector_deinit(&writer->content);
    vector_deinit(&writer->block_ends);
    vector_deinit(&writer->compressed);
    free(writer->name);
}

void frame_writer_end_block(struct frame_writer *writer)
{
    size_t count = writer->block_ends.count;
    size_t start = count ? writer->block_ends.items[count - 1] : 0;

    if (writer->content.count - start >= SMALLEST_BLOCK)
        vector_push(&writer->block_ends, writer->content.count);
}

static bool compress(struct frame_writer *writer, struct error *error)
{
    size_t size = writer->content.count;

    if (!writer->compressor)
        return fail(error, "cannot compress %s: out of memory", writer->name);
    ZSTD_CCtx_reset(writer->compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel,
                           size < LARGE_FRAME ? SMALL_FRAME_LEVEL : LARGE_FRAME_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(writer->compressor, size);

    vector_push(&writer->block_ends, size);
    vector_reserve(&writer->compressed, ZSTD_compressBound(size) + 8 * writer->block_ends.count);

    ZSTD_inBuffer in = {writer->content.items, 0, 0};
    ZSTD_outBuffer out = {writer->compressed.items, writer->compressed.capacity, 0};
    for (size_t i = 0; i < writer->block_ends.count; i++) {
        bool last = i + 1 == writer->block_ends.count;

        in.size = writer->block_ends.items[i];

        size_t left =
            ZSTD_compressStream2(writer->compressor, &out, &in, last ? ZSTD_e_end : ZSTD_e_flush);
        if (left)
            return fail(error, "cannot compress %s: %s", writer->name, ZSTD_getErrorName(left));
    }
    writer->compressed.count = out.pos;
    return true;
}

/* Readers refuse a file that inflates too far, so a very regular one gets a skippable frame. */
static void pad(struct frame_writer *writer)
{
    uint64_t size = writer->file_size + writer->compressed.count;
    uint64_t least = writer->content_size / TRACE_MAX_INFLATION;

    if (size >= least)
        return;

    uint32_t header[] = {ZSTD_MAGIC_SKIPPABLE_START, least - size};
    vector_append(&writer->compressed, (uint8_t *)header, sizeof(header));
    vector_resize(&writer->compressed, writer->compressed.count + header[1]);
}

bool frame_writer_flush(struct frame_writer *writer, struct error *error)
{
    bool compressed = compress(writer, error);

    writer->content_size += writer->content.count;
    writer->content.count = writer->block_ends.count = 0;
    if (!compressed)
        return false;
    pad(writer);

    for (size_t done = 0; done < writer->compressed.count;) {
        ssize_t written =
            write(writer->fd, writer->compressed.items + done, writer->compressed.count - done);

        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return fail(error, "cannot write %s: %m", writer->name);
        done += written;
        writer->file_size += written;
    }
    return true;
}

void append_record(byte_vector *content, enum record_kind kind, const byte_vector *payload)
{
    bytes_add_varint(content, kind);
    bytes_add_varint(content, payload->count);
    vector_append(content, payload->items, payload->count);
}

static size_t varint_size(uint64_t value)
{
    return (70 - __builtin_clzll(value | 1)) / 7;
}

void append_rows(struct frame_writer *frames, enum record_kind kind,
                 const struct column_writer *rows)
{
    size_t count = column_writer_count(rows, kind), size = varint_size(rows->rows);

    for (size_t i = 0; i < count; i++)
        size += varint_size(rows->columns[i].count) + rows->columns[i].count;
    bytes_add_varint(&frames->content, kind);
    bytes_add_varint(&frames->content, size);
    bytes_add_varint(&frames->content, rows->rows);
    for (size_t i = 0; i < count; i++) {
        bytes_add_varint(&frames->content, rows->columns[i].count);
        vector_append(&frames->content, rows->columns[i].items, rows->columns[i].count);
        frame_writer_end_block(frames);
    }
}

void append_frame_record(byte_vector *content, const struct frame_record *frame)
{
    const uint64_t numbers[] = {frame->sequence, frame->flags,          frame->since,
                                frame->until,    frame->samples_before, frame->samples};
    byte_vector payload = {0};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        bytes_add_varint(&payload, numbers[i]);
    append_record(content, RECORD_FRAME, &payload);
    vector_deinit(&payload);
}

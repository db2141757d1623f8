#include "lib/trace/frame_reader.h"

#include <errno.h>
#include <zstd_errors.h>

enum {
    READ_SIZE = 256 << 10,
    MAX_BAD_FRAMES = 1000
};

static const uint32_t frame_magic = ZSTD_MAGICNUMBER;

void frame_reader_init(struct frame_reader *reader, struct trace_source source, const char *name)
{
    *reader = (struct frame_reader){.source = source, .name = copy_string(name)};
    reader->decompressor = ZSTD_createDCtx();
    vector_reserve(&reader->input, READ_SIZE);
}

void frame_reader_deinit(struct frame_reader *reader)
{
    ZSTD_freeDCtx(reader->decompressor);
    vector_deinit(&reader->input);
    vector_deinit(&reader->content);
    free(reader->name);
}

static const uint8_t *ahead(const struct frame_reader *reader)
{
    return reader->input.items + reader->position;
}

static size_t available(const struct frame_reader *reader)
{
    return reader->input.count - reader->position;
}

static void consume(struct frame_reader *reader, size_t size)
{
    reader->position += size;
    reader->offset += size;
}

static bool read_more(struct frame_reader *reader)
{
    byte_vector *input = &reader->input;

    if (reader->at_end)
        return false;
    vector_remove(input, 0, reader->position);
    reader->position = 0;
    vector_reserve(input, input->count + READ_SIZE);

    ssize_t got =
        reader->source.read(reader->source.context, input->items + input->count, READ_SIZE);
    reader->failure = got < 0 ? errno : 0;
    reader->at_end = got <= 0;
    input->count += reader->at_end ? 0 : got;
    return !reader->at_end;
}

bool frame_reader_sees_magic(struct frame_reader *reader)
{
    while (available(reader) < sizeof(frame_magic) && read_more(reader))
        continue;

    size_t size = available(reader) < sizeof(frame_magic) ? available(reader) : sizeof(frame_magic);
    return memcmp(ahead(reader), &frame_magic, size) == 0;
}

static void skip_to_next_magic(struct frame_reader *reader)
{
    consume(reader, 1);
    do {
        const uint8_t *found =
            memmem(ahead(reader), available(reader), &frame_magic, sizeof(frame_magic));

        if (found) {
            consume(reader, found - ahead(reader));
            return;
        }
        if (available(reader) > sizeof(frame_magic))
            consume(reader, available(reader) - sizeof(frame_magic));
    } while (read_more(reader));
    consume(reader, available(reader));
}

/* Measuring does not check a checksum, so a wrong one is one that is not all there. */
static bool needs_more(size_t result)
{
    return ZSTD_getErrorCode(result) == ZSTD_error_srcSize_wrong ||
           ZSTD_getErrorCode(result) == ZSTD_error_checksum_wrong;
}

/* Buffers the frame that starts here, and returns its size or a zstd error. */
static size_t measure_frame(struct frame_reader *reader)
{
    size_t size;

    do
        size = ZSTD_findFrameCompressedSize(ahead(reader), available(reader));
    while (needs_more(size) && available(reader) <= ZSTD_COMPRESSBOUND(TRACE_MAX_FRAME_SIZE) &&
           read_more(reader));
    return size;
}

static enum frame_status inflate(struct frame_reader *reader, size_t size, struct error *error)
{
    unsigned long long content_size = ZSTD_getFrameContentSize(ahead(reader), size);

    if (content_size > TRACE_MAX_FRAME_SIZE)
        return FRAME_DAMAGED;
    reader->inflated += content_size;
    if (reader->inflated > TRACE_MAX_FRAME_SIZE + TRACE_MAX_INFLATION * (reader->offset + size)) {
        error_set(error, "cannot read %s: it inflates more than %d times, which no trace does",
                  reader->name, TRACE_MAX_INFLATION);
        return FRAME_FAILED;
    }
    vector_reserve(&reader->content, content_size);
    reader->content.count = content_size;

    size_t got = ZSTD_decompressDCtx(reader->decompressor, reader->content.items, content_size,
                                     ahead(reader), size);
    return got == content_size ? FRAME_INTACT : FRAME_DAMAGED;
}

enum frame_status frame_reader_next(struct frame_reader *reader, struct error *error)
{
    size_t size = measure_frame(reader);

    if (reader->failure || !reader->decompressor) {
        errno = reader->failure ?: ENOMEM;
        error_set(error, "cannot read %s: %m", reader->name);
        return FRAME_FAILED;
    }
    if (!available(reader))
        return FRAME_NONE_LEFT;

    enum frame_status status = FRAME_DAMAGED;
    if (!ZSTD_isError(size))
        status = inflate(reader, size, error);
    else if (reader->at_end && needs_more(size))
        status = FRAME_INCOMPLETE;

    if (status == FRAME_INTACT) {
        consume(reader, size);
    } else if (status != FRAME_FAILED) {
        skip_to_next_magic(reader);
        if (++reader->bad_frames > MAX_BAD_FRAMES) {
            error_set(error, "cannot read %s: more than %d of its frames are damaged", reader->name,
                      MAX_BAD_FRAMES);
            return FRAME_FAILED;
        }
    }
    return status;
}

struct cursor take_record(struct cursor *records, uint64_t *kind)
{
    *kind = cursor_varint(records);
    return cursor_split(records, cursor_varint(records));
}

bool parse_frame_record(struct cursor *records, struct frame_record *frame)
{
    uint64_t kind;
    struct cursor record = take_record(records, &kind);

    frame->sequence = cursor_varint(&record);
    frame->flags = cursor_varint(&record);
    frame->since = cursor_varint(&record);
    frame->until = cursor_varint(&record);
    frame->samples_before = cursor_varint(&record);
    frame->samples = cursor_varint(&record);
    return kind == RECORD_FRAME && !record.failed;
}

#include "analyzer/input/preview.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "lib/base/memory.h"

enum {
    PREVIEW_SIZE = 64 << 10,
    GZIP_WINDOW = MAX_WBITS + 16,
};

struct preview_state {
    FILE *source;
    bool is_gzip, in_member, is_damaged;
    z_stream stream; /* its input is what was read from `source` and not used yet, gzip or not */
    uint8_t input[PREVIEW_SIZE];
    char start[PREVIEW_SIZE + 1];
    size_t size, replayed;
};

static bool has_input(struct preview_state *state)
{
    if (!state->stream.avail_in) {
        state->stream.next_in = state->input;
        state->stream.avail_in = fread(state->input, 1, sizeof(state->input), state->source);
    }
    return state->stream.avail_in;
}

static void copy_some(z_stream *stream)
{
    size_t size = MIN(stream->avail_in, stream->avail_out);

    stream->next_out = mempcpy(stream->next_out, stream->next_in, size);
    stream->next_in += size;
    stream->avail_in -= size;
    stream->avail_out -= size;
}

/* Files that were joined are one member each. */
static void inflate_some(struct preview_state *state)
{
    int status = inflate(&state->stream, Z_NO_FLUSH);

    state->in_member = status != Z_STREAM_END;
    state->is_damaged = (state->in_member ? status : inflateReset(&state->stream)) != Z_OK;
}

/* Less than `size` only at the end; -1 after a failure. */
static ssize_t read_content(struct preview_state *state, char *to, size_t size)
{
    z_stream *stream = &state->stream;

    stream->next_out = (uint8_t *)to;
    stream->avail_out = MIN(size, PREVIEW_SIZE);
    while (stream->avail_out && !state->is_damaged && (has_input(state) || state->in_member)) {
        if (state->is_gzip)
            inflate_some(state);
        else
            copy_some(stream);
    }
    if (state->is_damaged && !ferror(state->source))
        errno = EBADMSG;
    return state->is_damaged || ferror(state->source) ? -1 : (char *)stream->next_out - to;
}

static ssize_t read_previewed(void *cookie, char *to, size_t size)
{
    struct preview_state *state = cookie;

    if (state->replayed == state->size)
        return read_content(state, to, size);
    size = MIN(size, state->size - state->replayed);
    memcpy(to, state->start + state->replayed, size);
    state->replayed += size;
    return (ssize_t)size;
}

bool preview_check(const struct preview *preview, struct error *error)
{
    return !preview->state->is_damaged || fail(error, "its gzip data is damaged or cut short");
}

bool preview_open(struct preview *preview, FILE *source, struct error *error)
{
    struct preview_state *state = allocate(1, sizeof(*state));

    *preview = (struct preview){.start = state->start, .state = state};
    state->source = source;
    state->is_gzip = has_input(state) && memcmp(state->input, "\x1f\x8b", 2) == 0;

    int status = state->is_gzip ? inflateInit2(&state->stream, GZIP_WINDOW) : Z_OK;
    if (status != Z_OK)
        return fail(error, "%s", zError(status));

    ssize_t size = read_content(state, state->start, PREVIEW_SIZE);
    if (size < 0)
        return preview_check(preview, error) && fail(error, "%m");
    preview->size = state->size = size;
    preview->file = fopencookie(state, "r", (cookie_io_functions_t){.read = read_previewed});
    return preview->file || fail(error, "%m");
}

void preview_close(struct preview *preview)
{
    if (preview->file)
        fclose(preview->file);
    if (preview->state->is_gzip)
        inflateEnd(&preview->state->stream);
    free(preview->state);
}

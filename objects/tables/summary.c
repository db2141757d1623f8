#include "objects/tables/summary.h"

#include "objects/tables/object_file.h"

static void write_segments(const segment_list *segments, byte_vector *bytes)
{
    bytes_add_varint(bytes, segments->count);
    bytes_add(bytes, segments->items, segments->count * sizeof(*segments->items));
}

void summary_write(const struct summary *summary, byte_vector *bytes)
{
    bytes_add_varint(bytes, summary->entry);
    bytes_add_varint(bytes, summary->is_native);
    bytes_add_string(bytes, summary->build_id);
    bytes_add_string(bytes, summary->interpreter);
    bytes_add_string(bytes, summary->comment);
    write_segments(&summary->code, bytes);
    write_segments(&summary->data, bytes);
    vector_each (section, &summary->sections) {
        bytes_add_string(bytes, section->name);
        bytes_add_varint(bytes, section->address);
        bytes_add_varint(bytes, section->size);
    }
}

static void read_segments(segment_list *segments, struct cursor *bytes)
{
    uint64_t count = cursor_varint(bytes);

    bytes->failed |= count > MAX_SUMMARY_ROWS;
    vector_resize(segments, bytes->failed ? 0 : count);
    cursor_copy(bytes, segments->items, segments->count * sizeof(*segments->items));
}

static const char *read_text(struct cursor *bytes)
{
    const char *text = cursor_string(bytes);

    bytes->failed |= strlen(text) > MAX_SUMMARY_TEXT;
    return text;
}

bool summary_read(struct summary *summary, byte_vector reply)
{
    struct cursor bytes = bytes_cursor(&reply);

    *summary = (struct summary){.entry = cursor_varint(&bytes), .bytes = reply};
    summary->is_native = cursor_varint(&bytes);
    summary->build_id = read_text(&bytes);
    summary->interpreter = read_text(&bytes);
    summary->comment = read_text(&bytes);
    read_segments(&summary->code, &bytes);
    read_segments(&summary->data, &bytes);
    while (bytes.left && summary->sections.count < MAX_SUMMARY_ROWS) {
        struct section_row section = {.name = read_text(&bytes)};

        section.address = cursor_varint(&bytes);
        section.size = cursor_varint(&bytes);
        vector_push(&summary->sections, section);
    }
    if (!bytes.failed && (!summary->build_id[0] || is_build_id(summary->build_id)))
        return true;
    summary_deinit(summary);
    *summary = (struct summary){.build_id = "", .interpreter = "", .comment = ""};
    return false;
}

void summary_deinit(struct summary *summary)
{
    vector_deinit(&summary->code);
    vector_deinit(&summary->data);
    vector_deinit(&summary->sections);
    bytes_deinit(&summary->bytes);
}

const struct section_row *summary_section(const struct summary *summary, const char *name)
{
    vector_each (section, &summary->sections) {
        if (strcmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

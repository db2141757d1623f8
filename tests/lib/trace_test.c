#include <stdlib.h>
#include <sys/mman.h>
#include <zstd.h>

#include "lib/base/units.h"
#include "lib/trace/columns.h"
#include "lib/trace/reader.h"
#include "lib/trace/writer.h"

#include "tests/support/unit.h"

enum {
    SECONDS = 6,
    RESET_AFTER = 3,
    SAMPLES_A_SECOND = 40,
    FUNCTIONS = 9
};

struct written {
    byte_vector bytes;
    size_t frame_ends[SECONDS];
};

struct summary {
    bool opened, read;
    uint64_t samples, damaged_samples, damages;
    bool damaged_to_end;
    struct trace_end end;
    struct error error;
};

static const struct trace_header header = {
    .start = 1700000000 * SECOND, .frequency = 999, .target = "pid 7 (demo)", .host = "box"};

static byte_vector contents_of(int fd)
{
    byte_vector bytes = {0};

    vector_resize(&bytes, lseek(fd, 0, SEEK_END));
    assert_int_equal(pread(fd, bytes.items, bytes.count, 0), bytes.count);
    close(fd);
    return bytes;
}

static uint32_t define_leaf(struct trace_writer *writer, const char *name)
{
    struct trace_function function = {TRACE_NATIVE, name, "a.c", "/bin/a", "/src/a.c", .line = 3};
    struct trace_location location = {trace_define_function(writer, &function), 0, "/src/a.c",
                                      .line = 4};

    return trace_define_node(writer,
                             (struct trace_node){0, trace_define_location(writer, &location)});
}

/* A sample's weight says which function it must name, so that any misreading shows. */
static void write_sample(struct trace_writer *writer, uint64_t time, uint64_t weight)
{
    char name[8];

    snprintf(name, sizeof(name), "f%d", (int)(weight % FUNCTIONS));
    trace_write_sample(
        writer,
        &(struct trace_sample){
            time, weight,
            trace_define_thread(writer, &(struct trace_thread){7, 8, "demo", "worker", "", ""}),
            define_leaf(writer, name), .state = TRACE_RUNNING});
}

static struct written write_example(void)
{
    int fd = memfd_create("trace", 0);
    struct trace_writer *writer = trace_writer_create(fd, "example", &header);
    struct written written = {0};
    struct error error;
    unsigned seed = 1;

    for (uint64_t second = 1; second <= SECONDS; second++) {
        for (int i = 0; i < SAMPLES_A_SECOND; i++)
            write_sample(writer, second * SECOND - rand_r(&seed) % SECOND, rand_r(&seed));
        assert_true((second == SECONDS ? trace_writer_finish
                     : second == RESET_AFTER
                         ? trace_writer_reset
                         : trace_writer_flush)(writer, second * SECOND, &error));
        written.frame_ends[second - 1] = trace_writer_size(writer);
    }
    trace_writer_destroy(writer);
    written.bytes = contents_of(fd);
    return written;
}

static void check_sample(const struct trace_reader *reader, const struct trace_sample *sample)
{
    struct trace_node node = trace_reader_node(reader, sample->node);
    struct trace_location location = trace_reader_location(reader, node.location);

    assert_int_equal(trace_reader_function(reader, location.function).name[1] - '0',
                     sample->weight % FUNCTIONS);
    assert_string_equal(trace_reader_thread(reader, sample->thread).name, "worker");
}

static struct summary summarise(uint8_t *bytes, size_t size)
{
    FILE *file = size ? fmemopen(bytes, size, "r") : fopen("/dev/null", "r");
    struct summary summary = {0};
    struct trace_reader *reader = trace_reader_open(file, "example", &summary.error);
    struct trace_event event;

    summary.opened = reader;
    while (reader && !summary.read && trace_reader_next(reader, &event, &summary.error)) {
        if (event.kind == TRACE_EVENT_SAMPLE) {
            check_sample(reader, &event.sample);
            summary.samples++;
        } else if (event.kind == TRACE_EVENT_DAMAGE) {
            summary.damages++;
            summary.damaged_samples += event.damage.samples;
            summary.damaged_to_end = event.damage.to_end;
        } else if (event.kind == TRACE_EVENT_END) {
            summary.read = true;
            summary.end = event.end;
        }
    }
    trace_reader_close(reader);
    fclose(file);
    return summary;
}

static size_t header_size(const struct written *written)
{
    return ZSTD_findFrameCompressedSize(written->bytes.items, written->bytes.count);
}

TEST(a_cut_at_any_byte_keeps_the_whole_frames)
{
    struct written written = write_example();

    for (size_t size = 0; size <= written.bytes.count; size++) {
        struct summary summary = summarise(written.bytes.items, size);
        size_t whole = 0;

        assert_int_equal(summary.opened, size >= header_size(&written));
        if (!summary.opened)
            continue;
        while (whole < SECONDS && written.frame_ends[whole] <= size)
            whole++;
        assert_true(summary.read);
        assert_int_equal(summary.damages, 0);
        assert_int_equal(summary.samples, whole * SAMPLES_A_SECOND);
        assert_int_equal(summary.end.time, whole * SECOND);
        assert_int_equal(summary.end.finished, whole == SECONDS);
        assert_int_equal(summary.end.cut_bytes,
                         size - (whole ? written.frame_ends[whole - 1] : header_size(&written)));
    }
    vector_deinit(&written.bytes);
}

TEST(damage_at_any_byte_is_accounted_for)
{
    struct written written = write_example();
    size_t last_frame = written.frame_ends[SECONDS - 2];

    for (size_t offset = header_size(&written); offset < last_frame; offset++) {
        written.bytes.items[offset] ^= 0x5a;

        struct summary summary = summarise(written.bytes.items, written.bytes.count);
        assert_true(summary.read);
        assert_int_equal(summary.samples + summary.damaged_samples, SECONDS * SAMPLES_A_SECOND);
        assert_true(summary.samples >= RESET_AFTER * SAMPLES_A_SECOND);
        if (summary.damages)
            assert_int_equal(summary.damaged_to_end, offset >= written.frame_ends[RESET_AFTER - 1]);
        written.bytes.items[offset] ^= 0x5a;
    }
    vector_deinit(&written.bytes);
}

TEST(a_missing_frame_is_damage)
{
    struct written written = write_example();

    vector_remove(&written.bytes, written.frame_ends[0],
                  written.frame_ends[1] - written.frame_ends[0]);

    struct summary summary = summarise(written.bytes.items, written.bytes.count);
    assert_int_equal(summary.damaged_samples, (RESET_AFTER - 1) * SAMPLES_A_SECOND);
    vector_deinit(&written.bytes);
}

static void append_frame(byte_vector *file, const void *content, size_t size)
{
    vector_reserve(file, file->count + ZSTD_compressBound(size));
    file->count +=
        ZSTD_compress(file->items + file->count, ZSTD_compressBound(size), content, size, 1);
}

static void assert_refused(byte_vector *file, const char *cause)
{
    struct summary summary = summarise(file->items, file->count);

    assert_false(summary.read);
    assert_non_null(strstr(summary.error.message, cause));
    vector_deinit(file);
}

TEST(other_files_are_refused_by_name)
{
    byte_vector file = {0};

    assert_refused(&file, "empty");
    vector_append(&file, "PERFILE2", 8);
    assert_refused(&file, "not a Kiri trace");
    append_frame(&file, "some other zstd file", 20);
    assert_refused(&file, "not a Kiri trace");
    append_frame(&file, "KIRITRACE\0\x02", 11);
    assert_refused(&file, "version 2");

    struct written first = write_example(), second = write_example();
    vector_append(&first.bytes, second.bytes.items, second.bytes.count);
    assert_refused(&first.bytes, "joined");
    vector_deinit(&second.bytes);
}

TEST(a_compression_bomb_is_refused)
{
    struct written written = write_example();
    AUTO_FREE uint8_t *zeros = allocate(TRACE_MAX_FRAME_SIZE, 1);

    for (int i = 0; i < 3; i++)
        append_frame(&written.bytes, zeros, TRACE_MAX_FRAME_SIZE);
    assert_refused(&written.bytes, "inflates");
}

TEST(a_very_regular_trace_is_not_taken_for_a_bomb)
{
    enum {
        SAMPLES = 4000000
    };
    int fd = memfd_create("trace", 0);
    struct trace_writer *writer = trace_writer_create(fd, "regular", &header);
    struct trace_sample sample = {.weight = FUNCTIONS, .node = define_leaf(writer, "f0")};
    struct error error;

    sample.thread =
        trace_define_thread(writer, &(struct trace_thread){1, 1, "demo", "worker", "", ""});
    for (int i = 0; i < SAMPLES; i++) {
        trace_write_sample(writer, &sample);
        if (trace_writer_wants_flush(writer))
            assert_true(trace_writer_flush(writer, 0, &error));
    }
    assert_true(trace_writer_finish(writer, 0, &error));
    trace_writer_destroy(writer);

    byte_vector file = contents_of(fd);
    struct summary summary = summarise(file.items, file.count);
    assert_int_equal(summary.samples, SAMPLES);
    assert_int_equal(summary.damages, 0);
    vector_deinit(&file);
}

TEST(unknown_records_are_skipped)
{
    struct written written = write_example();
    const uint8_t last_frame[] = {RECORD_FRAME, 6, 1, FRAME_IS_LAST, 0, 0, 0, 0, 99, 3, 1, 2, 3};

    written.bytes.count = written.frame_ends[0];
    append_frame(&written.bytes, last_frame, sizeof(last_frame));

    struct summary summary = summarise(written.bytes.items, written.bytes.count);
    assert_true(summary.end.finished);
    assert_int_equal(summary.samples, SAMPLES_A_SECOND);
    vector_deinit(&written.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_at_any_byte_keeps_the_whole_frames),
        cmocka_unit_test(damage_at_any_byte_is_accounted_for),
        cmocka_unit_test(a_missing_frame_is_damage),
        cmocka_unit_test(other_files_are_refused_by_name),
        cmocka_unit_test(a_compression_bomb_is_refused),
        cmocka_unit_test(a_very_regular_trace_is_not_taken_for_a_bomb),
        cmocka_unit_test(unknown_records_are_skipped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

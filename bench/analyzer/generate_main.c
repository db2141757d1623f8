/*
 * generate-trace SAMPLES STACKS OWN_FRAMES MINUTE > TRACE: four threads at 999 Hz, in a seeded
 * random call tree. Each stack ends in so many frames that no other has.
 */
#include <stdio.h>

#include "lib/base/memory.h"
#include "lib/base/units.h"
#include "lib/trace/writer.h"

enum {
    FREQUENCY = 999,
    THREADS = 4,
    FUNCTIONS = 2000,
    NEAREST_CALLERS = 8, /* a node's parent is in the last eighth of those before it */
};

static uint32_t below(uint64_t limit)
{
    return (uint32_t)(drand48() * (double)limit);
}

/* Returns the nodes, which are some 50 to 100 frames deep. */
static uint32_t *define_stacks(struct trace_writer *writer, uint64_t count, uint64_t own_frames)
{
    uint32_t locations[FUNCTIONS], *nodes = allocate(count, sizeof(*nodes));

    for (unsigned i = 0; i < FUNCTIONS; i++) {
        AUTO_FREE char *name = format_string("function_%u", i);
        struct trace_function function = {TRACE_NATIVE, name,    "app.c",
                                          "/app",       "app.c", .line = i + 1};

        locations[i] = trace_define_location(
            writer, &(struct trace_location){trace_define_function(writer, &function), 0, "app.c",
                                             .line = i + 1});
    }
    for (uint64_t i = 0; i < count; i++) {
        uint32_t parent = i ? nodes[i - 1 - below(i / NEAREST_CALLERS + 1)] : 0;

        nodes[i] =
            trace_define_node(writer, (struct trace_node){parent, locations[below(FUNCTIONS)]});
    }
    for (uint64_t i = 0; i < count * own_frames; i++)
        nodes[i / own_frames] = trace_define_node(
            writer, (struct trace_node){nodes[i / own_frames], locations[below(FUNCTIONS)]});
    return nodes;
}

static bool write_samples(struct trace_writer *writer, uint64_t samples, uint64_t stacks,
                          uint64_t own_frames, struct error *error)
{
    AUTO_FREE uint32_t *nodes = define_stacks(writer, stacks, own_frames);
    uint64_t period = SECOND / FREQUENCY, time = 0;
    uint32_t threads[THREADS];

    for (unsigned i = 0; i < THREADS; i++)
        threads[i] =
            trace_define_thread(writer, &(struct trace_thread){1, i + 1, "app", "worker", "", ""});
    for (uint64_t i = 0; i < samples; i++) {
        uint64_t weight = period * (90 + below(21)) / 100;

        time += weight / THREADS;
        trace_write_sample(writer,
                           &(struct trace_sample){time, weight, threads[i % THREADS],
                                                  nodes[below(stacks)], .state = TRACE_RUNNING});
        if (i % (FREQUENCY * THREADS) == 0 && !trace_writer_flush(writer, time, error))
            return false;
    }
    return trace_writer_finish(writer, time, error);
}

int main(int argc, char **argv)
{
    struct trace_header header = {.start = SECOND,
                                  .frequency = FREQUENCY,
                                  .target = "app",
                                  .host = "",
                                  .kernel = "",
                                  .writer = "generate-trace"};
    uint64_t samples, stacks, own_frames, minute;
    struct error error;

    if (argc != 5 || !parse_count(argv[1], UINT32_MAX, &samples) ||
        !parse_count(argv[2], UINT32_MAX, &stacks) || !stacks ||
        !parse_count(argv[3], UINT16_MAX, &own_frames) ||
        !parse_count(argv[4], UINT16_MAX, &minute)) {
        print_notice("usage: generate-trace SAMPLES STACKS OWN_FRAMES MINUTE > TRACE");
        return EXIT_MISUSE;
    }
    header.start += minute * 60 * SECOND;

    struct trace_writer *writer = trace_writer_create(STDOUT_FILENO, "standard output", &header);
    bool written = write_samples(writer, samples, stacks, own_frames, &error);
    trace_writer_destroy(writer);
    if (!written)
        print_notice("%s", error.message);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

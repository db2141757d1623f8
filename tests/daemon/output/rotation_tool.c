/*
 * Drives the folder output and the delivery queue with no sampling, at the pace that a test sets.
 *
 *   rotation_tool write FOLDER KEEP PROGRAM   each input line is a part's start in seconds
 *   rotation_tool deliver FOLDER PROGRAM MS   runs an impatient queue until the input ends
 */
#include <stdio.h>

#include "daemon/output/output.h"
#include "daemon/output/rotation/delivery_queue.h"
#include "lib/base/units.h"
#include "lib/trace/writer.h"

static bool write_part(struct output *output, uint64_t start, struct error *error)
{
    struct trace_header header = {.start = start,
                                  .recording_id = 0xabc,
                                  .target = "",
                                  .host = "",
                                  .kernel = "",
                                  .writer = ""};
    int fd = output->operations->begin(output, &header, error);

    if (fd < 0)
        return false;

    struct trace_writer *writer = trace_writer_create(fd, output->name, &header);
    bool written = trace_writer_flush(writer, MILLISECOND, error) &&
                   trace_writer_finish(writer, SECOND, error);
    trace_writer_destroy(writer);
    return output->operations->end(output, error) && written;
}

static bool write_parts(char **words, const struct invoker *invoker, struct error *error)
{
    struct output_options options = {.path = words[0],
                                     .rotate = SECOND,
                                     .keep = strtoull(words[1], NULL, 10),
                                     .on_rotate = *words[2] ? words[2] : NULL};
    struct output *output = folder_output_open(&options, invoker, error);
    bool written = true;

    if (!output)
        return false;
    for (char line[32]; written && fgets(line, sizeof(line), stdin);)
        written = write_part(output, strtoull(line, NULL, 10) * SECOND, error);
    output->operations->close(output);
    return written;
}

static bool deliver(char **words, const struct invoker *invoker, struct error *error)
{
    uint64_t limit = strtoull(words[2], NULL, 10) * MILLISECOND;
    struct delivery_patience patience = {.run = limit,
                                         .first_pause = 50 * MILLISECOND,
                                         .longest_pause = 400 * MILLISECOND,
                                         .last_round = 300 * MILLISECOND};
    struct folder folder;

    if (!folder_init(&folder, words[0], invoker, error))
        return false;

    struct delivery_queue *queue = delivery_queue_start(&folder, words[1], patience, error);
    if (queue) {
        while (getchar() != EOF)
            continue;
        delivery_queue_stop(queue);
    }
    folder_deinit(&folder);
    return queue;
}

int main(int argc, char **argv)
{
    CLEANUP(invoker_deinit) struct invoker invoker;
    struct error error;

    invoker_init(&invoker);
    if (argc != 5)
        return EXIT_MISUSE;
    if ((strcmp(argv[1], "write") == 0 ? write_parts : deliver)(argv + 2, &invoker, &error))
        return EXIT_SUCCESS;
    print_notice("%s", error.message);
    return EXIT_FAILURE;
}

/* --rotate: a folder of traces. The session decides when one ends and the next begins. */
#include <sys/param.h>

#include "daemon/output/output.h"
#include "daemon/output/rotation/delivery_queue.h"
#include "daemon/output/rotation/finishing.h"
#include "daemon/output/rotation/hook.h"
#include "daemon/output/rotation/retention.h"
#include "lib/base/units.h"

struct folder_output {
    struct output output;
    const struct output_options *options;
    struct folder folder;
    bool started;
    struct delivery_queue *queue; /* once started, with --on-rotate */
    struct part part;             /* the newest */
    char *path;
    int fd;
};

static struct delivery_patience patience_for(uint64_t rotate)
{
    const uint64_t minute = 60 * SECOND;

    /* Longer parts make larger files, and a program that outlasts a part cannot keep up. */
    return (struct delivery_patience){.run = MIN(MAX(rotate, 5 * minute), 24 * 60 * minute),
                                      .first_pause = SECOND,
                                      .longest_pause = minute,
                                      .last_round = 10 * SECOND};
}

/* Takes over what earlier runs left. This waits for the first file: the run may fail to start. */
static bool start(struct folder_output *self, struct error *error)
{
    const struct output_options *options = self->options;

    self->started = true;
    recover_parts(&self->folder, options->on_rotate);
    if (options->keep)
        remove_oldest_traces(&self->folder, options->keep);

    CLEANUP(listing_deinit)
    struct listing earlier = folder_list(&self->folder, SUFFIX_FINISHED, NULL);
    self->part = earlier.newest;
    if (!options->on_rotate)
        return true;
    self->queue = delivery_queue_start(&self->folder, options->on_rotate,
                                       patience_for(options->rotate), error);
    return self->queue;
}

static int begin(struct output *output, const struct trace_header *header, struct error *error)
{
    struct folder_output *self = CONTAINER_OF(output, struct folder_output, output);

    if (!self->started && !start(self, error))
        return -1;

    /* If the clock is set back, names stay in order, or --keep would remove the newest. */
    self->part.milliseconds = MAX(header->start / MILLISECOND, self->part.milliseconds + 1);
    self->part.recording = header->recording_id;
    free(self->path);
    output->name = self->path = folder_path_of(&self->folder, &self->part, SUFFIX_PARTIAL);
    self->fd = folder_create(&self->folder, &self->part, SUFFIX_PARTIAL, error);
    return self->fd;
}

static bool end(struct output *output, struct error *error)
{
    struct folder_output *self = CONTAINER_OF(output, struct folder_output, output);

    if (close(take_fd(&self->fd)) != 0)
        return fail(error, "cannot write %s: %m", output->name);
    if (!finish_part(&self->folder, &self->part, self->queue, error))
        return false;
    if (self->options->keep)
        remove_oldest_traces(&self->folder, self->options->keep);
    if (self->queue)
        delivery_queue_notify(self->queue);
    return true;
}

static void close_output(struct output *output)
{
    struct folder_output *self = CONTAINER_OF(output, struct folder_output, output);

    if (self->queue)
        delivery_queue_stop(self->queue);
    folder_deinit(&self->folder);
    free(self->path);
    free(self);
}

static const struct output_operations operations = {begin, end, close_output};

struct output *folder_output_open(const struct output_options *options,
                                  const struct invoker *invoker, struct error *error)
{
    struct folder folder;

    if (strcmp(options->path, "-") == 0) {
        error_set(error, "cannot rotate standard output; give --output a folder");
        return NULL;
    }
    if ((options->on_rotate && !hook_check(options->on_rotate, error)) ||
        !folder_init(&folder, options->path, invoker, error))
        return NULL;

    struct folder_output *self = allocate(1, sizeof(*self));
    *self = (struct folder_output){.output = {&operations, .name = options->path},
                                   .options = options,
                                   .folder = folder,
                                   .fd = -1};
    return &self->output;
}

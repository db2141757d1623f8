#include "daemon/helper/downloads.h"

#include <poll.h>

#include "lib/base/units.h"

#define TICK (10 * MILLISECOND)
#define PATIENCE_IN_A_HURRY (150 * MILLISECOND)

enum {
    MAX_PENDING = 64 /* so that the socket never fills */
};

static char **find_pending(struct downloads *self, const char *build_id)
{
    vector_each (pending, &self->pending) {
        if (strcmp(*pending, build_id) == 0)
            return pending;
    }
    return NULL;
}

static void end_child(struct downloads *self)
{
    child_end(&self->child);
    vector_each (pending, &self->pending)
        free(*pending);
    vector_deinit(&self->pending);
}

/* Takes an answer that has arrived, and returns its file if it is the one that is wanted. */
static int take_answer(struct downloads *self, const char *wanted)
{
    AUTO_BYTES bytes = {0};
    AUTO_CLOSE int fd = -1;

    child_begin_task(&self->child, 0);
    if (channel_receive(&self->child.channel, &bytes, &fd) != CHANNEL_FILE)
        bytes.count = 0;

    struct cursor answer = bytes_cursor(&bytes);
    cursor_take(&answer, 1);

    const char *build_id = cursor_string(&answer);
    char **pending = find_pending(self, build_id);
    if (!pending) {
        warnings_add(self->warnings, "some debug files are missing, as kiri-helper stopped while "
                                     "it was downloading them");
        end_child(self);
        return -1;
    }
    free(*pending);
    vector_remove(&self->pending, pending - self->pending.items, 1);
    if (answer.left)
        warnings_add(self->warnings, "cannot download debug files from DEBUGINFOD_URLS: %s",
                     strerror(cursor_varint(&answer)));
    return strcmp(build_id, wanted) == 0 ? take_fd(&fd) : -1;
}

static bool has_answer(struct downloads *self, uint64_t timeout)
{
    return self->pending.count &&
           poll(&(struct pollfd){self->child.channel.fd, POLLIN, 0}, 1, timeout / MILLISECOND) > 0;
}

static bool start_child(struct downloads *self)
{
    struct error error;

    self->child.hurries |= self->source.hurries;
    if (self->child.pid || child_start(&self->child, &error))
        return true;
    warnings_add(self->warnings, "cannot use DEBUGINFOD_URLS: %s", error.message);
    end_child(self);
    self->is_off = true;
    return false;
}

static void order(struct downloads *self, const char *build_id)
{
    AUTO_BYTES bytes = {0};

    vector_push(&bytes, PLACE_BUILD_ID);
    bytes_add_string(&bytes, build_id);
    child_begin_task(&self->child, 0);
    if (channel_send(&self->child.channel, CHANNEL_FIND, &bytes, -1))
        vector_push(&self->pending, copy_string(build_id));
    else
        end_child(self);
}

static bool has_patience(struct downloads *self)
{
    bool hurries = self->source.hurries || child_is_in_a_hurry(&self->child);

    return self->source.waited < (hurries ? PATIENCE_IN_A_HURRY : self->patience);
}

static int find(struct debug_source *source, const char *build_id, bool *is_late)
{
    struct downloads *self = CONTAINER_OF(source, struct downloads, source);
    int fd = -1;

    while (has_answer(self, 0))
        take_answer(self, "");
    if (self->is_off || !start_child(self))
        return -1;

    bool is_full = self->pending.count == MAX_PENDING;
    if (!is_full && !find_pending(self, build_id))
        order(self, build_id);
    while (find_pending(self, build_id) && has_patience(self)) {
        if (has_answer(self, TICK))
            fd = take_answer(self, build_id);
        else
            source->waited += TICK;
    }
    *is_late = fd < 0 && (is_full || find_pending(self, build_id));
    if (*is_late)
        warnings_add(self->warnings,
                     "some debug files from DEBUGINFOD_URLS did not arrive in time; "
                     "run kiri-symbolize on the trace to name their code");
    return fd;
}

void downloads_init(struct downloads *downloads, struct warnings *warnings, uint64_t patience)
{
    const char *urls = getenv("DEBUGINFOD_URLS") ?: "";

    *downloads =
        (struct downloads){{.find = find}, warnings, patience, .is_off = !urls[strspn(urls, " ")]};
    child_init(&downloads->child, "download");
}

void downloads_deinit(struct downloads *downloads)
{
    end_child(downloads);
    child_deinit(&downloads->child);
}

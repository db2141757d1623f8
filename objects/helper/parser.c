#include "objects/helper/parser.h"

#include <malloc.h>
#include <poll.h>

#include "lib/base/clock.h"
#include "lib/base/id_map.h"
#include "objects/elf/lazy_section.h"
#include "objects/helper/requests.h"
#include "objects/symbols.h"
#include "objects/tables/channel.h"

enum {
    REST_SECONDS = 2
};

/* The helper can open nothing, so the daemon does. */
static int find_through_daemon(enum file_place place, const char *name)
{
    struct channel daemon = {.fd = HELPER_SOCKET};
    AUTO_BYTES bytes = {0};
    int fd = -1;

    vector_push(&bytes, place);
    bytes_add_string(&bytes, name);
    if (!channel_send(&daemon, CHANNEL_FIND, &bytes, -1) ||
        channel_receive(&daemon, &bytes, &fd) != CHANNEL_FILE)
        _exit(EXIT_FAILURE);
    return fd;
}

static void forget(struct id_map *subjects, uint64_t key)
{
    AUTO_FREE struct subject *subject = id_map_remove(subjects, key);

    if (subject)
        subject_deinit(subject);
}

/* Takes over `*fd` if the file is new. */
static void answer(struct id_map *subjects, struct cursor message, int *fd, byte_vector *reply)
{
    struct request_header header;

    cursor_copy(&message, &header, sizeof(header));

    const char *path = cursor_string(&message);
    struct subject *subject = id_map_get(subjects, header.key);
    if (!subject) {
        subject = allocate(1, sizeof(*subject));
        subject->file = (struct object_file){
            take_fd(fd),        -1, copy_string(path), header.size, header.modified, header.effort,
            find_through_daemon};
        id_map_put(subjects, header.key, subject);
    }
    request_answer(&(struct request){header.kind, subject, &subject->file, message}, reply);
    forget(subjects, 0);
}

static bool serve_one(struct id_map *subjects)
{
    struct channel daemon = {.fd = HELPER_SOCKET};
    AUTO_BYTES message = {0};
    AUTO_BYTES reply = {0};
    AUTO_CLOSE int fd = -1;

    switch (channel_receive(&daemon, &message, &fd)) {
    case CHANNEL_REQUEST:
        answer(subjects, bytes_cursor(&message), &fd, &reply);
        return channel_send(&daemon, CHANNEL_REPLY, &reply, -1);
    case CHANNEL_FORGET:
        for (struct cursor keys = bytes_cursor(&message); keys.left;)
            forget(subjects, cursor_varint(&keys));
        malloc_trim(0);
        return true;
    default:
        return false;
    }
}

/* At intervals, until a request comes or there is no more memory to give back. */
static void rest(const struct id_map *subjects, uint64_t *rested_at)
{
    struct pollfd daemon = {HELPER_SOCKET, .events = POLLIN};

    for (int rests = 0; rests < RESTS_TO_RELEASE;) {
        if (monotonic_now() - *rested_at >= REST_SECONDS * SECOND) {
            id_map_each (struct subject, subject, subjects) {
                if (subject->symbols)
                    symbols_rest(subject->symbols);
            }
            malloc_trim(0);
            *rested_at = monotonic_now();
            rests++;
        }
        if (ppoll(&daemon, 1, &(struct timespec){.tv_sec = REST_SECONDS}, NULL) != 0)
            return;
    }
}

void parser_serve(void)
{
    struct id_map subjects = {0};
    uint64_t rested_at = monotonic_now();

    /* Left to itself, glibc raises this after the first large table, and keeps the memory. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    while (serve_one(&subjects))
        rest(&subjects, &rested_at);
}

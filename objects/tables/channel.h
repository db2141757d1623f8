/* The socket between the daemon and a helper. A message is some bytes, and perhaps a descriptor. */
#pragma once

#include <stdbool.h>

#include "lib/base/bytes.h"

enum {
    HELPER_SOCKET = 3, /* the helper's descriptor for it */
    MAX_MESSAGE_SIZE = 256 << 20,
};

enum channel_message {
    CHANNEL_BROKEN,  /* not a message: the end, giving up, or one that is too large */
    CHANNEL_READY,   /* a helper's first: nothing, or as a string why it cannot work */
    CHANNEL_REQUEST, /* request.h */
    CHANNEL_REPLY,
    CHANNEL_FORGET, /* keys of earlier requests, as varints */
    CHANNEL_FIND,   /* wants a file: a byte of `enum file_place`, and a string */
    CHANNEL_FILE,   /* the same bytes, and the descriptor if there is such a file */
};

struct channel {
    int fd;

    /* Called instead of blocking, with POLLIN or POLLOUT. False gives up. NULL blocks. */
    bool (*wait)(struct channel *self, short events);
};

/* `fd` may be -1, and stays the caller's. */
bool channel_send(struct channel *channel, enum channel_message kind, const byte_vector *bytes,
                  int fd);

/* Replaces `bytes`. Sets `*fd` to a descriptor or -1; if `fd` is NULL, none is accepted. */
enum channel_message channel_receive(struct channel *channel, byte_vector *bytes, int *fd);

#include "objects/tables/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

struct channel_header {
    uint32_t kind, size;
};

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Moves all of `part`. The descriptor goes with its first byte. */
static bool transfer(struct channel *channel, short direction, struct iovec part,
                     union descriptor_space *descriptor)
{
    int flags = channel->wait ? MSG_DONTWAIT : 0;

    while (part.iov_len) {
        struct msghdr message = {.msg_iov = &part,
                                 .msg_iovlen = 1,
                                 .msg_control = descriptor,
                                 .msg_controllen = descriptor ? CMSG_LEN(sizeof(int)) : 0};
        ssize_t moved = direction == POLLOUT
                            ? sendmsg(channel->fd, &message, flags | MSG_NOSIGNAL)
                            : recvmsg(channel->fd, &message, flags | MSG_CMSG_CLOEXEC);

        if (moved < 0 && (errno == EINTR ||
                          (errno == EAGAIN && channel->wait && channel->wait(channel, direction))))
            continue;
        if (moved <= 0)
            return false;
        part = (struct iovec){(char *)part.iov_base + moved, part.iov_len - moved};
        descriptor = NULL;
    }
    return true;
}

bool channel_send(struct channel *channel, enum channel_message kind, const byte_vector *bytes,
                  int fd)
{
    struct channel_header header = {kind, bytes->count};
    union descriptor_space descriptor = {
        .header = {.cmsg_len = CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS}};

    memcpy(CMSG_DATA(&descriptor.header), &fd, sizeof(fd));
    return bytes->count <= MAX_MESSAGE_SIZE &&
           transfer(channel, POLLOUT, (struct iovec){&header, sizeof(header)},
                    fd < 0 ? NULL : &descriptor) &&
           transfer(channel, POLLOUT, (struct iovec){bytes->items, bytes->count}, NULL);
}

enum channel_message channel_receive(struct channel *channel, byte_vector *bytes, int *fd)
{
    struct channel_header header;
    union descriptor_space descriptor = {0};
    AUTO_CLOSE int received = -1;
    bool has_header =
        transfer(channel, POLLIN, (struct iovec){&header, sizeof(header)}, fd ? &descriptor : NULL);

    if (descriptor.header.cmsg_type == SCM_RIGHTS)
        memcpy(&received, CMSG_DATA(&descriptor.header), sizeof(received));
    if (!has_header || header.kind > CHANNEL_FILE || header.size > MAX_MESSAGE_SIZE)
        return CHANNEL_BROKEN;
    vector_reserve(bytes, header.size);
    bytes->count = header.size;
    if (!transfer(channel, POLLIN, (struct iovec){bytes->items, bytes->count}, NULL))
        return CHANNEL_BROKEN;
    if (fd)
        *fd = take_fd(&received);
    return header.kind;
}

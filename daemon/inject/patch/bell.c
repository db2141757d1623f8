#include "daemon/inject/patch/bell.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/socket.h>

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

/* Room for a message that carries one descriptor. */
struct parcel {
    int ends[2];
    struct msghdr message;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
};

/* Before Linux 6.3 there is no flag for code, nor need of one. */
int bell_create(struct error *error)
{
    AUTO_CLOSE int bell = memfd_create("kiri-bell", MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_EXEC);

    if (bell < 0)
        bell = memfd_create("kiri-bell", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (write(bell, bell_code, bell_code_size) == (ssize_t)bell_code_size &&
        ftruncate(bell, page_size()) == 0 &&
        fcntl(bell, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return take_fd(&bell);
    error_set(error, "cannot make a file in memory for a uprobe: %m");
    return -1;
}

static bool send_bell(int bell, int their_end, const struct borrower *borrower, struct error *error)
{
    AUTO_CLOSE int end = syscall(SYS_pidfd_getfd, borrower->stop.pidfd, their_end, 0);
    struct parcel parcel = {.control.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};

    parcel.message =
        (struct msghdr){.msg_control = &parcel.control, .msg_controllen = sizeof(parcel.control)};
    memcpy(CMSG_DATA(&parcel.control.header), &bell, sizeof(bell));
    return (end >= 0 && sendmsg(end, &parcel.message, MSG_DONTWAIT | MSG_NOSIGNAL) == 0) ||
           fail(error, "cannot hand it a file: %m");
}

/* The target's descriptor, or -1. */
static int receive_bell(uint64_t room, struct parcel *parcel, struct borrower *borrower,
                        struct error *error)
{
    int theirs = -1;

    parcel->message =
        (struct msghdr){.msg_control = (void *)(room + offsetof(struct parcel, control)),
                        .msg_controllen = sizeof(parcel->control)};
    if (!process_memory_write(&borrower->memory, room, parcel, sizeof(*parcel), error) ||
        !borrower_call(borrower,
                       SYSTEM_CALL(recvmsg, parcel->ends[1],
                                   room + offsetof(struct parcel, message),
                                   MSG_DONTWAIT | MSG_CMSG_CLOEXEC),
                       NULL, error))
        return -1;
    if (process_memory_read(&borrower->memory, room + offsetof(struct parcel, control),
                            &parcel->control, sizeof(parcel->control)) &&
        parcel->control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&theirs, CMSG_DATA(&parcel->control.header), sizeof(theirs));
    else
        error_set(error, "it can open no more files");
    return theirs;
}

/* A socket gets a file to any user in any container, which no path does. */
bool bell_map(int bell, const struct arena *arena, struct borrower *borrower, struct error *error)
{
    uint64_t room = arena_private_page(arena) + page_size() / 2;
    struct parcel parcel = {0};
    struct error ignored;

    if (!borrower_call(borrower,
                       SYSTEM_CALL(socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, room), NULL,
                       error))
        return false;
    if (!process_memory_read(&borrower->memory, room, parcel.ends, sizeof(parcel.ends)))
        return fail(error, "cannot read its memory");

    int theirs = send_bell(bell, parcel.ends[0], borrower, error)
                     ? receive_bell(room, &parcel, borrower, error)
                     : -1;
    bool is_mapped = theirs >= 0 && borrower_call(borrower,
                                                  SYSTEM_CALL(mmap, arena_bell(arena), page_size(),
                                                              PROT_READ | PROT_EXEC,
                                                              MAP_PRIVATE | MAP_FIXED, theirs),
                                                  NULL, error);
    int opened[] = {parcel.ends[0], parcel.ends[1], theirs};

    for (size_t i = 0; i < COUNT_OF(opened) && opened[i] >= 0; i++)
        borrower_call(borrower, SYSTEM_CALL(close, opened[i]), NULL, &ignored);
    return is_mapped;
}

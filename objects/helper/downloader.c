#include "objects/helper/downloader.h"

#include <dlfcn.h>
#include <errno.h>

#include "objects/tables/channel.h"

#define LIBRARY "libdebuginfod.so.1"

enum {
    THREAD_COUNT = 4
};

bool downloader_init(struct downloader *downloader, struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);

    *downloader = (struct downloader){
        library ? dlsym(library, "debuginfod_begin") : NULL,
        library ? dlsym(library, "debuginfod_find_debuginfo") : NULL,
        PTHREAD_MUTEX_INITIALIZER,
        PTHREAD_MUTEX_INITIALIZER,
    };
    return (downloader->begin && downloader->find) ||
           fail(error, "%s; install libdebuginfod1", dlerror());
}

/* After a failure other than "no such file", the answer ends in the number of its cause. */
static bool serve_one(struct downloader *downloader, debuginfod_client *client)
{
    struct channel daemon = {.fd = HELPER_SOCKET};
    AUTO_BYTES bytes = {0};

    pthread_mutex_lock(&downloader->receiving);
    enum channel_message kind = channel_receive(&daemon, &bytes, NULL);
    pthread_mutex_unlock(&downloader->receiving);
    if (kind != CHANNEL_FIND)
        return false;

    struct cursor wanted = bytes_cursor(&bytes);
    cursor_take(&wanted, 1);

    const unsigned char *build_id = (const unsigned char *)cursor_string(&wanted);
    AUTO_CLOSE int fd = client ? downloader->find(client, build_id, 0, NULL) : -ENOMEM;
    if (fd < 0 && fd != -ENOENT)
        bytes_add_varint(&bytes, -fd);
    pthread_mutex_lock(&downloader->sending);
    bool sent = channel_send(&daemon, CHANNEL_FILE, &bytes, fd);
    pthread_mutex_unlock(&downloader->sending);
    return sent;
}

static void *serve(void *argument)
{
    struct downloader *downloader = argument;

    pthread_mutex_lock(&downloader->sending); /* the first call sets up libcurl */
    debuginfod_client *client = downloader->begin();
    pthread_mutex_unlock(&downloader->sending);
    while (serve_one(downloader, client))
        continue;
    _exit(EXIT_SUCCESS);
}

void downloader_serve(struct downloader *downloader)
{
    pthread_t thread;

    for (int i = 1; i < THREAD_COUNT; i++)
        pthread_create(&thread, NULL, serve, downloader);
    serve(downloader);
}

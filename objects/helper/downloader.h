/* The helper's other role, and the only network code: it fetches debug files by build id. */
#pragma once

#include <elfutils/debuginfod.h>
#include <pthread.h>

#include "lib/base/error.h"

struct downloader {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_find_debuginfo) *find;
    pthread_mutex_t receiving, sending;
};

/* Loads libdebuginfod, which brings some thirty libraries that no other role needs. */
bool downloader_init(struct downloader *downloader, struct error *error);

/* Answers each CHANNEL_FIND on HELPER_SOCKET, several at a time, until that is closed. */
void downloader_serve(struct downloader *downloader);

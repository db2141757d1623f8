/*
 * The folder of a rotated recording. Each part of the recording has a stem, such as
 * kiri-20260301T120000.000Z-5f3a9c01, and the suffixes of its files say what state it is in. The
 * folder holds all state, so it survives a crash, and memory does not grow with the run.
 *
 * Only a regular file with exactly such a name, owned by root or the invoker, is ever touched.
 * Every function but init and deinit may be called from any thread.
 */
#pragma once

#include <stdint.h>

#include "daemon/core/invoker.h"

#define SUFFIX_PARTIAL ".partial"         /* being written, or left by a crash */
#define SUFFIX_FINISHED ".trace"          /* never changes again */
#define SUFFIX_DAMAGED ".damaged"         /* not readable as a trace, and left for the user */
#define SUFFIX_UNDELIVERED ".undelivered" /* empty, beside a trace that --on-rotate is owed */

struct part {
    uint64_t milliseconds; /* since the Unix epoch */
    uint32_t recording;    /* keeps apart the names of different machines */
    uint64_t size;         /* of the file that was listed */
};

/* Returned by value, so that `part_name(...).text` can be an argument. */
struct part_name {
    char text[64];
};

struct part_name part_name(const struct part *part, const char *suffix);

struct folder {
    int fd;     /* holds the lock */
    char *path; /* absolute */
    const struct invoker *invoker;
};

/* Creates the folder if need be. Fails if another daemon records there. */
bool folder_init(struct folder *folder, const char *path, const struct invoker *invoker,
                 struct error *error);
void folder_deinit(struct folder *folder);

/* Of the parts that have a file with some suffix. */
struct listing {
    VECTOR(struct part) oldest; /* in order; of a large folder only the first thousand or so */
    struct part newest;
    uint64_t count, size; /* of all of them */
};

/* Lists the parts later than `after`, or all if that is NULL. Warns of a failure. */
struct listing folder_list(const struct folder *folder, const char *suffix,
                           const struct part *after);
void listing_deinit(struct listing *listing);

char *folder_path_of(const struct folder *folder, const struct part *part, const char *suffix);
bool folder_has(const struct folder *folder, const struct part *part, const char *suffix);

/* A descriptor of the new file, or -1. */
int folder_create(const struct folder *folder, const struct part *part, const char *suffix,
                  struct error *error);

bool folder_rename(const struct folder *folder, const struct part *part, const char *from,
                   const char *to, struct error *error);

/* A file that is already gone counts as removed. Warns of a failure. */
bool folder_remove(const struct folder *folder, const struct part *part, const char *suffix);

/*
 * The daemon parses no file of a target's. It sends the descriptor to kiri-helper, which has no
 * privileges, and gets plain tables back. A helper that is killed or stalls is replaced and asked
 * again. One that crashes on a file, or takes too long over it, is asked for less of that file.
 */
#pragma once

#include "daemon/core/warnings.h"
#include "daemon/helper/child.h"
#include "objects/tables/request.h"

struct helper;

/* Borrows `warnings`. Its process starts at the first request, and dies with that thread. */
struct helper *helper_create(struct warnings *warnings);
void helper_destroy(struct helper *helper);

/* Starts the process now, to learn whether that works. */
bool helper_start(struct helper *helper, struct error *error);

/*
 * Waits for the answer, which replaces `reply` and is not to be trusted. If there is none, leaves
 * that empty and adds a warning. `file` and `arguments` may be NULL. Threads take turns.
 */
bool helper_ask(struct helper *helper, enum request_kind kind, const struct object_file *file,
                const byte_vector *arguments, byte_vector *reply);

/* A file that is asked about again and again, so that the helper keeps it. Starts zeroed. */
struct helper_subject {
    uint64_t key;
    uint64_t input_size; /* of its debug files */
    enum effort effort;
    bool has_crashed;
    uint64_t missed_in; /* 1 + the round in which a debug file came too late; or 0 */
};

bool helper_ask_again(struct helper *helper, struct helper_subject *subject, enum request_kind kind,
                      const struct object_file *file, const byte_vector *arguments,
                      byte_vector *reply);

/* Never waits. */
void helper_forget(struct helper *helper, const struct helper_subject *subject);

/* Runs on the thread that asks, at least every 10 ms of a wait. It must not ask. May be NULL. */
void helper_set_chore(struct helper *helper, struct chore *chore);

/* From now on a helper that hangs is soon given up. Never waits. */
void helper_hurry(struct helper *helper);

/* Where to look for debug files that are not installed. Embedded in its implementation. */
struct debug_source {
    /* A descriptor or -1. Sets `*is_late` if the file may yet come. */
    int (*find)(struct debug_source *self, const char *build_id, bool *is_late);

    atomic_bool hurries;
    uint64_t waited; /* in this round */
};

void helper_set_debug_source(struct helper *helper, struct debug_source *source);

/* Names may change from here on: subjects whose debug files were late are read again. */
void helper_begin_round(struct helper *helper);

/* A recording has two, so that slow DWARF never keeps a sample from being unwound. */
struct helpers {
    struct helper *tables; /* the draining thread's */
    struct helper *names;  /* the recorder's thread's */
};

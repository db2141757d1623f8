/* The daemon's end of its link with a guardian. For one thread. */
#pragma once

#include "daemon/inject/guardian/protocol.h"
#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "objects/tables/patch_plan.h"

struct guardian_link {
    pid_t pid; /* 0 until it is started */
    int socket, news;
    off_t read; /* of the news */
    byte_vector bytes;
    bool is_gone;
};

struct guardian_task {
    enum counting counting;
    const word_list *globs, *tables;
    uint64_t period; /* of the hooks; 0 for none */
    int bell;
};

bool guardian_start(struct guardian_link *link, const struct guardian_task *task,
                    struct error *error);

/* The guardian then restores whatever is left. Unless it `lingers` for that, waits for its end. */
void guardian_let_go(struct guardian_link *link, bool lingers);

void guardian_order(struct guardian_link *link, struct order order);

/* The next piece of news, which lasts until the one after; false if there is none yet. */
bool guardian_next_news(struct guardian_link *link, enum news_kind *kind, struct cursor *body);

/* Until the guardian has answered something, or is gone. */
void guardian_await(struct guardian_link *link, uint64_t timeout);

/* Opens what the guardian has open as `fd`. */
int guardian_open(const struct guardian_link *link, int fd, int flags);

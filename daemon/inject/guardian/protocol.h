/*
 * The guardian is the process that changes targets. The daemon starts it in a session of its own,
 * under another name and with every signal blocked, so that nothing that happens to the daemon can
 * cut a change short. When the daemon is gone it restores every target, and ends.
 *
 * Orders reach it through a socket. Its news goes into a file that only grows, so it never waits
 * for a daemon that has been stopped; a byte on the socket says that there is an answer.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Its arguments are three numbers: an `enum counting`, the hooks' period and how many tables there
 * are. The tables' requests follow, and then the patterns.
 */
#define GUARDIAN_NAME "kiri-guardian"

enum counting {
    COUNT_NOTHING,
    COUNT_CALLS,
    COUNT_CALLERS,
};

enum {
    GUARDIAN_SOCKET = 3,
    GUARDIAN_NEWS = 4,
    GUARDIAN_BELL = 5, /* if there is a period or a table */
};

enum order_kind {
    ORDER_ATTACH, /* to a named process; answered by NEWS_READY or NEWS_FAILURE */
    ORDER_LAUNCH, /* likewise, to a command that is about to call exec */
    ORDER_JOIN,   /* to a descendant that existed already; answered by NEWS_READY */
    ORDER_LOOK,   /* at a process that is to be counted, as it is new or has mapped code */
    ORDER_PERIOD, /* the hooks' is now `time` bytes */
    ORDER_REPORT, /* the calls up to `time`; answered by NEWS_READY */
    ORDER_DETACH, /* likewise, and then restores all; answered by NEWS_DETACHED */
};

struct order {
    enum order_kind kind;
    pid_t pid;
    uint64_t time;
};

enum news_kind {
    NEWS_FILE,        /* struct file_news, and its path */
    NEWS_PLAN,        /* struct plan_news, and the plan */
    NEWS_PATCH,       /* struct patch_news, and an `enum site_trouble` for each stub or for none */
    NEWS_RETIRED,     /* struct patch_news: its object has gone */
    NEWS_CALLS,       /* struct calls_news, and some struct call_row */
    NEWS_TABLES,      /* the number of a plan, as 32 bits, and some struct table_gain */
    NEWS_STUBS,       /* struct stubs_news, and the entry of each */
    NEWS_MODULE,      /* struct module_news, an object's path, and functions, each with a refusal */
    NEWS_NAMED_CALLS, /* struct calls_news, that path, and rows: count, function, whether a caller,
                         caller */
    NEWS_MATCH,       /* the index of a glob that has matched, as a size_t */
    NEWS_WARNING,     /* a text for the trace */
    NEWS_NOTICE,      /* a text for the terminal */
    NEWS_FAILURE,     /* a text that ends the recording */
    NEWS_READY,       /* the struct order that is answered */
    NEWS_DETACHED,    /* struct detached_news */
};

struct news_header {
    enum news_kind kind;
    uint32_t size;
};

/* Files and plans are numbered from 1. */
struct file_news {
    int fd, root_fd; /* the guardian's, which stay open */
};

struct plan_news {
    uint32_t number, file;
};

struct patch_news {
    pid_t pid;
    uint32_t plan;
    uint64_t time;
    uint64_t bias, code; /* `code` is 0 if nothing could be patched */
    uint64_t bell;
};

/* More stubs in a pool. */
struct stubs_news {
    pid_t pid;
    uint64_t code;
};

struct module_news {
    bool is_gap; /* its functions are counted, but also ran uncounted just now */
};

struct calls_news {
    pid_t pid;
    uint32_t plan;
    uint64_t since, time;
};

struct call_row {
    uint32_t stub;
    uint32_t caller_file; /* 0 if not known */
    uint64_t caller;      /* an address within the call, as in that file */
    uint64_t count;
    bool by_caller;
};

struct detached_news {
    uint64_t longest_hold;
    bool lingers; /* for a process that cannot be restored yet */
};

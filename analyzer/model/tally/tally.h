/*
 * A tally sums one metric of the inputs as they are read: equal functions, frames and threads of
 * any input get one id, and each stack one weight. It keeps every frame. fold.h takes a profile
 * from it, at any moment and as often as wanted. Strings go in as raw bytes and are kept printable.
 * Id 0 of each kind means none.
 */
#pragma once

#include "analyzer/model/tally/curve.h"
#include "analyzer/model/tally/frame_tree.h"
#include "analyzer/model/tally/identity.h"
#include "analyzer/model/tally/levels.h"
#include "analyzer/model/tally/stretches.h"
#include "analyzer/model/tally/table_history.h"
#include "analyzer/model/tally/timeline.h"
#include "analyzer/model/tally/uncounted.h"
#include "analyzer/model/tally/wait_sums.h"
#include "lib/base/error.h"

enum tally_limit {
    MAX_FRAMES = 8000000, /* and as many stacks, and pairs of caller and callee */
    MAX_NAMES = 2000000,  /* functions, threads, or strings */
    MAX_NAME_BYTES = 256 << 20,
    MAX_TABLES = 1000,
    MAX_NOTES = 50,
    MAX_METRICS = 1000,
};

/* Sums of amounts and of calls stay below this, so that adding two never overflows. */
#define MAX_AMOUNT (UINT64_C(1) << 62)

/*
 * A small trace can name one long string or inline chain millions of times. So reading an input may
 * take only so much work, in bytes hashed, and each of its samples allows a little more.
 */
#define WORK_AN_INPUT (INT64_C(8) << 30)
#define WORK_A_SAMPLE 1024
#define WORK_OF_A_FRAME 64

struct tally_thread {
    struct thread thread;
    uint32_t process;
};

struct tally_process {
    uint32_t pid;
    bool has_calls;
};

struct tally_calls {
    uint32_t process; /* 0 unless the selection groups by process */
    uint32_t caller, function;
    uint64_t count;
};

/* One file, as far as it has been read. */
struct tally_input {
    const char *target, *host;
    bool imported;       /* from another tool: it has a period and none of the rest */
    uint64_t period;     /* what one sample, or one count of folded input, nominally stands for */
    uint64_t start, end; /* in nanoseconds since the Unix epoch, selected or not */
    uint64_t recording, frequency, max_stack, features;
    uint64_t damaged_samples;
    bool damaged, unfinished;
};

enum function_use {
    USE_SAMPLED = 1 << 0,
    USE_COUNTED = 1 << 1,
};

typedef VECTOR(struct function) function_list;
typedef VECTOR(struct tally_thread) thread_list;

/* What the last input adds to the functions and the tables when it ends. */
struct unsettled {
    VECTOR(uint8_t) uses; /* by function */
    struct table_history tables;
};

struct tally {
    const struct selection *selection;
    bool by_thread;    /* stacks are kept apart by thread */
    uint64_t from, to; /* the selected time, since the Unix epoch; `to` is not part of it */

    struct metric metric;          /* its name is NULL until an input has it */
    VECTOR(struct metric) offered; /* all that the inputs hold, besides time */
    VECTOR(struct tally_input) inputs;
    uint32_t inputs_without_metric;
    uint32_t run; /* the last input's, from 1: the files of one recording share it */

    struct string_pool *pool;
    VECTOR(const char *) strings;
    function_list functions;
    struct identities identities;
    uint32_t other;      /* the function [other] */
    thread_list threads; /* selected or not */
    VECTOR(struct tally_process) processes;
    struct frame_tree frames;
    VECTOR(struct stack) stacks; /* whose nodes are frames; a level's weights are in `levels` */
    struct levels levels;
    struct curve_builder curve;
    VECTOR(uint64_t)
    managed_bytes; /* by stack: what its callers allocated, if it is a collection */
    VECTOR(struct tally_calls) calls;
    struct uncounted uncounted;
    table_list tables;
    struct unsettled unsettled;
    struct timeline_builder timeline;
    struct wait_roles wait_roles;
    struct wait_sums waits;
    struct stretches stretches;
    struct intern_table string_ids, thread_ids, process_ids, thread_frames, call_ids;
    VECTOR(uint32_t) stack_plus_one; /* by frame or, if kept by thread, by one of `thread_frames` */
    struct intern_table recordings, runs, notes;

    uint64_t all_amounts, all_calls, label_bytes;
    uint64_t losses[TRACE_LOSS_CAUSES];
    uint64_t calls_misfit[2]; /* how far the stored calls overshoot or miss `from` and `to` */
    bool uneven;              /* some sample does not stand for one period */
    uint64_t surplus;         /* the time, beyond one period each, of samples that stand for more */
    int64_t work_left;
    bool overflowed; /* a sum passed MAX_AMOUNT */
};

/* `selection` must outlive the tally. */
void tally_init(struct tally *tally, const struct selection *selection);
void tally_deinit(struct tally *tally);

/* Defines a metric that an input holds, and lists it among those on offer. */
struct metric tally_metric(struct tally *tally, const char *name, enum unit unit, bool is_level);

/*
 * Starts an input, which lasts until the next one starts. Fails if its metric cannot be added to
 * the earlier ones'. Inputs come in order of their starts, so folded stacks come first.
 */
bool tally_begin_input(struct tally *tally, const struct tally_input *input, struct metric metric,
                       struct error *error);

static inline struct tally_input *tally_last_input(const struct tally *tally)
{
    return &tally->inputs.items[tally->inputs.count - 1];
}

/* Applies --from and --to. `starts` are those of the first and the last input. */
bool tally_select_time(struct tally *tally, struct span starts, struct error *error);

/* The selected part of an input's time; false if it has none. */
bool tally_selects_input(const struct tally *tally, const struct tally_input *input,
                         struct span *selected);

/* Applies what is unsettled to the tally's functions and tables, or to copies of them. */
void tally_settle(const struct tally *tally, function_list *functions, table_list *tables);

uint32_t tally_string(struct tally *tally, const char *raw);

static inline const char *tally_text(struct tally *tally, const char *raw)
{
    uint32_t id = tally_string(tally, raw);

    return tally->strings.items[id];
}

/* The function of a marker that no input need have. */
uint32_t tally_marker(struct tally *tally, const char *name);

uint32_t tally_process(struct tally *tally, const char *host, uint32_t pid);
uint32_t tally_thread(struct tally *tally, const char *host, const struct trace_thread *thread);

/* The stack that this thread's samples at this frame add to. */
uint32_t tally_stack(struct tally *tally, uint32_t thread, uint32_t frame);

/* False if the amount is too much, which tally_check then says. */
static inline bool tally_admits(struct tally *tally, uint64_t amount)
{
    tally->overflowed |= amount > MAX_AMOUNT - tally->all_amounts;
    tally->all_amounts += tally->overflowed ? 0 : amount;
    return !tally->overflowed;
}

/* Adds to a flow. */
static inline void tally_weight(struct tally *tally, uint32_t thread, uint32_t stack,
                                const struct weight *weight)
{
    if (!tally_admits(tally, weight->amount))
        return;
    weight_add(&tally->threads.items[thread].thread.weight, weight);
    weight_add(&tally->stacks.items[stack].weight, weight);
}

void tally_calls(struct tally *tally, struct tally_calls calls);

/* Forgets the flow's amounts and the calls so far, and selects only the time from here on. */
void tally_start_over(struct tally *tally);

/* A warning that is given once however many inputs repeat it. `text` is printable already. */
void tally_note(struct tally *tally, const char *text);

/* Fails if the tally has grown past a limit. */
bool tally_check(const struct tally *tally, struct error *error);

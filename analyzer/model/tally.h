/*
 * A tally sums the inputs as they are read: equal functions, frames and threads of any input get
 * one id, and each stack one weight. It keeps every frame; fold.h shapes it into a profile.
 * Strings go in as raw bytes and are kept printable. Id 0 of each kind means none.
 */
#pragma once

#include "analyzer/model/timeline.h"
#include "lib/base/error.h"

enum tally_limit {
    MAX_FRAMES = 8000000, /* and as many stacks, and pairs of caller and callee */
    MAX_NAMES = 2000000,  /* functions, threads, or strings */
    MAX_NAME_BYTES = 256 << 20,
    MAX_TABLES = 1000,
    MAX_NOTES = 50,
};

/* Sums of time and of calls stay below this, so that adding two never overflows. */
#define MAX_AMOUNT (UINT64_C(1) << 62)

/*
 * A small trace can name one long string or inline chain millions of times. So reading an input may
 * take only so much work, in bytes hashed, and each of its samples allows a little more.
 */
#define WORK_AN_INPUT (INT64_C(8) << 30)
#define WORK_A_SAMPLE 1024
#define WORK_OF_A_FRAME 64

struct frame {
    uint32_t parent, function;
    uint32_t file, line; /* a string; both 0 unless the selection is by line */
    uint32_t inlined;
};

/* Frames are interned, so a parent's id is less than its children's. */
uint32_t frame_intern(struct intern_table *frames, struct frame frame);

static inline struct frame frame_at(const struct intern_table *frames, uint32_t id)
{
    return *(const struct frame *)intern_key(frames, id, NULL);
}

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

struct tally {
    struct profile *profile; /* receives the strings, the tables and the summary's figures */
    const struct selection *selection;
    bool by_thread;    /* stacks are kept apart by thread */
    uint64_t origin;   /* the start of the earliest input, in nanoseconds since the Unix epoch */
    uint64_t from, to; /* the selected time, likewise; `to` is not part of it */

    VECTOR(const char *) strings;
    VECTOR(struct function) functions;
    VECTOR(struct tally_thread) threads; /* selected or not */
    VECTOR(struct tally_process) processes;
    struct intern_table frames;
    VECTOR(struct stack) stacks; /* whose nodes are frames */
    VECTOR(struct tally_calls) calls;
    struct timeline_builder timeline;
    struct intern_table string_ids, function_ids, thread_ids, process_ids, stack_ids, call_ids;
    struct intern_table hosts, recordings, notes;

    uint64_t all_calls, label_bytes;
    uint64_t losses[TRACE_CUT_BY_MAX_STACK + 1];
    uint32_t inputs_with_calls, inputs_with_callers, inputs_with_waiting;
    uint64_t calls_misfit[2]; /* how far the stored calls overshoot or miss `from` and `to` */
    uint64_t last_time;       /* the end of the latest input, selected or not */
    int64_t work_left;
    bool overflowed; /* a sum passed MAX_AMOUNT */
};

/* `selection` must outlive the tally. */
void tally_init(struct tally *tally, struct profile *profile, const struct selection *selection);
void tally_deinit(struct tally *tally);

uint32_t tally_string(struct tally *tally, const char *raw);

static inline const char *tally_text(struct tally *tally, const char *raw)
{
    uint32_t id = tally_string(tally, raw);

    return tally->strings.items[id];
}

uint32_t tally_function(struct tally *tally, const struct trace_function *function);

/* A stand-in for a module, a group or [other]. `name` is printable already. */
uint32_t tally_pseudo_function(struct tally *tally, enum function_role role, const char *name);

uint32_t tally_process(struct tally *tally, const char *host, uint32_t pid);
uint32_t tally_thread(struct tally *tally, const char *host, const struct trace_thread *thread);

/* The stack that this thread's samples at this frame add to. */
uint32_t tally_stack(struct tally *tally, uint32_t thread, uint32_t frame);

static inline void tally_weight(struct tally *tally, uint32_t thread, uint32_t stack,
                                const struct weight *weight)
{
    struct weight *recorded = &tally->profile->summary.recorded;

    if (weight->time > MAX_AMOUNT - recorded->time) {
        tally->overflowed = true;
        return;
    }
    weight_add(recorded, weight);
    weight_add(&tally->threads.items[thread].thread.weight, weight);
    weight_add(&tally->stacks.items[stack].weight, weight);
}

void tally_calls(struct tally *tally, struct tally_calls calls);

/* A warning that is given once however many inputs repeat it. `text` is printable already. */
void tally_note(struct tally *tally, const char *text);

/* Fails if the tally has grown past a limit. */
bool tally_check(const struct tally *tally, struct error *error);

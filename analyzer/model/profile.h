/*
 * A profile is all that was selected from the inputs, folded into one tree of stacks. Reports only
 * read it. Its size follows the number of distinct stacks, not of samples.
 *
 * Every string is printable (lib/base/text.h: valid UTF-8, no control characters), never NULL, ""
 * where unknown, and lasts as long as the profile. A report escapes only its own syntax.
 * Functions, threads and nodes are indexed by id, and id 0 of each is a blank that means none.
 */
#pragma once

#include "analyzer/model/delays.h"
#include "analyzer/model/string_pool.h"
#include "analyzer/model/summary.h"
#include "analyzer/model/weight.h"
#include "lib/base/intern.h"
#include "lib/base/units.h"
#include "lib/origin/origin.h"

#define OTHER_FUNCTION "[other]"     /* takes the weight of what a selection left without a frame */
#define SHARED_CODE " [shared code]" /* ends the name of a body that several functions have */

#define NONE_IS_MINE "None of the functions seems to be yours; --source-root DIR says which are."

enum function_role {
    ROLE_CODE,   /* a function, or a marker such as [truncated] */
    ROLE_MODULE, /* all functions of a module or package, with --group module or object */
    ROLE_GROUP,  /* the outermost frame, with --group thread, task, process or command */
};

struct coverage {
    bool counted;          /* calls were counted, so unless it is partial no calls means 0 */
    bool partial;          /* it also ran uncounted: in another body, process, stretch or trace */
    bool exact_by_process; /* partial only through processes that were not counted at all */
    bool inlined;          /* it also has inlined copies, whose calls cannot be counted */
    const char *refusal;   /* why it, or a body of it, was asked for and not counted */
};

struct function {
    enum trace_function_kind kind; /* TRACE_MARKER unless the role is ROLE_CODE */
    enum function_role role;
    const char *name, *module, *object, *file;
    uint32_t line;
    const char *variant; /* as in the trace */
    const char *sharers; /* of shared code: all its functions' names, with a line feed between */
    bool has_namesake;   /* in the profile and in its own object */

    enum origin origin;  /* of a module, ORIGIN_MINE if any of its functions is */
    const char *package; /* its crate, package or application, else its object's file name */
    bool focused;        /* --focus matches it */

    const char *short_name; /* `name` as the next two have it: in a report for people, shortened */
    const char *label;      /* "lattice.c:connect_node", "Data.Map.insert": unique in the profile */
    const char *frame_name; /* as in folded stacks, "connect_node", "schedule_[k]": not unique */
    const char *qualifier;  /* the end of the label, if it took one to be unique: " (libm.so.6)" */
    const char *unique_frame_name; /* the label, but for the kernel "init (#2)_[k]" */
    struct coverage coverage;
    bool was_called;      /* some call of it was counted */
    uint64_t body_amount; /* own amount of the real function, with what was inlined into it */
};

struct thread {
    uint32_t pid, tid; /* 0 for folded input */
    uint32_t run;      /* of the inputs; 0 unless the selection is by run */
    const char *host, *process_name, *name;
    const char *command_line; /* "" unless it was recorded */
    const char *task;         /* "" unless the selection groups by task */
    struct weight weight;
};

/*
 * One frame under one chain of callers. Node 0 is the root, which is no frame and holds the whole
 * weight. Nodes are in depth-first order, so a parent comes before its children and no walk needs
 * recursion, which stacks are too deep for. The children of node `n` are:
 *
 *     for (uint32_t child = n + 1; child < nodes[n].end; child = nodes[child].end)
 *
 * Siblings go by label, or as --sort says. They have different functions, unless the report asked
 * for REPORT_LINES: then they differ in function, file, line or `inlined`.
 */
struct node {
    uint32_t parent, function;
    uint32_t end;   /* the first node after its descendants */
    uint32_t depth; /* 1 for an outermost frame */
    const char *file;
    uint32_t line;                    /* where this frame was: for a caller, the call */
    bool inlined;                     /* into its parent */
    const struct weight *own, *total; /* nodes with the same weight may share it */
};

/* The weight of one thread at one node. The thread is 0 unless the report asked for threads. */
struct stack {
    uint32_t thread, node;
    struct weight weight;
};

/* All calls of `function` if `caller` is 0; otherwise the part of them that came from `caller`. */
struct calls {
    uint32_t group; /* a function of ROLE_GROUP, or 0 */
    uint32_t caller, function;
    uint64_t count;     /* for one pass, rounded up so that a call is never shown as none */
    uint64_t in_passes; /* for all passes */
};

/* What a function of mine, or a marker at the root, is responsible for. */
struct charge {
    uint32_t function;    /* 0 for the stacks that have neither */
    struct weight weight; /* of the stacks in which it is the innermost such */
    uint64_t foreign;     /* the part of that in other code below it */
    uint64_t body_amount; /* as a function's */
    const char *spent_on; /* the foreign callee that has the most; "" if its own code has more */
    uint64_t spent;       /* how much */
};

struct timeline_cell {
    uint32_t bucket, thread, node;
    struct weight weight;
};

/* The stacks again, split by time. Buckets widen as needed to keep the cells few. */
struct timeline {
    uint64_t start, width; /* nanoseconds; `start` since the Unix epoch */
    uint32_t bucket_count; /* 0 without times or samples, and in an overview of a level */
    VECTOR(struct timeline_cell) cells; /* by bucket, then thread, then node */
};

struct curve_point {
    uint64_t time, amount; /* since the Unix epoch; from then on */
};

typedef VECTOR(struct curve_point) curve;

/* The growth of a table's figures within the selected time. */
struct table {
    const char *name;
    bool internal, hashed;
    uint64_t capacity, unplaced;
    uint64_t recordings;   /* how many were summed, each of which started with an empty table */
    uint64_t entries;      /* the most that it held, counting those from before the selected time */
    uint64_t since, until; /* the first and last moments at which figures were stored */
    VECTOR(struct trace_table_step) steps;
    const char *result_kind; /* "" if `memo` was not measured */
    bool result_is_doubtful;
    struct trace_memo memo;
};

typedef VECTOR(struct table) table_list;

void table_list_deinit(table_list *tables);

struct table_outcome {
    uint64_t lookups, old, fresh; /* what is left of the lookups was unplaced */
};

struct table_outcome step_outcome(const struct table *table, size_t step);

/* A call is old if all its arguments are, which the last step tells. */
static inline struct table_outcome table_outcome(const struct table *table)
{
    return step_outcome(table, table->steps.count - 1);
}

struct profile {
    struct metric metric;
    uint64_t period;  /* what one sample, or one count of folded input, nominally stands for */
    bool uniform;     /* so closely that samples may be counted instead of weighed */
    bool has_waiting; /* waiting time was recorded and selected */
    bool has_calls, has_callers, has_focus;
    bool only_mine, has_short_names;
    uint64_t passes; /* --per: amounts and calls were divided by it */
    uint32_t max_depth;

    VECTOR(struct function) functions; /* those in the tree, and those with coverage or calls */
    VECTOR(struct thread) threads;     /* those with samples, if the report asked for threads */
    VECTOR(struct node) nodes;
    struct weight *node_weights;
    VECTOR(struct stack) stacks;   /* by thread, then node */
    VECTOR(struct calls) calls;    /* by group, then function, then caller */
    VECTOR(struct charge) charges; /* if the report asked for them, and there is no --cost-centre */
    struct delays delays;          /* if the report asked for them */
    table_list tables;
    struct timeline timeline;
    curve curve; /* of a level: all that was held, whatever stacks are selected */
    struct summary summary;

    struct string_pool *strings, *tally_strings;
};

void profile_deinit(struct profile *profile);

/* Takes over an allocated string, and returns it. */
const char *profile_keep(struct profile *profile, char *text);

void profile_warn(struct profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* "3.20 s", "1.5 MiB" or a bare count. */
struct quantity profile_format_amount(const struct profile *profile, uint64_t amount);

/* The 95% interval of a part's true share of the profile. */
struct interval share_interval(const struct profile *profile, const struct weight *part);

static inline bool in_nanoseconds(const struct profile *profile)
{
    return profile->metric.unit == UNIT_NANOSECONDS;
}

static inline const struct weight *profile_weight(const struct profile *profile)
{
    return profile->nodes.items[0].total;
}

static inline const struct function *node_function(const struct profile *profile, uint32_t node)
{
    return &profile->functions.items[profile->nodes.items[node].function];
}

/* Whether weights say how many allocations they stand for. */
static inline bool has_counts(const struct profile *profile)
{
    return profile->metric.unit == UNIT_BYTES && profile_weight(profile)->count != 0 &&
           strcmp(profile->metric.name, TRACE_RESIDENT) != 0;
}

bool has_any_of_mine(const struct profile *profile);

/* Fills `path`, which has room for `max_depth` nodes, from the outermost; returns how many. */
uint32_t profile_path(const struct profile *profile, uint32_t node, uint32_t *path);

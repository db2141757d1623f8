/* JSON lines for a database: the weight of one stack of one process in one second. */
#include <inttypes.h>

#include "analyzer/model/names/names.h"
#include "analyzer/report/export/folded_stacks.h"
#include "analyzer/report/report.h"

struct row_key {
    uint32_t process; /* the first of its threads */
    uint32_t node;
};

/* The threads of a process share its rows. */
static uint32_t *find_processes(const struct profile *profile)
{
    uint32_t *first_thread = allocate(profile->threads.count, sizeof(*first_thread));
    AUTO_FREE uint32_t *firsts = allocate(profile->threads.count, sizeof(*firsts));
    struct intern_table ids = {0};

    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        uintptr_t key[] = {(uintptr_t)thread->host, (uintptr_t)thread->process_name, thread->pid};
        bool added;
        uint32_t process = intern(&ids, key, sizeof(key), &added);

        if (added)
            firsts[process] = id;
        first_thread[id] = firsts[process];
    }
    intern_deinit(&ids);
    return first_thread;
}

static void print_row(struct folded_stacks *stacks, FILE *out, uint64_t time,
                      const struct row_key *key, const struct weight *weight)
{
    const struct thread *thread = &stacks->profile->threads.items[key->process];
    AUTO_FREE char *host = quote(thread->host, '"'), *process = quote(thread->process_name, '"');
    AUTO_FREE char *stack = quote(folded_stacks_line(stacks, key->node), '"');

    fprintf(out,
            "{\"time\":%" PRIu64 ",\"host\":%s,\"pid\":%u,\"process\":%s,\"stack\":%s,"
            "\"weight\":%" PRIu64 ",\"waiting\":%" PRIu64 ",\"samples\":%" PRIu64,
            time / SECOND, host, thread->pid, process, stack, weight->amount, weight->waiting,
            weight->samples);
    if (!metric_is_time(&stacks->profile->metric)) {
        AUTO_FREE char *metric = quote(stacks->profile->metric.name, '"');

        fprintf(out, ",\"metric\":%s", metric);
    }
    fputs("}\n", out);
}

static bool write_rows(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    const struct timeline *timeline = &profile->timeline;

    if (profile->summary.imported_inputs)
        return fail(error, "cannot write rows: folded stacks and other tools' files have no times "
                           "of day or hosts");

    AUTO_FREE uint32_t *processes = find_processes(profile);
    CLEANUP(folded_stacks_deinit) struct folded_stacks stacks;
    CLEANUP(intern_deinit) struct intern_table keys = {0};
    VECTOR(struct weight) weights = {0};
    folded_stacks_init(&stacks, profile);
    for (size_t i = 0; i < timeline->cells.count && !ferror(out); i++) {
        const struct timeline_cell *cell = &timeline->cells.items[i];
        struct row_key key = {processes[cell->thread], stacks.first_alike[cell->node]};
        uint32_t row = intern(&keys, &key, sizeof(key), NULL);

        vector_resize(&weights, intern_count(&keys));
        weight_add(&weights.items[row], &cell->weight);
        if (i + 1 < timeline->cells.count && cell[1].bucket == cell->bucket)
            continue;
        for (row = 0; row < weights.count; row++)
            print_row(&stacks, out, timeline->start + cell->bucket * timeline->width,
                      intern_key(&keys, row, NULL), &weights.items[row]);
        intern_clear(&keys);
        weights.count = 0;
    }
    vector_deinit(&weights);
    return true;
}

const struct report rows_report = {
    "rows", "JSON lines by second, process and stack, for a database", REPORT_SECONDS, write_rows};

#include "analyzer/report/text/cache_advice.h"

#include <math.h>
#include <sys/param.h>

#include "analyzer/model/views/cache_verdict.h"
#include "analyzer/report/text/terminal.h"

struct advice {
    const struct report_request *request;
    FILE *out;
    const struct table *table;
    struct cache_verdict verdict;
};

#define SAY(self, ...) print_prose((self)->request, (self)->out, __VA_ARGS__)

static bool has_result(const struct table *table, const char *kind)
{
    return strcmp(table->result_kind, kind) == 0;
}

static void print_gaps(const struct advice *self)
{
    const struct table *table = self->table;
    uint64_t lookups = table_outcome(table).lookups;

    if (table->memo.unread)
        SAY(self, STYLE_WARNING,
            "  The arguments of %s more calls (%.2f%%) could not be read: a value was over 4 KiB "
            "or "
            "not in memory, or calls came too fast.",
            format_count(table->memo.unread).text,
            percent_of(table->memo.unread, self->verdict.calls));
    if (table->unplaced)
        SAY(self, STYLE_WARNING,
            "  The table was full at %s entries: %s lookups (%.2f%%) are neither old nor new.",
            format_count(table->capacity).text, format_count(table->unplaced).text,
            percent_of(table->unplaced, lookups));
    if (table->recordings > 1)
        SAY(self, STYLE_PLAIN,
            "  Summed over %s recordings, each of which began with an empty table.",
            format_count(table->recordings).text);
}

static void print_results(const struct advice *self)
{
    const struct table *table = self->table;
    const struct trace_memo *memo = &table->memo;
    uint64_t lookups = table_outcome(table).lookups;

    if (has_result(table, "nothing"))
        return SAY(self, STYLE_PLAIN,
                   "  It returns nothing, so a cache would skip whatever it does.");
    if (has_result(table, "unknown") || has_result(table, ""))
        return SAY(self, STYLE_PLAIN,
                   "  Results were not compared, so nothing shows that a cache would be right.%s",
                   *table->result_kind
                       ? " Without debug information, give their type, as in cost/i32=i64."
                       : "");
    if (memo->exits < lookups)
        SAY(self, STYLE_WARNING,
            "  The exits of %s calls (%.2f%%) were not seen: they had not returned, threw, made a "
            "tail call, or returned where no jump fits.",
            format_count(lookups - memo->exits).text, percent_of(lookups - memo->exits, lookups));
    if (memo->results < memo->exits)
        SAY(self, STYLE_WARNING, "  %s results could not be read or kept.",
            format_count(memo->exits - memo->results).text);
    if (memo->compared)
        SAY(self, STYLE_PLAIN,
            "  Of %s results for a key that had one, %s differed from its first%s.",
            format_count(memo->compared).text, format_count(memo->conflicts).text,
            table->result_is_doubtful ? ", but addresses were compared, and not what they point to"
                                      : "");
}

static void print_what_is_missing(const struct advice *self)
{
    vector_each (step, &self->table->steps) {
        if (!step_is_doubtful(step))
            continue;
        if (step->by_address)
            SAY(self, STYLE_BOLD,
                "  No verdict: %s is a pointer, compared by address and not by what it points to.",
                *step->name ? step->name : "an argument");
        else if (*step->kind && strcmp(step->kind, "unknown") != 0)
            SAY(self, STYLE_BOLD,
                "  No verdict: %s holds pointers, which were compared by address.", step->name);
        else
            SAY(self, STYLE_BOLD, "  No verdict: no debug information gives the type of %s.",
                step->name);
    }
    SAY(self, STYLE_PLAIN,
        "  Give the types, as in --table FUNCTION/i32,str,bytes:16. Use ptr where the address is "
        "the key, and auto for what the debug information gives.");
}

static void print_savings(const struct advice *self)
{
    const struct cache_verdict *verdict = &self->verdict;
    const struct table *table = self->table;
    const struct trace_caches *caches = &table->memo.caches;
    const char *bound = table->unplaced || table->memo.unread ? "at least " : "";
    uint64_t old = table_outcome(table).old;

    SAY(self, STYLE_BOLD, "  A cache would save %s%s of %s calls (%.2f%%), and would need %s%s %s.",
        bound, format_count(old).text, format_count(verdict->calls).text,
        percent_of(old, verdict->calls), bound, format_count(table->entries).text,
        table->entries == 1 ? "entry" : "entries");
    if (!isnan(verdict->saved_time))
        SAY(self, STYLE_BOLD,
            "  That is about %.1f%% of the run's time%s; the function has %.1f%%.",
            verdict->saved_time, verdict->is_timed ? "" : ", if all calls take equally long",
            verdict->function_time);
    else if (*table->result_kind)
        SAY(self, STYLE_PLAIN,
            "  There are too few samples of time to say what share of it that is.");
    if (!caches->covered)
        return;

    AUTO_FREE char *basis =
        format_string(", as estimated from %.0f%% of the calls",
                      MAX(1, floor(percent_of(caches->replayed, caches->covered))));
    SAY(self, STYLE_PLAIN,
        "  Keeping only the latest used, it would hit %.1f%% with %s entries, %.1f%% with %s and "
        "%.1f%% with %s%s.",
        verdict->hits[0], format_count(trace_cache_size(0)).text, verdict->hits[1],
        format_count(trace_cache_size(1)).text, verdict->hits[2],
        format_count(trace_cache_size(2)).text,
        percent_of(caches->replayed, caches->covered) < 99.9 ? basis : "");
}

void print_cache_advice(const struct report_request *request, FILE *out, const struct table *table)
{
    struct advice self = {request, out, table, cache_verdict_of(request->profile, table)};

    print_gaps(&self);
    print_results(&self);
    if (self.verdict.judgement == CACHE_UNJUDGED)
        print_what_is_missing(&self);
    else if (self.verdict.judgement == CACHE_WRONG)
        SAY(&self, STYLE_BOLD,
            "  A cache would be wrong: the result depends on more than these arguments.");
    else
        print_savings(&self);
}

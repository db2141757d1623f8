#include "analyzer/report/web/headline.h"

struct quantity format_weight(const struct profile *profile, uint64_t time)
{
    return profile->timed ? format_duration(time) : format_count(time);
}

static struct quantity format_share(uint64_t part, uint64_t whole)
{
    struct quantity share = {"<0.1%"};
    double percent = percent_of(part, whole);

    if (!part || percent >= 0.05)
        snprintf(share.text, sizeof(share.text), "%.1f%%", percent);
    return share;
}

static void add_fact(struct headline *headline, const char *label, struct quantity value)
{
    vector_push(&headline->facts, (struct fact){label, value});
}

static void add_facts(struct headline *headline, const struct profile *profile)
{
    const struct summary *summary = &profile->summary;
    const struct weight *weight = profile_weight(profile);
    bool recorded_here = summary->frequency > 0; /* other tools do not say what they lost */

    if (summary->duration)
        add_fact(headline, "Duration", format_duration(summary->duration));
    add_fact(headline, profile->timed ? "CPU time" : "Samples",
             format_weight(profile, weight->time - weight->waiting));
    if (profile->has_waiting)
        add_fact(headline, "Waiting", format_duration(weight->waiting));
    if (!recorded_here)
        return;
    add_fact(headline, "Samples", format_count(weight->samples));
    add_fact(headline, "Lost", format_count(summary->lost));
    add_fact(headline, "Truncated", format_share(summary->truncated.time, summary->recorded.time));
    add_fact(headline, "Unnamed", format_share(summary->unnamed.time, summary->recorded.time));
}

static void add_sentences(struct headline *headline, const struct summary *summary,
                          const char *prefix)
{
    vector_each (line, &summary->lines)
        vector_push(&headline->lines, format_string("%s%s", prefix, *line));
    vector_each (warning, &summary->warnings)
        vector_push(&headline->cautions, format_string("%s%s", prefix, *warning));
}

static void add_comparison(struct headline *headline, const struct comparison *comparison)
{
    const struct profile *base = comparison->base;

    add_sentences(headline, &base->summary, "Base: ");
    if (comparison->vanished)
        vector_push(
            &headline->cautions,
            format_string("Widths are this run's: %s of the base (%s) was in stacks that "
                          "are gone, and has no frame here.",
                          format_weight(base, comparison->vanished).text,
                          format_share(comparison->vanished, comparison->whole.base.time).text));
}

void headline_init(struct headline *headline, const struct report_request *request)
{
    const struct summary *summary = &request->profile->summary;

    *headline = (struct headline){.title = *summary->target ? summary->target : "Profile"};
    add_facts(headline, request->profile);
    add_sentences(headline, summary, "");
    if (request->comparison)
        add_comparison(headline, request->comparison);
}

void headline_deinit(struct headline *headline)
{
    vector_each (line, &headline->lines)
        free(*line);
    vector_each (caution, &headline->cautions)
        free(*caution);
    vector_deinit(&headline->lines);
    vector_deinit(&headline->cautions);
    vector_deinit(&headline->facts);
}

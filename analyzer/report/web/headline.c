#include "analyzer/report/web/headline.h"

#include <math.h>

static void add_fact(struct headline *headline, const char *label, struct quantity value)
{
    vector_push(&headline->facts, (struct fact){label, value});
}

static void add_facts(struct headline *headline, const struct profile *profile)
{
    const struct summary *summary = &profile->summary;
    const struct weight *weight = profile_weight(profile);

    if (summary->duration)
        add_fact(headline, "Duration", format_duration(summary->duration));
    add_fact(headline,
             !metric_is_time(&profile->metric) ? profile->metric.noun
             : summary->imported_inputs        ? unit_words(profile->metric.unit)->label
                                               : "CPU time",
             profile_format_amount(profile, weight->amount - weight->waiting));
    if (profile->has_waiting)
        add_fact(headline, "Waiting", format_duration(weight->waiting));
    if (!summary->imported_inputs) { /* other tools do not say what they lost */
        add_fact(headline, "Samples", format_count(weight->samples));
        add_fact(headline, "Lost", format_count(summary->lost));
    }
    if (!summary->imported_inputs || summary->truncated.amount)
        add_fact(headline, "Truncated",
                 format_share(summary->truncated.amount, summary->recorded.amount));
    add_fact(headline, "Unnamed", format_share(summary->unnamed.amount, summary->recorded.amount));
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
    if (!isfinite(comparison->whole.margin))
        vector_push(&headline->cautions,
                    copy_string("The input does not say how many samples were taken, so any colour "
                                "may be sampling error."));
    if (comparison->vanished)
        vector_push(
            &headline->cautions,
            format_string("Widths are this run's: %s of the base (%s) was in stacks that "
                          "are gone, and has no frame here.",
                          profile_format_amount(base, comparison->vanished).text,
                          format_share(comparison->vanished, comparison->whole.base.amount).text));
}

/* The summary's first line starts with the target, and its next two are all figures. */
static void add_context(struct headline *headline, const struct summary *summary)
{
    enum {
        FIRST_AFTER_FIGURES = 3
    };
    const char *origin = headline->lines.items[0] + strlen(summary->target);

    vector_push(&headline->context, origin + strspn(origin, ", "));
    for (size_t i = FIRST_AFTER_FIGURES; i < headline->lines.count; i++)
        vector_push(&headline->context, headline->lines.items[i]);
}

void headline_init(struct headline *headline, const struct report_request *request)
{
    const struct summary *summary = &request->profile->summary;

    *headline = (struct headline){.title = *summary->target ? summary->target : "Profile"};
    add_facts(headline, request->profile);
    add_sentences(headline, summary, "");
    if (request->comparison)
        add_comparison(headline, request->comparison);
    add_context(headline, summary);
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
    vector_deinit(&headline->context);
}

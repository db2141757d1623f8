#include "analyzer/report/text/lead.h"

#include "analyzer/report/text/terminal.h"

static const double HOT_PERCENT = 10, MOST_PERCENT = 50;

static uint32_t most_charged(const struct profile *profile)
{
    const struct charge *best = NULL;

    vector_each (charge, &profile->charges) {
        if (profile->functions.items[charge->function].origin == ORIGIN_MINE &&
            (!best || charge->weight.amount > best->weight.amount))
            best = charge;
    }
    return best && percent_of(best->weight.amount, profile_weight(profile)->amount) >= HOT_PERCENT
               ? best->function
               : 0;
}

static uint32_t caller_of_mine(const struct profile *profile, uint32_t node)
{
    do
        node = profile->nodes.items[node].parent;
    while (node && node_function(profile, node)->origin != ORIGIN_MINE);
    return node;
}

void print_lead(const struct report_request *request, FILE *out)
{
    const struct profile *profile = request->profile;
    AUTO_FREE uint64_t *amounts = allocate(profile->functions.count, sizeof(*amounts));
    uint32_t hot = most_charged(profile), best = 0;
    uint64_t total = 0;

    for (uint32_t id = 1; hot && id < profile->nodes.count;) {
        const struct node *node = &profile->nodes.items[id];

        if (node->function != hot) {
            id++;
            continue;
        }

        /* That the outermost function is behind it all is no news. */
        uint32_t above = caller_of_mine(profile, id);
        uint32_t caller =
            above && caller_of_mine(profile, above) ? profile->nodes.items[above].function : 0;
        amounts[caller] += node->total->amount;
        total += node->total->amount;
        best = amounts[caller] > amounts[best] ? caller : best;
        id = node->end;
    }
    if (best && percent_of(amounts[best], total) >= MOST_PERCENT)
        print_prose(request, out, STYLE_PLAIN, "%.0f%% of %s is for %s; -f callers shows more.",
                    percent_of(amounts[best], total), profile->functions.items[hot].label,
                    profile->functions.items[best].label);
}

#include "analyzer/model/views/pace.h"

#include <math.h>

#include "analyzer/model/views/runs.h"

/* What it takes for a function's ratio to mean something. */
static const double LEAST_PERCENT = 2, LEAST_SAMPLES = 30;

/* In standard errors. */
static const double SURELY = 3, LIKELY = 2;

struct peer {
    struct weight base, now;
};

typedef VECTOR(struct peer) peer_list;

/* By function, its own weight in the stacks that do not count for `function`. */
static struct weight *weights_outside(const struct profile *profile, uint32_t function, bool total)
{
    AUTO_FREE bool *inside = nodes_of_function(profile, function, total);
    struct weight *weights = allocate(profile->functions.count, sizeof(*weights));

    for (size_t id = 1; id < profile->nodes.count; id++) {
        if (!inside[id])
            weight_add(&weights[profile->nodes.items[id].function], profile->nodes.items[id].own);
    }
    return weights;
}

static bool is_telling(const struct weight *weight, const struct weight *whole)
{
    return percent_of(weight->amount, whole->amount) >= LEAST_PERCENT &&
           (!whole->samples || (double)weight->samples >= LEAST_SAMPLES);
}

static double ratio_of(const struct peer *peer)
{
    return (double)peer->now.amount / (double)peer->base.amount;
}

static int compare_ratios(const void *left, const void *right)
{
    return COMPARE(ratio_of(left), ratio_of(right));
}

static void find_peers(peer_list *peers, const struct profile *profile,
                       const struct comparison *comparison, const struct comparison_row *row,
                       bool total)
{
    AUTO_FREE struct weight *base = weights_outside(comparison->base, row->base_function, total);
    AUTO_FREE struct weight *now = weights_outside(profile, row->function, total);

    vector_each (other, &comparison->rows) {
        struct peer peer = {base[other->base_function], now[other->function]};

        if (is_telling(&peer.base, &comparison->whole.base))
            vector_push(peers, peer);
    }
    vector_sort(peers, compare_ratios);
}

static double variance_of(const struct weight *weight)
{
    return isfinite(weight->variance) ? weight->variance : 0;
}

/* What `peer` would have grown by, plus so many standard errors, if `pacer` had not changed. */
static double growth_against(const struct peer *peer, const struct peer *pacer, double errors)
{
    double pace = ratio_of(pacer), base = (double)peer->base.amount;
    double weight = base / (double)pacer->base.amount;
    double variance =
        variance_of(&peer->base) + variance_of(&peer->now) / (pace * pace) +
        weight * weight * (variance_of(&pacer->base) + variance_of(&pacer->now) / (pace * pace));

    return (double)peer->now.amount / pace - base + errors * sqrt(variance);
}

bool keeps_pace(const struct profile *profile, const struct comparison *comparison,
                const struct comparison_row *row, bool total, double allowed, double runs)
{
    const struct change *change = total ? &row->total : &row->own;
    peer_list peers = {0};

    find_peers(&peers, profile, comparison, row, total);

    AUTO_FREE struct peer *sorted = peers.items;
    if (peers.count < 2 || !sorted[peers.count / 2].now.amount)
        return false;

    const struct peer *pacer = &sorted[peers.count / 2], *cheaper = sorted;
    while (cheaper < pacer && growth_against(cheaper, pacer, SURELY) >= 0)
        cheaper++;

    /* Or the others all got dearer. That is the likelier story if it needs less of the machine. */
    bool is_improvement = cheaper < pacer && ratio_of(pacer) * ratio_of(cheaper) < runs * runs;
    return is_improvement &&
           growth_against(&(struct peer){change->base, change->now}, pacer, -LIKELY) <= allowed;
}

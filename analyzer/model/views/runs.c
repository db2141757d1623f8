#include "analyzer/model/views/runs.h"

#include <math.h>

enum {
    INTEGRATION_STEPS = 2000
};

struct run {
    uint64_t part, whole;
};

bool *nodes_of_function(const struct profile *profile, uint32_t function, bool total)
{
    bool *chosen = allocate(profile->nodes.count, sizeof(*chosen));

    for (size_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];

        chosen[id] = node->function == function || (total && chosen[node->parent]);
    }
    return chosen;
}

static void spread_add(struct spread *spread, double value)
{
    double distance = value - spread->mean;

    spread->mean += distance / ++spread->runs;
    spread->squares += distance * (value - spread->mean);
}

struct run_figures run_figures(const struct profile *profile, const bool *chosen)
{
    VECTOR(struct run) runs = {0};
    struct run_figures figures = {0};

    vector_each (stack, &profile->stacks) {
        uint32_t run = profile->threads.items[stack->thread].run;

        if (run >= runs.count)
            vector_resize(&runs, (size_t)run + 1);
        runs.items[run].whole += stack->weight.amount;
        runs.items[run].part += !chosen || chosen[stack->node] ? stack->weight.amount : 0;
    }
    vector_each (run, &runs) {
        if (run->whole) {
            spread_add(&figures.amount, (double)run->part);
            spread_add(&figures.percent, percent_of(run->part, run->whole));
        }
    }
    vector_deinit(&runs);
    return figures;
}

double spread_error(struct spread base, struct spread now)
{
    double variance = (base.squares + now.squares) / fmax(1, base.runs + now.runs - 2.0);

    return sqrt(variance / base.runs + variance / now.runs);
}

/* The integral of cos(x) to this power, from `from` to a right angle. */
static double cosine_integral(double from, double power)
{
    double step = (M_PI_2 - from) / INTEGRATION_STEPS, sum = 0;

    for (int i = 0; i < INTEGRATION_STEPS; i++)
        sum += pow(cos(from + (i + 0.5) * step), power);
    return sum * step;
}

/* With t = sqrt(freedom) * tan(x), Student's density is proportional to cos(x)^(freedom - 1). */
double spread_chance(struct spread base, struct spread now)
{
    double freedom = fmax(1, base.runs + now.runs - 2.0);
    double angle = atan2(now.mean - base.mean, spread_error(base, now) * sqrt(freedom));

    return cosine_integral(angle, freedom - 1) / cosine_integral(-M_PI_2, freedom - 1);
}

#include "analyzer/model/weight.h"

#include <math.h>
#include <stdio.h>

static const double Z_95 = 1.959964;
static const double FALSE_ALARM_RATE = 0.05;

struct quantity format_share(uint64_t part, uint64_t whole)
{
    double percent = percent_of(part, whole);
    struct quantity result = {"<0.1%"};

    if (!part || percent >= 0.05)
        snprintf(result.text, sizeof(result.text), "%.*f%%", part != 0, percent);
    return result;
}

struct weight weight_per_pass(struct weight weight, struct pass_divider *divider)
{
    uint64_t passes = divider->passes, amount = weight.amount + divider->remainder;

    if (divider->carries)
        divider->remainder = amount - divide_rounded(amount, passes) * passes; /* may wrap */
    return (struct weight){divide_rounded(amount, passes), divide_rounded(weight.waiting, passes),
                           weight.samples, weight.variance / (double)passes / (double)passes,
                           weight.count / (double)passes};
}

static struct interval wilson_interval(double share, double samples)
{
    double z_squared = Z_95 * Z_95, centre = share * samples + z_squared / 2;
    double spread = Z_95 * sqrt(share * (1 - share) * samples + z_squared / 4);
    double scale = 100 / (samples + z_squared);

    return (struct interval){true, fmax(0, (centre - spread) * scale),
                             fmin(100, (centre + spread) * scale)};
}

/* On as many equal samples as would give the whole its variance. */
struct interval even_share_interval(const struct weight *part, const struct weight *whole)
{
    double amount = (double)whole->amount;

    if (!whole->amount || !isfinite(whole->variance) || whole->variance <= 0)
        return (struct interval){0};
    return wilson_interval((double)part->amount / amount, amount * amount / whole->variance);
}

/* On as many as would give the share its variance, by the delta method. */
struct interval uneven_share_interval(const struct weight *part, const struct weight *whole)
{
    if (!whole->amount || !isfinite(whole->variance))
        return (struct interval){0};

    double amount = (double)whole->amount, share = (double)part->amount / amount, rest = 1 - share;
    double variance =
        rest * rest * part->variance + share * share * (whole->variance - part->variance);
    if (whole->variance <= 0) /* every event was recorded */
        return (struct interval){true, 100 * share, 100 * share};
    if (variance <= 0 || share <= 0 || rest <= 0)
        return even_share_interval(part, whole);
    return wilson_interval(share, share * rest * amount * amount / variance);
}

/* Bonferroni's bound, which holds however the tests depend on each other. */
double critical_value(uint64_t tests)
{
    double rate = FALSE_ALARM_RATE / fmax(1, (double)tests), low = 0, high = 10;

    while (high - low > 1e-9) {
        double middle = (low + high) / 2;

        *(erfc(middle / M_SQRT2) > rate ? &low : &high) = middle;
    }
    return high;
}

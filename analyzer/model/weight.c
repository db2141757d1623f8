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

/* Wilson's interval, on as many equal samples as would have the same variance. */
struct interval share_interval(const struct weight *part, const struct weight *whole)
{
    if (!whole->time || !isfinite(whole->variance) || whole->variance <= 0)
        return (struct interval){0};

    double time = (double)whole->time, share = (double)part->time / time;
    double samples = time * time / whole->variance, z_squared = Z_95 * Z_95;
    double centre = share * samples + z_squared / 2;
    double spread = Z_95 * sqrt(share * (1 - share) * samples + z_squared / 4);
    double scale = 100 / (samples + z_squared);

    return (struct interval){true, fmax(0, (centre - spread) * scale),
                             fmin(100, (centre + spread) * scale)};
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

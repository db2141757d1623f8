#include "analyzer/model/tally/curve.h"

#include <sys/param.h>

enum {
    MAX_POINTS = 800
};

void curve_builder_deinit(struct curve_builder *builder)
{
    vector_deinit(&builder->points);
    vector_deinit(&builder->parts);
}

void curve_restart(struct curve_builder *builder, uint32_t recording)
{
    vector_resize(&builder->parts, MAX(builder->parts.count, recording + 1));
    builder->total -= builder->parts.items[recording];
    builder->parts.items[recording] = 0;
}

void curve_change(struct curve_builder *builder, uint32_t recording, uint64_t amount,
                  bool is_released)
{
    uint64_t *part = &builder->parts.items[recording];
    uint64_t change = is_released ? -MIN(amount, *part) : amount;

    *part += change;
    builder->total += change;
}

/* Each stretch of `spacing` keeps its last point. */
static void append(struct curve_builder *builder, struct curve_point point)
{
    struct curve_point *last =
        builder->points.count ? &builder->points.items[builder->points.count - 1] : NULL;

    if (last && point.time / builder->spacing <= last->time / builder->spacing)
        *last = (struct curve_point){MAX(last->time, point.time), point.amount};
    else
        vector_push(&builder->points, point);
}

void curve_mark(struct curve_builder *builder, uint64_t time)
{
    builder->spacing = builder->spacing ?: MILLISECOND;
    append(builder, (struct curve_point){time, builder->total});
    while (builder->points.count > MAX_POINTS) {
        curve dense = builder->points;

        builder->points = (curve){0};
        builder->spacing *= 2;
        vector_each (point, &dense)
            append(builder, *point);
        vector_deinit(&dense);
    }
}

#include "analyzer/report/web/colouring.h"

#include <math.h>

enum {
    MODULE_COLOURS = 10,
    MINOR_COLOURS = 3,
    SHADES = 3,

    COLOUR_KERNEL = COLOUR_NEUTRAL + 1,
    COLOUR_MODULE,
    COLOUR_MINOR = COLOUR_MODULE + MODULE_COLOURS,
    COLOUR_SLOWER = COLOUR_MINOR + MINOR_COLOURS,
    COLOUR_FASTER = COLOUR_SLOWER + SHADES,
    COLOUR_COUNT = COLOUR_FASTER + SHADES,
};

/* clang-format off */
static const char *const codes[COLOUR_COUNT] = {
    [COLOUR_NEUTRAL] = "#d9dadc",
    [COLOUR_KERNEL] = "#f5a862",
    [COLOUR_MODULE] = "#9cc5f2", "#f4d06f", "#9fd8a8", "#f3a9a0", "#c6b2ee",
                      "#86d7d5", "#f1b1d6", "#c9dc7c", "#d9b48f", "#a9b0f5",
    [COLOUR_MINOR] = "#e9e0cd", "#e2d8c3", "#efe7d6",
    [COLOUR_SLOWER] = "#f8c9c2", "#f4a096", "#ee7466",
    [COLOUR_FASTER] = "#c5dbf7", "#98bff2", "#69a0ea",
};
/* clang-format on */

struct module {
    const char *name;
    uint32_t id;
    double prominence;
};

const char *colour_code(unsigned colour)
{
    return colour < COLOUR_COUNT ? codes[colour] : NULL;
}

static void add_to_legend(struct colouring *colouring, const char *text, uint8_t colour)
{
    vector_push(&colouring->legend, (struct legend_entry){text, colour});
}

static int compare_prominence(const void *left, const void *right)
{
    const struct module *a = left, *b = right;

    return COMPARE(b->prominence, a->prominence) ?: strcmp(a->name, b->name);
}

/* "" where a function is not coloured by a module. */
static const char *module_of(const struct function *function)
{
    if (function->role == ROLE_MODULE)
        return function->name;
    return function->kind == TRACE_KERNEL || function->kind == TRACE_MARKER ? "" : function->module;
}

/* The hottest modules get the clear colours; frames that only pass weight on count a little. */
static void colour_modules(struct colouring *colouring)
{
    const struct profile *profile = colouring->profile;
    struct intern_table names = {0};
    VECTOR(struct module) modules = {0};
    AUTO_FREE uint32_t *ids = allocate(profile->functions.count, sizeof(*ids));

    for (size_t i = 0; i < profile->functions.count; i++) {
        const char *name = module_of(&profile->functions.items[i]);

        ids[i] = intern_string(&names, name, NULL);
        vector_resize(&modules, intern_count(&names));
        modules.items[ids[i]] = (struct module){.name = name, .id = ids[i]};
    }
    vector_each (node, &profile->nodes)
        modules.items[ids[node->function]].prominence +=
            (double)node->own->amount + (double)node->total->amount / 100;
    vector_sort(&modules, compare_prominence);

    AUTO_FREE uint8_t *colours = allocate(modules.count, sizeof(*colours));
    unsigned rank = 0;
    vector_each (module, &modules) {
        if (!*module->name)
            continue;
        colours[module->id] =
            rank < MODULE_COLOURS ? COLOUR_MODULE + rank : COLOUR_MINOR + rank % MINOR_COLOURS;
        if (rank <= MODULE_COLOURS && module->prominence > 0)
            add_to_legend(colouring, rank < MODULE_COLOURS ? module->name : "other modules",
                          colours[module->id]);
        rank++;
    }
    for (size_t i = 0; i < profile->functions.count; i++)
        colouring->of_function[i] = colours[ids[i]];
    vector_deinit(&modules);
    intern_deinit(&names);
}

/* Folded stacks have no modules; there, colour only tells neighbours apart. */
static void colour_the_rest(struct colouring *colouring)
{
    const struct profile *profile = colouring->profile;
    bool has_kernel = false;

    for (size_t i = 1; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];

        if (function->kind == TRACE_KERNEL) {
            colouring->of_function[i] = COLOUR_KERNEL;
            has_kernel = true;
        } else if (function->kind != TRACE_MARKER && !*function->module) {
            colouring->of_function[i] = COLOUR_MODULE + i % MODULE_COLOURS;
        }
    }
    if (has_kernel)
        add_to_legend(colouring, "kernel", COLOUR_KERNEL);
}

void colouring_init(struct colouring *colouring, const struct report_request *request)
{
    *colouring = (struct colouring){
        .profile = request->profile,
        .comparison = request->comparison,
        .of_function = allocate(request->profile->functions.count, 1),
    };
    if (request->comparison) {
        bool is_time = metric_is_time(&request->profile->metric);

        add_to_legend(colouring, is_time ? "slower than the base" : "more than the base",
                      COLOUR_SLOWER + SHADES - 1);
        add_to_legend(colouring, is_time ? "faster" : "less", COLOUR_FASTER + SHADES - 1);
        add_to_legend(colouring,
                      isfinite(request->comparison->whole.margin) ? "within sampling error"
                                                                  : "unchanged",
                      COLOUR_NEUTRAL);
    } else {
        colour_modules(colouring);
        colour_the_rest(colouring);
    }
}

void colouring_deinit(struct colouring *colouring)
{
    free(colouring->of_function);
    vector_deinit(&colouring->legend);
}

/* The shade deepens at factors of 1.25 and 2. If sampling error is not known, any change shows. */
static uint8_t colour_of_change(const struct change *change)
{
    double larger = fmax((double)change->base.amount, (double)change->now.amount);
    double size = fabs(change->difference);

    if (isfinite(change->margin) ? !change->significant : size == 0)
        return COLOUR_NEUTRAL;
    return (change->difference > 0 ? COLOUR_SLOWER : COLOUR_FASTER) + (size >= larger / 5) +
           (size >= larger / 2);
}

uint8_t colour_of_node(const struct colouring *colouring, uint32_t node)
{
    if (colouring->comparison)
        return colour_of_change(&colouring->comparison->nodes[node]);
    return colouring->of_function[colouring->profile->nodes.items[node].function];
}

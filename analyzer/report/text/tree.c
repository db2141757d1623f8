/* GHC's profiling report: a flat table of cost centres, then the call tree. */
#include <inttypes.h>
#include <sys/param.h>

#include "analyzer/report/text/grid.h"

enum {
    MAX_INDENT = 60 /* deeper levels are numbered instead */
};

/* Shares below which the defaults leave rows out. */
static const double FLAT_PERCENT = 1, MY_BRANCH_PERCENT = 0.1, FOREIGN_BRANCH_PERCENT = 2;

/* The profile's tree with recursion folded, as GHC does: re-entering a function returns to it. */
struct branch {
    uint32_t parent, function, depth;
    uint64_t own, inherited;
    uint32_t first_child, next_sibling;
    bool reentered, shown;
    uint32_t folded_count; /* of its children that are not shown */
    uint64_t folded;       /* and what they inherit */
};

struct tree {
    const struct report_request *request;
    const char *share_title; /* "%time" */
    struct graph graph;
    VECTOR(struct branch) branches;
    struct occurrences {
        uint32_t in_tree, open_until;
        struct call_count calls;
    } * functions;
};

static uint32_t enter(struct tree *tree, struct intern_table *ids, uint32_t parent,
                      uint32_t function, bool recursive)
{
    for (uint32_t id = parent; recursive && id; id = tree->branches.items[id].parent) {
        if (tree->branches.items[id].function == function) {
            tree->branches.items[id].reentered = true;
            return id;
        }
    }

    bool added;
    uint32_t id = 1 + intern(ids, (uint32_t[]){parent, function}, 2 * sizeof(uint32_t), &added);
    if (added) {
        struct branch branch = {parent, function, .depth = tree->branches.items[parent].depth + 1};

        vector_push(&tree->branches, branch);
        tree->functions[function].in_tree++;
    }
    return id;
}

static void grow_tree(struct tree *tree, const struct profile *profile)
{
    AUTO_FREE uint32_t *branch_of = allocate(profile->nodes.count, sizeof(*branch_of));
    struct intern_table ids = {0};

    vector_push(&tree->branches, (struct branch){0});
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        uint32_t *open_until = &tree->functions[node->function].open_until;

        branch_of[id] =
            enter(tree, &ids, branch_of[node->parent], node->function, id < *open_until);
        *open_until = MAX(*open_until, node->end);
        tree->branches.items[branch_of[id]].own += node->own.amount;
    }
    for (size_t id = tree->branches.count - 1; id; id--) {
        struct branch *branch = &tree->branches.items[id];

        branch->inherited += branch->own;
        tree->branches.items[branch->parent].inherited += branch->inherited;
    }
    intern_deinit(&ids);
}

/*
 * Calls are counted by function or by caller, never by path. So they are a branch's entries only if
 * the function, or else its caller, has no other branch. A caller's count lacks the
 * recursive calls.
 */
static struct call_count entries_of(const struct tree *tree, const struct branch *branch)
{
    uint32_t caller = tree->branches.items[branch->parent].function;
    const struct graph_edge *edge = graph_find_edge(&tree->graph, caller, branch->function);

    if (!branch->reentered && edge && edge->calls.known && tree->functions[caller].in_tree == 1)
        return edge->calls;
    if (tree->functions[branch->function].in_tree == 1)
        return tree->functions[branch->function].calls;
    return (struct call_count){0};
}

static int compare_inherited(const void *left, const void *right, void *context)
{
    const struct branch *branches = context;
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;

    return COMPARE(branches[second].inherited, branches[first].inherited) ?: COMPARE(first, second);
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* By default, whatever leads to a branch that is large enough; or else the heaviest. */
static void choose_branches(struct tree *tree, const uint32_t *heaviest_first, size_t count)
{
    const struct report_request *request = tree->request;
    struct branch *branches = tree->branches.items;

    for (size_t i = 0; i < rows_to_show(request, count, 0); i++)
        branches[heaviest_first[i]].shown = true;
    for (size_t id = count; id && !request->limit; id--) {
        bool is_mine =
            request->profile->functions.items[branches[id].function].origin == ORIGIN_MINE;

        branches[id].shown |= percent_of(branches[id].inherited, branches[0].inherited) >=
                              (is_mine ? MY_BRANCH_PERCENT : FOREIGN_BRANCH_PERCENT);
        branches[branches[id].parent].shown |= branches[id].shown;
    }
}

/* Links the branches to show. Returns how many are left out. */
static size_t link_branches(struct tree *tree)
{
    struct branch *branches = tree->branches.items;
    size_t count = tree->branches.count - 1, omitted = 0;
    AUTO_FREE uint32_t *order = allocate(count, sizeof(*order));

    for (size_t i = 0; i < count; i++)
        order[i] = i + 1;
    qsort_r(order, count, sizeof(*order), compare_inherited, branches);
    choose_branches(tree, order, count);
    if (tree->request->sort != SORT_DEFAULT)
        qsort(order, count, sizeof(*order), compare_ids);
    for (size_t i = count; i--;) {
        struct branch *branch = &branches[order[i]], *parent = &branches[branch->parent];

        if (branch->shown) {
            branch->next_sibling = parent->first_child;
            parent->first_child = order[i];
        } else {
            parent->folded += branch->inherited;
            parent->folded_count++;
            omitted++;
        }
    }
    return omitted;
}

static void add_indented(struct grid *grid, const struct report_request *request, uint32_t depth,
                         const char *name, const char *qualifier)
{
    uint32_t most = request->width ? MIN(MAX_INDENT, request->width / 4) : MAX_INDENT;

    if (depth > most)
        grid_add(grid, "%*s%u: %s%s", (int)most, "", depth, name, qualifier);
    else
        grid_add(grid, "%*s%s%s", (int)depth, "", name, qualifier);
}

static void add_identity(struct grid *grid, const struct report_request *request, uint32_t id,
                         uint32_t depth)
{
    const struct function *function = &request->profile->functions.items[id];

    add_indented(grid, request, depth, function->short_name, function->qualifier);
    grid_add(grid, "%s", *function->module ? function->module : ABSENT);
    if (*function->file && function->line)
        grid_add(grid, "%s:%u", basename(function->file), function->line);
    else
        grid_add(grid, "%s", *function->file ? basename(function->file) : ABSENT);
}

static void add_count(struct grid *grid, struct call_count calls)
{
    if (calls.known)
        grid_add(grid, "%" PRIu64, calls.count);
    else
        grid_add(grid, ABSENT);
}

static void print_flat(struct tree *tree, FILE *out)
{
    const struct report_request *request = tree->request;
    const struct profile *profile = request->profile;
    const struct column columns[] = {
        {"COST CENTRE", COLUMN_NAME, 0},
        {"MODULE", COLUMN_LEFT | COLUMN_SHRINKS, 0},
        {"SRC", COLUMN_LEFT | COLUMN_SHRINKS | COLUMN_OPTIONAL, 0},
        {"entries", profile->has_calls ? 0 : COLUMN_HIDDEN, 0},
        {tree->share_title, 0, 0},
    };
    size_t limit = rows_to_show(request, SIZE_MAX, SIZE_MAX), shown = 0;
    CLEANUP(grid_deinit) struct grid grid;

    graph_sort(&tree->graph, request->sort);
    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        grid_add(&grid, "%s", "");
    vector_each (row, &tree->graph.rows) {
        double share = percent_of(row->own.amount, tree->graph.weight.amount);

        if ((request->limit ? !row->own.amount && !row->calls.count : share < FLAT_PERCENT) ||
            shown++ >= limit)
            continue;
        add_identity(&grid, request, row->function, 0);
        add_count(&grid, row->calls);
        grid_add(&grid, "%.1f", share);
    }
    grid_print(&grid, request, out);
}

/* One row for the children that are too small to show, if together they are not. */
static void add_folded(struct grid *grid, const struct tree *tree, uint32_t id)
{
    const struct branch *branch = &tree->branches.items[id];
    double share = percent_of(branch->folded, tree->branches.items[0].inherited);

    if (tree->request->limit || share < FLAT_PERCENT)
        return;

    AUTO_FREE char *name = format_string("[%s smaller]", format_count(branch->folded_count).text);
    add_indented(grid, tree->request, branch->depth, name, "");
    for (size_t i = 2; i < grid->columns.count; i++)
        grid_add(grid, "%s", "");
    grid_add(grid, "%.1f", share);
    grid_style(grid, grid->columns.count, STYLE_FAINT);
}

static void print_branches(struct tree *tree, FILE *out)
{
    const struct report_request *request = tree->request;
    const struct column columns[] = {
        {"", COLUMN_NAME, 0},
        {"", COLUMN_LEFT | COLUMN_SHRINKS | COLUMN_OPTIONAL, 0},
        {"", COLUMN_LEFT | COLUMN_SHRINKS | COLUMN_OPTIONAL, 0},
        {"", COLUMN_OPTIONAL, 0},
        {"", 0, 0},
        {"individual", 0, 0},
        {"inherited", 0, 0},
    };
    const char *const titles[] = {"COST CENTRE",     "MODULE",         "SRC", "no.", "entries",
                                  tree->share_title, tree->share_title};
    const struct branch *branches = tree->branches.items;
    size_t omitted = link_branches(tree), number = 0;
    CLEANUP(grid_deinit) struct grid grid;

    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    for (size_t i = 0; i < 2 * COUNT_OF(titles); i++)
        grid_add(&grid, "%s", i < COUNT_OF(titles) ? titles[i] : "");
    grid_style(&grid, 2 * COUNT_OF(titles), STYLE_BOLD);
    for (uint32_t id = branches[0].first_child; id;) {
        const struct branch *branch = &branches[id];

        add_identity(&grid, request, branch->function, branch->depth - 1);
        grid_add(&grid, "%zu", ++number);
        add_count(&grid, entries_of(tree, branch));
        grid_add(&grid, "%.1f", percent_of(branch->own, branches[0].inherited));
        grid_add(&grid, "%.1f", percent_of(branch->inherited, branches[0].inherited));
        if (branch->first_child) {
            id = branch->first_child;
            continue;
        }
        for (add_folded(&grid, tree, id); id && !branches[id].next_sibling;) {
            id = branches[id].parent;
            add_folded(&grid, tree, id);
        }
        id = branches[id].next_sibling;
    }
    grid_print(&grid, request, out);
    print_omitted(request, out, omitted, "row");
}

static bool write_tree(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    AUTO_FREE char *share_title = format_string("%%%s", profile->metric.name);
    struct tree tree = {.request = request, .share_title = share_title};

    (void)error;
    tree.functions = allocate(profile->functions.count, sizeof(*tree.functions));
    graph_init(&tree.graph, profile, 0);
    vector_each (row, &tree.graph.rows)
        tree.functions[row->function].calls = row->calls;
    grow_tree(&tree, profile);

    print_summary(request, out, profile, "");
    print_flat(&tree, out);
    fputs("\n\n", out);
    print_branches(&tree, out);
    graph_deinit(&tree.graph);
    vector_deinit(&tree.branches);
    free(tree.functions);
    return true;
}

const struct report tree_report = {"tree", "a flat table and the call tree, as GHC's report",
                                   REPORT_SHORT_NAMES | REPORT_LIMITS | REPORT_WARNS, write_tree};

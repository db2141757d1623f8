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
    uint64_t own_bytes, inherited_bytes;
    uint32_t first_child, next_sibling;
    bool reentered, shown;
    uint32_t folded_count; /* of its children that are not shown */
    uint64_t folded;       /* and what they inherit */
};

struct tree {
    const struct report_request *request;
    const char *share_title;         /* "%time" */
    const struct profile *allocated; /* or NULL */
    struct graph graph;
    VECTOR(struct branch) branches;
    struct occurrences {
        uint32_t in_tree, open_until;
        struct call_count calls;
        uint64_t own_bytes;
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

/* The branch that `function` would have under `parent`, or else that of its nearest caller. */
static uint32_t find_branch(const struct tree *tree, const struct intern_table *ids,
                            uint32_t parent, uint32_t function)
{
    uint32_t id;

    if (intern_find(ids, (uint32_t[]){parent, function}, 2 * sizeof(uint32_t), &id))
        return 1 + id;
    for (id = parent; id && tree->branches.items[id].function != function;)
        id = tree->branches.items[id].parent;
    return id ?: parent;
}

/* The two profiles number their functions differently, but label them alike. */
static void add_allocations(struct tree *tree, const struct profile *profile,
                            const struct intern_table *ids)
{
    const struct profile *allocated = tree->allocated;
    AUTO_FREE uint32_t *branch_of = allocate(allocated->nodes.count, sizeof(*branch_of));
    AUTO_FREE uint32_t *by_label = allocate(profile->functions.count, sizeof(*by_label));
    CLEANUP(intern_deinit) struct intern_table labels = {0};
    struct branch *branches = tree->branches.items;

    for (uint32_t id = 1; id < profile->functions.count; id++)
        by_label[intern_string(&labels, profile->functions.items[id].label, NULL)] = id;
    for (uint32_t id = 1; id < allocated->nodes.count; id++) {
        const struct node *node = &allocated->nodes.items[id];
        const char *label = node_function(allocated, id)->label;
        uint32_t known = 0, function = intern_find(&labels, label, strlen(label), &known)
                                           ? by_label[known]
                                           : 0;

        branch_of[id] = find_branch(tree, ids, branch_of[node->parent], function);
        tree->functions[function].own_bytes += node->own->amount;
        if (branches[branch_of[id]].function == function)
            branches[branch_of[id]].own_bytes += node->own->amount;
        branches[branch_of[id]].inherited_bytes += node->own->amount;
    }
    for (size_t id = tree->branches.count - 1; id; id--)
        branches[branches[id].parent].inherited_bytes += branches[id].inherited_bytes;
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
        tree->branches.items[branch_of[id]].own += node->own->amount;
    }
    for (size_t id = tree->branches.count - 1; id; id--) {
        struct branch *branch = &tree->branches.items[id];

        branch->inherited += branch->own;
        tree->branches.items[branch->parent].inherited += branch->inherited;
    }
    if (tree->allocated)
        add_allocations(tree, profile, &ids);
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

        branches[id].shown |=
            MAX(percent_of(branches[id].inherited, branches[0].inherited),
                percent_of(branches[id].inherited_bytes, branches[0].inherited_bytes)) >=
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

static double percent_allocated(const struct tree *tree, uint64_t bytes)
{
    return percent_of(bytes, tree->branches.items[0].inherited_bytes);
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
        {"%alloc", tree->allocated ? 0 : COLUMN_HIDDEN, 0},
    };
    size_t limit = rows_to_show(request, SIZE_MAX, SIZE_MAX), shown = 0;
    CLEANUP(grid_deinit) struct grid grid;

    graph_sort(&tree->graph, request->sort);
    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        grid_add(&grid, "%s", "");
    vector_each (row, &tree->graph.rows) {
        double share = percent_of(row->own.amount, tree->graph.weight.amount);
        double allocated = percent_allocated(tree, tree->functions[row->function].own_bytes);

        if ((request->limit ? !row->own.amount && !row->calls.count
                            : MAX(share, allocated) < FLAT_PERCENT) ||
            shown++ >= limit)
            continue;
        add_identity(&grid, request, row->function, 0);
        add_count(&grid, row->calls);
        grid_add(&grid, "%.1f", share);
        grid_add(&grid, "%.1f", allocated);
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
    for (size_t i = 3; i < grid->columns.count; i++)
        grid_add(grid, "%s", "");
    grid_add(grid, "%.1f", share);
    grid_add(grid, "%s", "");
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
        {"", tree->allocated ? 0 : COLUMN_HIDDEN, 0},
        {"inherited", 0, 0},
        {"", tree->allocated ? 0 : COLUMN_HIDDEN, 0},
    };
    const char *const titles[] = {"COST CENTRE", "MODULE",          "SRC",
                                  "no.",         "entries",         tree->share_title,
                                  "%alloc",      tree->share_title, "%alloc"};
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
        grid_add(&grid, "%.1f", percent_allocated(tree, branch->own_bytes));
        grid_add(&grid, "%.1f", percent_of(branch->inherited, branches[0].inherited));
        grid_add(&grid, "%.1f", percent_allocated(tree, branch->inherited_bytes));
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
    struct tree tree = {.request = request,
                        .share_title = share_title,
                        .allocated = metric_is_time(&profile->metric)
                                         ? profile_of_metric(request, TRACE_ALLOCATED)
                                         : NULL};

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

const struct report tree_report = {
    "tree", "a flat table and the call tree, as GHC's report",
    REPORT_SHORT_NAMES | REPORT_MEMORY | REPORT_LIMITS | REPORT_WARNS, write_tree};

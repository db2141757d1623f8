#include "daemon/runtimes/beam/tails.h"

#include "daemon/runtimes/named_code.h"
#include "daemon/unwind/live_code.h"
#include "lib/base/pattern.h"

enum {
    CODE_VERSIONS = 3, /* that an export has room for */
    MAX_REACHED = 64,  /* a bit for each */
    MAX_CACHED = 1 << 16,
    MAX_SIZE_OF_MINE = 4 << 20,
};

typedef VECTOR(struct beam_callable) callable_list;

static void forget(struct beam_tails *tails)
{
    vector_each (gap, &tails->gaps)
        vector_deinit(gap);
    vector_each (code, &tails->held)
        code_release(*code);
    intern_clear(&tails->destination_ids);
    intern_clear(&tails->gap_ids);
    tails->destinations.count = tails->gaps.count = tails->held.count = 0;
    tails->is_stale = false;
}

void beam_tails_deinit(struct beam_tails *tails)
{
    forget(tails);
    vector_each (module, &tails->mine)
        code_release(&(*module)->code);
    vector_deinit(&tails->mine);
    intern_deinit(&tails->destination_ids);
    intern_deinit(&tails->gap_ids);
    vector_deinit(&tails->destinations);
    vector_deinit(&tails->gaps);
    vector_deinit(&tails->held);
    origin_rules_destroy(&tails->rules);
}

static struct trace_function describe(struct beam_callable callable)
{
    return beam_module_describe(callable.module, callable.function);
}

static struct trace_function describe_module(const struct beam_module *module)
{
    vector_each (function, &module->functions) {
        if (function->role == BEAM_FUNCTION)
            return beam_module_describe(module, function);
    }
    return (struct trace_function){TRACE_MARKER, "", "", "", "", .line = 0};
}

bool beam_tails_notice(struct beam_tails *tails, struct beam_module *module)
{
    struct trace_function first = describe_module(module);

    tails->is_stale = true;
    tails->rules = tails->rules ?: origin_rules_create();
    if (origin_of(tails->rules, &first, NULL) != ORIGIN_MINE)
        return false;
    vector_insert(&tails->mine, 0, module);
    code_retain(&module->code);
    tails->size_of_mine += module->size;
    for (size_t i = tails->mine.count - 1; i; i--) {
        struct beam_module *older = tails->mine.items[i];

        if (tails->size_of_mine <= MAX_SIZE_OF_MINE &&
            strcmp(describe_module(older).module, first.module) != 0)
            continue;
        tails->size_of_mine -= older->size;
        vector_remove(&tails->mine, i, 1);
        code_release(&older->code);
    }
    return true;
}

void beam_tails_begin(struct beam_tails *tails)
{
    if (tails->is_stale || tails->gaps.count + tails->destinations.count > MAX_CACHED)
        forget(tails);
}

/* Versions of a module are one and the same to its user. */
static bool are_namesakes(struct beam_callable left, struct beam_callable right)
{
    if (left.module == right.module)
        return left.function == right.function;

    struct trace_function first = describe(left), second = describe(right);
    return strcmp(first.name, second.name) == 0 && strcmp(first.module, second.module) == 0;
}

static struct beam_callable entered_at(struct beam_tails *tails, uint64_t address)
{
    struct beam_module *module =
        beam_catalogue_find(tails->catalogue, address, tails->catalogue->read_at);
    const struct beam_function *function =
        module ? beam_module_function_at(module, address - module->base) : NULL;

    return function && function->role == BEAM_FUNCTION &&
                   function->entry - (address - module->base) <= BEAM_BREAKPOINT_SLACK
               ? (struct beam_callable){module, function}
               : (struct beam_callable){0};
}

static struct beam_callable reached_from(struct beam_tails *tails, uint64_t address)
{
    struct beam_callable found = entered_at(tails, address);
    struct live_code live = live_code_of(tails->catalogue->memory);
    struct beam_module *module =
        beam_catalogue_find(tails->catalogue, address, tails->catalogue->read_at);

    if (found.module || !module || describe_module(module).kind != TRACE_BEAM)
        return found;
    found = entered_at(tails, beam_follow_trampoline(&live.code, address));
    return found.module == module ? found : (struct beam_callable){0};
}

/* A version that is not the current one may be a purged module's, whose place another has taken. */
static struct beam_callable dispatched_by(struct beam_tails *tails, uint64_t table)
{
    uint64_t versions[CODE_VERSIONS] = {0};
    struct beam_callable found = {0};

    memory_read(tails->catalogue->memory, table, versions, sizeof(versions));
    for (size_t i = 0; i < CODE_VERSIONS; i++) {
        struct beam_callable version = reached_from(tails, versions[i]);

        if (version.module && found.module && !are_namesakes(version, found))
            return (struct beam_callable){0};
        if (version.module &&
            (!found.module || version.module->listing.placed_at > found.module->listing.placed_at))
            found = version;
    }
    return found;
}

static struct beam_callable destination_of(struct beam_tails *tails, enum beam_target kind,
                                           uint64_t target)
{
    if (kind == BEAM_TO_UNKNOWN || !target)
        return (struct beam_callable){0};

    bool is_new;
    uint32_t id = intern(&tails->destination_ids, &target, sizeof(target), &is_new);
    if (is_new) {
        struct beam_callable found =
            kind == BEAM_TO_ADDRESS ? reached_from(tails, target) : dispatched_by(tails, target);

        vector_push(&tails->destinations, found);
        if (found.module)
            vector_push(&tails->held, code_retain(&found.module->code));
    }
    return tails->destinations.items[id];
}

static const beam_transfer_list *transfers_of(struct beam_tails *tails, struct beam_callable from)
{
    return beam_module_transfers(from.module, from.function, tails->catalogue->memory);
}

static size_t index_in(const callable_list *list, struct beam_callable callable)
{
    size_t index = 0;

    while (index < list->count && !are_namesakes(list->items[index], callable))
        index++;
    return index;
}

/* The tail calls that lead on from one function. Node 0 is the callee, and node 1 the first. */
struct tail_graph {
    callable_list nodes;
    uint64_t edges[MAX_REACHED]; /* a bit for each node that one jumps to */
    uint64_t open;               /* those that may jump anywhere */
};

static void explore(struct beam_tails *tails, struct tail_graph *graph)
{
    for (size_t from = 1; from < graph->nodes.count; from++) {
        vector_each (jump, transfers_of(tails, graph->nodes.items[from])) {
            if (!jump->is_jump)
                continue;

            struct beam_callable to = destination_of(tails, jump->kind, jump->target);
            size_t index = to.module ? index_in(&graph->nodes, to) : MAX_REACHED;
            if (index == graph->nodes.count && index < MAX_REACHED)
                vector_push(&graph->nodes, to);
            if (index < MAX_REACHED)
                graph->edges[from] |= UINT64_C(1) << index;
            else if (to.module || jump->kind == BEAM_TO_UNKNOWN)
                graph->open |= UINT64_C(1) << from;
        }
    }
}

/* The nodes from which the callee can be reached, without passing `avoided`. */
static uint64_t leading_to_callee(const struct tail_graph *graph, uint64_t open, uint64_t avoided)
{
    uint64_t found = (1 | open) & ~avoided;

    for (uint64_t before = 0; found != before;) {
        before = found;
        for (size_t i = 1; i < graph->nodes.count; i++)
            found |= (uint64_t)((graph->edges[i] & found) != 0) << i & ~avoided;
    }
    return found;
}

static bool jumps_to_any(struct beam_tails *tails, struct beam_callable from,
                         const callable_list *targets)
{
    vector_each (jump, transfers_of(tails, from)) {
        struct beam_callable to = jump->is_jump ? destination_of(tails, jump->kind, jump->target)
                                                : (struct beam_callable){0};

        if (to.module && index_in(targets, to) < targets->count)
            return true;
    }
    return false;
}

/* Extends a list that starts with the callee. Only its own module and mine are searched. */
static void add_predecessors(struct beam_tails *tails, callable_list *found)
{
    struct beam_module *own = found->items[0].module;

    for (size_t before = 0; before != found->count;) {
        before = found->count;
        for (size_t i = 0; i <= tails->mine.count; i++) {
            struct beam_module *module = i < tails->mine.count ? tails->mine.items[i] : own;

            vector_each (function, &module->functions) {
                struct beam_callable each = {module, function};

                if (found->count < MAX_REACHED && jumps_to_any(tails, each, found) &&
                    index_in(found, each) == found->count)
                    vector_push(found, each);
            }
        }
    }
}

static void add_marker(struct beam_tails *tails, frames *gap, const struct beam_callable *possible,
                       size_t count)
{
    VECTOR(char *) names = {0};
    size_t mine = 0;

    for (size_t i = 0; i < count; i++) {
        struct trace_function function = describe(possible[i]);
        bool is_mine = origin_of(tails->rules, &function, NULL) == ORIGIN_MINE;

        vector_insert(&names, is_mine ? mine++ : names.count,
                      format_string("%s:%s", elixir_module(function.module) ?: function.module,
                                    function.name));
    }
    if (count) {
        vector_push(&tails->held,
                    candidates_code_create((const char *const *)names.items, count, mine));
        vector_push(gap, (struct frame){.code = tails->held.items[tails->held.count - 1]});
    }
    vector_each (name, &names)
        free(*name);
    vector_deinit(&names);
}

static void add_function(frames *gap, struct beam_callable callable)
{
    vector_push(gap,
                (struct frame){&callable.module->code, {callable.function->entry | BEAM_NO_LINE}});
}

static void add_unknown_path(struct beam_tails *tails, frames *gap, struct beam_callable callee)
{
    callable_list found = {0};

    /* Only a call of a fun leads to a fun's body. */
    if (!callee.module || strstr(describe(callee).name, "-fun-"))
        return;
    vector_push(&found, callee);
    add_predecessors(tails, &found);
    add_marker(tails, gap, found.items + 1, found.count - 1);
    vector_deinit(&found);
}

/* Returns whether the code has any path at all. Nodes are in order of distance from the first. */
static bool add_path(struct beam_tails *tails, frames *gap, struct beam_callable first,
                     struct beam_callable callee)
{
    struct tail_graph graph = {0};
    callable_list possible = {0};
    uint64_t certain = 0;

    vector_push(&graph.nodes, callee);
    vector_push(&graph.nodes, first);
    explore(tails, &graph);

    uint64_t written = leading_to_callee(&graph, 0, 0);
    bool has_path = leading_to_callee(&graph, graph.open, 0) & 2;
    for (size_t i = 1; i < graph.nodes.count && has_path; i++) {
        if (!(leading_to_callee(&graph, graph.open, UINT64_C(1) << i) & 2))
            certain |= UINT64_C(1) << i;
        else if (written >> i & 1)
            vector_push(&possible, graph.nodes.items[i]);
    }
    if (has_path && !(written & 2))
        add_unknown_path(tails, gap, callee);
    add_marker(tails, gap, possible.items, possible.count);
    for (size_t i = graph.nodes.count; i-- > 1;) {
        if (certain >> i & 1)
            add_function(gap, graph.nodes.items[i]);
    }
    vector_deinit(&possible);
    vector_deinit(&graph.nodes);
    return has_path;
}

static frames find_gap(struct beam_tails *tails, enum beam_target kind, struct beam_callable first,
                       struct beam_callable callee)
{
    frames gap = {0};

    if (first.module && callee.module &&
        (are_namesakes(first, callee) || add_path(tails, &gap, first, callee)))
        return gap;
    if (first.module && (kind != BEAM_TO_FUN || !callee.module))
        add_function(&gap, first); /* a BIF may go on in any function */
    else
        add_unknown_path(tails, &gap, callee);
    return gap;
}

frames beam_tails_between(struct beam_tails *tails, const struct beam_transfer *call, uint64_t fun,
                          struct beam_callable callee)
{
    struct beam_callable first =
        destination_of(tails, call->kind, call->kind == BEAM_TO_FUN ? fun : call->target);
    const void *key[] = {first.function, callee.function};
    bool is_new;

    if (first.function == callee.function || (!first.module && call->kind == BEAM_TO_ADDRESS))
        return (frames){0};

    uint32_t id = intern(&tails->gap_ids, key, sizeof(key), &is_new);
    if (is_new) {
        frames gap = find_gap(tails, call->kind, first, callee);

        vector_push(&tails->gaps, gap);
        if (callee.module)
            vector_push(&tails->held, code_retain(&callee.module->code));
    }
    return tails->gaps.items[id];
}

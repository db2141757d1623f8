#include "objects/patch_plan/haskell_entries.h"

#include <sys/param.h>

#include "arch/counter_layout.h"
#include "arch/ghc.h"
#include "objects/haskell/names.h"
#include "objects/haskell/referrers.h"

enum {
    TABLE_ALIGNMENT = 8
};

/* What a procedure is to its function. */
struct role {
    bool may_be_entry, is_copy;
    unsigned depth;
};

static struct role role_of(const struct procedure *procedure,
                           const struct haskell_function *function)
{
    CLEANUP(source_name_deinit) struct source_name name = {0};
    bool is_static =
        procedure->type == CLOSURE_FUN_STATIC || procedure->type == CLOSURE_THUNK_STATIC;

    if (!procedure->symbol || !source_name_of(procedure->symbol->name, &name))
        return (struct role){.may_be_entry = is_static};
    return (struct role){is_static && !name.is_piece &&
                             strcmp(name.name, function->identity.name) == 0,
                         name.is_copy, 1 + name.depth};
}

struct entry_rule {
    unsigned depths[2];   /* the deepest worker's, and the deepest copy's; 0 if none has a symbol */
    unsigned symbol_less; /* how many might be the entry, then */
};

static struct entry_rule rule_for(const struct haskell_code *code,
                                  const struct haskell_function *function)
{
    struct entry_rule rule = {0};

    each_procedure_of(procedure, code, function)
    {
        struct role role = role_of(procedure, function);

        if (role.may_be_entry)
            rule.depths[role.is_copy] = MAX(rule.depths[role.is_copy], role.depth);
        rule.symbol_less += role.may_be_entry && !role.depth;
    }
    return rule;
}

static bool is_entry(struct entry_rule rule, struct role role)
{
    if (!role.may_be_entry)
        return false;
    if (rule.depths[false] || rule.depths[true])
        return role.depth && role.depth == rule.depths[role.is_copy];
    return rule.symbol_less == 1;
}

/* Returns the end of the body that starts at `entry`, or 0. */
static uint64_t add_bodies(const struct haskell_code *code, const struct procedure *procedure,
                           uint64_t entry, body_list *bodies, range_list *decodable)
{
    range_list stretches = {0};
    uint64_t end = 0;

    ghc_list_stretches(procedure_bytes(code, procedure), procedure->start, &stretches);
    vector_each (stretch, &stretches) {
        bool has_entry = entry >= stretch->start && entry < stretch->end;
        struct body body = {stretch->start, stretch->end, .procedure = procedure->start};

        if (has_entry && entry > body.start) {
            vector_push(bodies, (struct body){body.start, entry, .procedure = procedure->start});
            body.start = entry;
        }
        vector_push(bodies, body);
        vector_push(decodable,
                    (struct range){stretch->start,
                                   round_up(stretch->end, stretch->owner ? TABLE_ALIGNMENT : 1),
                                   0});
        if (has_entry)
            end = stretch->end;
    }
    vector_deinit(&stretches);
    return end;
}

static void add_function(struct selection *selection, const struct haskell_code *code,
                         const struct haskell_function *function, body_list *bodies,
                         range_list *decodable)
{
    struct entry_rule rule = rule_for(code, function);
    const struct procedure *last = NULL;
    size_t known = selection->plan->functions.count;

    each_procedure_of(procedure, code, function)
    {
        uint64_t entry = is_entry(rule, role_of(procedure, function))
                             ? ghc_skip_checks(procedure_bytes(code, procedure), procedure->start)
                             : 0;
        uint64_t end = add_bodies(code, procedure, entry, bodies, decodable);

        if (entry)
            vector_push(&selection->plan->functions,
                        (struct planned_function){
                            entry, MAX(end, entry + 1), entry, .counted = true,
                            .refusal = end ? NULL : "holds bytes that are not instructions"});
        if (procedure->type)
            last = procedure;
    }
    if (last && selection->plan->functions.count == known)
        vector_push(&selection->plan->functions,
                    (struct planned_function){last->start, last->end, last->start, .counted = true,
                                              .refusal = "has no code that every call enters"});
}

/* Other code has a body with a symbol or with call frame information. */
static void list_data(const struct haskell_code *code, const body_list *bodies,
                      range_list *decodable, range_list *data)
{
    uint64_t done = code->text_start;

    vector_each (body, bodies) {
        if (!body->procedure)
            vector_push(decodable, (struct range){body->start, body->end, 0});
    }
    vector_push(decodable, (struct range){code->text_start + code->text.count, UINT64_MAX, 0});
    range_list_sort(decodable);
    vector_each (range, decodable) {
        const struct body *next = bodies_find(bodies, range->start);
        size_t count = count_up_to(&code->procedures, range->start - 1);

        if (range->start > done &&
            ((next && next->procedure) || (count && code->procedures.items[count - 1].end >= done)))
            vector_push(data, (struct range){done, range->start, 0});
        done = MAX(done, range->end);
    }
}

void haskell_entries_select(struct selection *selection, body_list *bodies, range_list *data)
{
    CLEANUP(origin_rules_destroy) struct origin_rules *rules = origin_rules_create();
    const struct haskell_code *code = symbols_haskell(selection->symbols);
    range_list decodable = {0};
    size_t kept = 0;

    vector_each (body, bodies) {
        if (!haskell_procedure_at(code, body->start))
            bodies->items[kept++] = *body;
    }
    bodies->count = kept;
    selection_add_bodies(selection, bodies);
    for (size_t i = 1; i < code->functions.count; i++) {
        const struct haskell_function *function = &code->functions.items[i];

        if (selection->globs->count
                ? selection_takes(selection, &function->identity)
                : selection->plan->is_program && haskell_function_is_mine(rules, function))
            add_function(selection, code, function, bodies, &decodable);
    }
    vector_sort(bodies, compare_by_start);
    vector_sort(&selection->plan->functions, compare_by_start);
    list_data(code, bodies, &decodable, data);
    vector_deinit(&decodable);
}

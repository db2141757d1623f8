#include "daemon/inject/patch/stub_list.h"

void stub_list_init(struct stub_list *list, struct patch_plan *plan, bool callers)
{
    *list = (struct stub_list){0};
    vector_each (table, &plan->tables) {
        if (!table->refusal)
            vector_push(&list->tables,
                        (struct table_hook){table->start, table->index,
                                            signature_follows_pointers(&table->signature),
                                            &table->signature.key, &table->signature.result});
    }
    vector_each (function, &plan->functions) {
        if (callers && !function->refusal && list->requests.count == MAX_STUBS_WITH_EDGES)
            function->refusal = "its object has more functions than --callers can tell apart";
        if (function->refusal)
            continue;
        vector_push(&list->requests,
                    (struct stub_request){&function->site, function->counted, function->gate,
                                          function->hook, function->start, function->callee,
                                          .tables = function->is_tabled ? &list->tables : NULL});
        vector_push(&list->functions, function);
        list->has_hooks |= function->hook != HOOK_NONE;
        list->counts |= function->counted;
        list->has_loader_gate |= function->gate == GATE_LOADER;
    }
    vector_each (exit, &plan->exits) {
        vector_push(&list->requests, (struct stub_request){&exit->site, .start = exit->start,
                                                           .tables = &list->tables, true});
        vector_push(&list->functions, patch_plan_find(plan, exit->start));
    }
    list->has_edges = callers && list->counts;
}

void stub_list_deinit(struct stub_list *list)
{
    vector_deinit(&list->requests);
    vector_deinit(&list->functions);
    vector_deinit(&list->tables);
}

void stub_list_write_model(const struct stub_list *list, struct stubs *stubs)
{
    struct counter_layout layout = counter_layout_plan(list->requests.count, list->has_edges, 0);

    stubs_write(stubs, list->requests.items, &layout, (struct stub_places){0}, 0);
}

/* The stubs that a plan asks for. They are the same in every process, but for their addresses. */
#pragma once

#include "arch/stubs.h"
#include "objects/tables/patch_plan.h"

/* The first two lists go by a stub's number. The exits' stubs come last. It must not be moved. */
struct stub_list {
    VECTOR(struct stub_request) requests;
    VECTOR(const struct planned_function *) functions;
    table_hook_list tables;
    bool counts, has_edges, has_loader_gate, has_hooks;
};

/* Borrows the plan, and refuses those of its functions for which there are no more numbers. */
void stub_list_init(struct stub_list *list, struct patch_plan *plan, bool callers);
void stub_list_deinit(struct stub_list *list);

/* As they are in any process, for their size and moments. */
void stub_list_write_model(const struct stub_list *list, struct stubs *stubs);

/* Whether a call that its stubs miss is missing from some count. */
static inline bool stub_list_measures(const struct stub_list *list)
{
    return list->counts || list->tables.count;
}

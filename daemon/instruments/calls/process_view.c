#include "daemon/instruments/calls/process_view.h"

#include "daemon/instruments/calls/entries.h"
#include "daemon/instruments/calls/hooks.h"
#include "daemon/unwind/rule.h"
#include "lib/base/units.h"

#define RETIREMENT (10 * SECOND) /* for samples that are still on their way */

enum {
    MAX_STRAYS = 1 << 16
};

struct stray {
    const struct counted_file *file;
    uint64_t address;
};

static void forget_pools(struct process_view *view)
{
    vector_each (pool, &view->pools)
        vector_deinit(&pool->entries);
    vector_deinit(&view->pools);
}

void process_view_deinit(struct process_view *view)
{
    forget_pools(view);
    vector_deinit(&view->patches);
    intern_deinit(&view->strays);
}

void process_view_add(struct process_view *view, struct counted_plan *plan,
                      const struct patch_news *news)
{
    if (!news->code && !plan->stubs.counts)
        return;
    vector_push(&view->patches, (struct patch_view){plan, news->code, news->bell, news->bias,
                                                    news->time, .until = UINT64_MAX});
    view->counts |= news->code && plan->stubs.counts;
}

void process_view_retire(struct process_view *view, const struct patch_news *news)
{
    size_t kept = 0;

    vector_each (patch, &view->patches) {
        if (patch->code == news->code && patch->until == UINT64_MAX)
            patch->until = news->time;
        if (patch->until == UINT64_MAX || patch->until + RETIREMENT > news->time)
            view->patches.items[kept++] = *patch;
    }
    view->patches.count = kept;
}

void process_view_add_stubs(struct process_view *view, uint64_t code, struct cursor entries)
{
    size_t index = 0;

    while (index < view->pools.count && view->pools.items[index].code != code)
        index++;
    if (index == view->pools.count)
        vector_push(&view->pools, (struct pool_view){.code = code});
    while (entries.left)
        vector_push(&view->pools.items[index].entries, cursor_integer(&entries, sizeof(uint64_t)));
}

static bool is_in_force(const struct patch_view *patch, uint64_t time)
{
    return time >= patch->since && time <= patch->until;
}

void process_view_inherit(struct process_view *view, const struct process_view *parent,
                          uint64_t time)
{
    view->has_managed_heap = parent->has_managed_heap;
    view->misses_releases = parent->misses_releases;
    vector_each (patch, &parent->patches) {
        if (is_in_force(patch, time))
            vector_push(&view->patches, (struct patch_view){patch->plan, patch->code, patch->bell,
                                                            patch->bias, time, UINT64_MAX, true});
    }
}

void process_view_disinherit(struct process_view *view)
{
    size_t kept = 0;

    vector_each (patch, &view->patches) {
        if (!patch->is_inherited)
            view->patches.items[kept++] = *patch;
    }
    view->patches.count = kept;
}

/* The routine that all stubs call has no moments of its own. False within a table's lookup. */
static bool leave_stub(const struct patch_view *patch, const struct capture *capture,
                       struct registers *registers)
{
    const struct stubs *model = &patch->plan->model;
    struct rule rule = stubs_routine_rule(registers->value[REGISTER_PC] - patch->code);
    struct registers stub = *registers;

    if (rule.kind != RULE_NONE &&
        !rule_apply(&rule, &(struct frame_view){.capture = capture, .registers = registers}, &stub))
        return true;

    uint64_t pc = stub.value[REGISTER_PC];
    size_t count = count_up_to(&model->moments, pc - patch->code);
    if (!count || pc - patch->code >= model->code.count)
        return true;

    const struct moment *moment = &model->moments.items[count - 1];
    registers->value[REGISTER_PC] = patch->bias + moment->address;
    registers->value[REGISTER_SP] = stub.value[REGISTER_SP] + moment->depth;
    if (moment->link_depth)
        capture_read(capture, registers->value[REGISTER_SP] - moment->link_depth,
                     &registers->value[entry_rule.return_register], WORD_SIZE);
    return !moment->is_lookup;
}

/* A relay stands in another function's padding, or in none. */
static void leave_relay(const struct patch_view *patch, struct registers *registers)
{
    const relay_list *relays = &patch->plan->relays;
    uint64_t address = registers->value[REGISTER_PC] - patch->bias;
    size_t count = count_up_to(relays, address);

    if (count && relays->items[count - 1].address == address)
        registers->value[REGISTER_PC] = patch->bias + relays->items[count - 1].site;
}

const char *process_view_resolve(struct process_view *view, const struct capture *capture,
                                 struct registers *registers)
{
    uint64_t pc = registers->value[REGISTER_PC];

    vector_each (pool, &view->pools) {
        if (pc - pool->code < beam_stub_offset(pool->entries.count))
            beam_stubs_leave(pc - pool->code, &pool->entries, registers->value);
    }
    vector_each (patch, &view->patches) {
        if (!patch->code || !is_in_force(patch, capture->time))
            continue;
        if (patch->plan->stubs.tables.count && pc - patch->bell >= table_bell_offset &&
            pc - patch->bell < bell_code_size)
            return TRACE_TABLING;
        if (hooks_leave(patch, capture, registers))
            return NULL;
        if (pc - patch->code >= patch->plan->model.code.count) {
            leave_relay(patch, registers);
            continue;
        }
        if (!leave_stub(patch, capture, registers))
            return TRACE_TABLING;
        return stubs_waits_at(pc - patch->code) ? TRACE_PATCHING : NULL;
    }
    return NULL;
}

bool process_view_counts(const struct process_view *view, const struct counted_file *file,
                         uint64_t time)
{
    vector_each (patch, &view->patches) {
        if (patch->plan->file == file && is_in_force(patch, time))
            return true;
    }
    return false;
}

void process_view_add_stray(struct process_view *view, const struct counted_file *file,
                            uint64_t address)
{
    if (intern_count(&view->strays) < MAX_STRAYS)
        intern(&view->strays, &(struct stray){file, address}, sizeof(struct stray), NULL);
}

void process_view_post_strays(struct process_view *view, struct recorder *recorder)
{
    struct intern_table strays = view->strays, posted = {0};

    if (!view->counts)
        return;
    view->strays = (struct intern_table){0};
    for (uint32_t id = 0; id < intern_count(&strays); id++) {
        const struct stray *stray = intern_key(&strays, id, NULL);
        const struct counted_plan *plan = stray->file->plan;
        const struct planned_function *function =
            plan ? patch_plan_find(&plan->table, stray->address) : NULL;
        bool is_new = false;

        if (!stray->file->is_planned)
            process_view_add_stray(view, stray->file, stray->address);
        if (function && function->counted && !function->refusal)
            intern(&posted, &function, sizeof(void *), &is_new);
        if (is_new)
            post_gap(recorder, plan, function, "ran before it could be patched");
    }
    intern_deinit(&strays);
    intern_deinit(&posted);
}

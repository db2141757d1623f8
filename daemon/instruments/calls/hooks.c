#include "daemon/instruments/calls/hooks.h"

#include "daemon/inject/patch/patch.h"

enum {
    MAX_BODY_DEPTH = 1024 /* bytes of stack that the body and the bell take */
};

static bool find_frame(const struct capture *capture, uint64_t sp, struct hook_frame *frame)
{
    for (uint64_t at = sp; at < sp + MAX_BODY_DEPTH; at += WORD_SIZE) {
        if (capture_read(capture, at, frame, sizeof(*frame)) && frame->mark == (at ^ HOOK_MARK))
            return true;
    }
    return false;
}

/* The function has a frame already, from the call that the hook made. */
static void return_from_site(const struct site *site, const struct capture *capture,
                             const struct hook_frame *frame, struct registers *registers)
{
    uint64_t entry_sp = registers->value[REGISTER_SP] + site->depth;

    for (int i = 0; i < PRESERVED_COUNT; i++) {
        if (site->saved_at[i])
            capture_read(capture, entry_sp - site->saved_at[i],
                         &registers->value[preserved_registers[i]], WORD_SIZE);
    }
    registers->value[REGISTER_PC] = frame->return_address;
    registers->value[REGISTER_SP] = entry_sp + entry_rule.offset;
}

bool hooks_leave(const struct patch_view *patch, const struct capture *capture,
                 struct registers *registers)
{
    uint64_t offset = registers->value[REGISTER_PC] - patch->code;
    struct hook_frame frame;

    if (!patch->plan->stubs.has_hooks ||
        !(hooks_body_holds(offset) ||
          registers->value[REGISTER_PC] - patch->bell < bell_code_size) ||
        !find_frame(capture, registers->value[REGISTER_SP], &frame))
        return false;

    bool has_called = offset == hooks_return_point() &&
                      capture->registers.value[REGISTER_PC] != registers->value[REGISTER_PC];
    memcpy(registers->value, frame.report.registers, sizeof(registers->value));
    registers->known = ALL_REGISTERS;

    const struct planned_function *function =
        patch_plan_find(&patch->plan->table, registers->value[REGISTER_PC] - patch->bias);
    if (function && has_called)
        return_from_site(&function->site, capture, &frame, registers);
    return true;
}

void hooks_notice(struct process_view *view, const struct counted_plan *plan,
                  struct cursor troubles, struct recorder *recorder)
{
    vector_each (function, &plan->table.functions) {
        enum site_trouble trouble = function->refusal ? SITE_FINE : cursor_integer(&troubles, 1);

        if (!function->hook)
            continue;
        view->has_managed_heap |= function->hook >= HOOK_GHC_NURSERY;
        view->misses_releases |= hook_releases(function->hook) && (trouble || function->refusal);
        if (trouble)
            recorder_warn(recorder, "--alloc misses the calls of a function in %s: %s",
                          plan->file->object->file.path, site_trouble_text(trouble));
    }
}

/* A library that has an allocator maps memory only for that, or for threads' stacks. */
static bool is_allocators_own(const struct counted_plan *plan, const frames *callers,
                              bool is_mapping)
{
    vector_each (frame, callers) {
        if (frame->code != &plan->file->object->code)
            continue;

        const struct planned_function *function = patch_plan_find(&plan->table, frame->address);
        if ((function && function->hook && function->hook < HOOK_GHC_NURSERY) ||
            (is_mapping && (range_list_find(&plan->table.allocator_code, frame->address) ||
                            (frame == callers->items && !plan->table.is_program))))
            return true;
    }
    return false;
}

static bool has_malloc(const struct counted_plan *plan)
{
    vector_each (request, &plan->stubs.requests) {
        if (request->hook == HOOK_MALLOC)
            return true;
    }
    return false;
}

/* What a managed heap maps, its own hooks count as it is used. */
enum allocation_use hooks_judge(const struct process_view *view, const frames *callers,
                                bool is_mapping)
{
    vector_each (patch, &view->patches) {
        if (patch->plan->stubs.has_hooks && has_malloc(patch->plan) &&
            is_allocators_own(patch->plan, callers, is_mapping))
            return 0;
    }
    return (is_mapping && view->has_managed_heap ? 0 : USE_ALLOCATED) |
           (view->misses_releases ? USE_LOST_TO_LIVE : USE_LIVE);
}

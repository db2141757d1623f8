/* Carries out the plans of a process's objects. */
#include "daemon/inject/guardian/jobs.h"
#include "daemon/inject/guardian/news.h"
#include "daemon/inject/patch/removal.h"
#include "lib/base/clock.h"

/* Then the recording starts, with the patch to come. */
#define ATTACH_PATIENCE (200 * MILLISECOND)
#define PLAN_NAP (10 * MILLISECOND)

typedef VECTOR(struct loaded_object) object_list;

enum patience patience_of_counting(struct borrower *borrower, uint64_t waited)
{
    struct counted_process *self = CONTAINER_OF(borrower, struct counted_process, borrower);

    if (self->unanswered.pid && waited > (self->is_named ? ATTACH_PATIENCE : 5 * MILLISECOND)) {
        counted_process_answer(self);
        borrower->has_let_run = false;
    }
    return self->roster->is_leaving ? PATIENCE_OVER : PATIENCE_WAIT;
}

void report_trouble(struct counted_process *self, bool is_fatal, const struct error *error)
{
    const struct process_memory *memory = &self->borrower.memory;

    borrower_release(&self->borrower);
    if (counted_process_is_ending(self) || (memory->fd >= 0 && !process_memory_is_current(memory)))
        return;
    if (self->roster->is_leaving && !is_fatal && !self->is_named)
        return;
    self->is_given_up = true;
    news_post_text(is_fatal && !self->roster->is_leaving ? NEWS_FAILURE : NEWS_WARNING,
                   "cannot %s in pid %d: %s", plans_purpose(&self->roster->plans), self->pid,
                   error->message);
}

static bool is_listed(const struct loaded_object *items, size_t count,
                      const struct mapping *mapping)
{
    for (size_t i = 0; i < count; i++) {
        if (items[i].plan->object == mapping->object && items[i].bias == mapping->bias)
            return true;
    }
    return false;
}

/* False if the plan is to be dealt with later. */
static bool await_plan(struct counted_process *self, const struct plan *plan,
                       enum occasion occasion)
{
    const struct borrower *borrower = &self->borrower;
    struct plans *plans = &self->roster->plans;

    if (occasion == OCCASION_ATTACH || (borrower->stop.is_held && borrower->may_hold_long)) {
        while (!self->roster->is_leaving && !plans_await(plans, plan, monotonic_now() + PLAN_NAP))
            continue;
    } else if (borrower->stop.is_held) {
        plans_await(plans, plan, borrower->held_since + HOLD_BUDGET);
    } else if (self->unheld_at) {
        plans_await(plans, plan, monotonic_now() + HOLD_BUDGET);
    }
    if (!plan->is_ready)
        self->awaits_plans = true;
    return plan->is_ready;
}

/* That of the objects other than the executable. False if it is not known yet. */
static bool find_role(struct counted_process *self, enum occasion occasion,
                      struct object **executable, enum object_role *role)
{
    *role = ROLE_LIBRARY;
    vector_each (mapping, &self->space.mappings) {
        if (!process_runs(self->pid, mapping->object))
            continue;

        struct plan *plan = plans_get(&self->roster->plans, mapping->object, ROLE_EXECUTABLE);
        *executable = mapping->object;
        if (!plan->is_ready && *mapping->object->summary.interpreter)
            return true;
        if (!await_plan(self, plan, occasion))
            return false;
        *role = plan->table.is_loader ? ROLE_LOADED : ROLE_LIBRARY;
        break;
    }
    return true;
}

/* The loader comes first, as its gate guards the others. */
static void list_new_objects(struct counted_process *self, enum occasion occasion,
                             object_list *ready)
{
    struct object *executable = NULL;
    object_list fresh = {0};
    enum object_role role;

    if (!find_role(self, occasion, &executable, &role))
        return;
    vector_each (mapping, &self->space.mappings) {
        if (!is_listed(self->loaded.items, self->loaded.count, mapping) &&
            !is_listed(fresh.items, fresh.count, mapping))
            vector_push(&fresh,
                        (struct loaded_object){
                            plans_get(&self->roster->plans, mapping->object,
                                      mapping->object == executable ? ROLE_EXECUTABLE : role),
                            .bias = mapping->bias});
    }
    vector_each (each, &fresh) {
        if (await_plan(self, each->plan, occasion))
            vector_insert(ready, each->plan->stubs.has_loader_gate ? 0 : ready->count, *each);
    }
    vector_deinit(&fresh);
}

/* Those of a guardian that died, and those whose libraries have been unloaded. */
static bool remove_leftovers(struct counted_process *self, enum occasion occasion,
                             struct error *error)
{
    struct removal removal = {&self->borrower, .guard = counted_process_guard(self, NULL)};
    arena_list all = {0}, unwanted = {0};
    bool is_done = true;

    arenas_find(&self->borrower.memory, &all);
    vector_each (arena, &all) {
        if (counted_process_patch_at(self, arena->code) ||
            erlang_owns_arena(self->erlang, arena->code))
            continue;

        enum arena_link link = arena_link(arena, &self->borrower.memory);
        if (link == ARENA_CONNECTED || (link == ARENA_IDLE && occasion == OCCASION_ATTACH))
            vector_push(&unwanted, *arena);
        else if (link == ARENA_ORPHANED && self->borrower.stop.is_held)
            is_done = is_done && arena_unmap(arena, &self->borrower, error);
    }
    is_done = is_done && (!unwanted.count || arenas_remove(&removal, &unwanted, error));
    vector_deinit(&all);
    vector_deinit(&unwanted);
    return is_done;
}

struct installing {
    struct counted_process *process;
    struct counted_patch *patch;
    bool is_announced;
};

static void announce(const struct patch *patch, void *context)
{
    struct installing *installing = context;
    struct counted_process *self = installing->process;

    installing->is_announced = true;
    counted_process_add_patch(self, installing->patch);
    if (stub_list_measures(patch->stubs) && !self->unanswered.pid &&
        (self->is_late || (self->unheld_at ? !counters_sees_waiter(self->unheld_at, GATE_LOADER)
                                           : self->borrower.has_let_run)))
        news_post_text(NEWS_WARNING,
                       "%s could not be patched before it began to run, so its earliest calls are "
                       "not counted",
                       patch->object->file.path);
}

/* A process that counts nothing is known as such, and takes nothing from the others' counts. */
static void announce_unpatched(const struct counted_process *self, struct patch *patch,
                               const struct plan *plan, bool has_failed)
{
    struct patch_news news = {self->pid, plan->number, monotonic_now(), .bias = patch->bias};

    if (has_failed && !self->is_named && !counted_process_counts(self) && !plan->stubs.has_hooks &&
        !plan->stubs.tables.count)
        return;
    if (has_failed) {
        vector_resize(&patch->troubles, plan->stubs.requests.count);
        memset(patch->troubles.items, SITE_NOT_PATCHED, patch->troubles.count);
    }
    news_post(NEWS_PATCH, &news, sizeof(news), patch->troubles.items, patch->troubles.count);
}

static bool is_still_mapped(struct counted_process *self, const struct loaded_object *object)
{
    struct error ignored;

    if (!counted_process_look(self, &ignored))
        return false;
    vector_each (mapping, &self->space.mappings) {
        if (is_listed(object, 1, mapping))
            return true;
    }
    return false;
}

static bool patch_object(struct counted_process *self, struct loaded_object object,
                         enum occasion occasion, struct error *error)
{
    struct counted_patch *patch = allocate(1, sizeof(*patch));
    struct installing installing = {self, patch, false};
    struct patch_setting setting = {&self->borrower,       .gate_spins = self->roster->gate_spins,
                                    .bell = GUARDIAN_BELL, .may_lock_all = self->may_lock_all,
                                    .announce = announce,  .context = &installing};

    if (occasion != OCCASION_START)
        setting.guard = counted_process_guard(self, NULL);
    *patch = (struct counted_patch){{&object.plan->stubs, object.plan->object, .bias = object.bias},
                                    .plan = object.plan};
    self->had_arenas |= object.plan->stubs.requests.count > 0;

    bool is_done =
        !object.plan->stubs.requests.count || patch_install(&patch->patch, &setting, error);
    object.arena = installing.is_announced ? patch->patch.arena.code : 0;
    if (is_done || is_still_mapped(self, &object)) {
        struct patch unpatched = {.bias = object.bias};

        if (!is_done || !installing.is_announced)
            announce_unpatched(self, is_done ? &patch->patch : &unpatched, object.plan, !is_done);
        vector_deinit(&unpatched.troubles);
        vector_push(&self->loaded, object);
    } else {
        is_done = true;
    }
    if (!installing.is_announced) {
        patch_deinit(&patch->patch);
        free(patch);
    }
    return is_done;
}

bool patch_new_objects(struct counted_process *self, enum occasion occasion, struct error *error)
{
    object_list fresh = {0};
    bool is_done = true, has_sites = false;

    if (!self->is_wanted || self->is_given_up || counted_process_is_twin(self))
        return true;
    list_new_objects(self, occasion, &fresh);
    vector_each (each, &fresh) {
        self->may_lock_all |= each->plan->table.may_lock_all;
        has_sites |= each->plan->stubs.requests.count > 0;
        if (each->plan->table.unsafe_runtime)
            is_done = fail(error, "%s %s", each->plan->object->file.path,
                           each->plan->table.unsafe_runtime);
    }
    if (is_done && (has_sites || occasion == OCCASION_LOADING))
        is_done = counted_process_claim(self, occasion == OCCASION_ATTACH, error) &&
                  remove_leftovers(self, occasion, error);
    vector_each (each, &fresh) {
        borrower_yield(&self->borrower);
        is_done = is_done && process_memory_look(&self->borrower.memory, error) &&
                  patch_object(self, *each, occasion, error);
    }
    vector_deinit(&fresh);
    return is_done && erlang_follow(self, error);
}

void job_attach(struct counted_process *self)
{
    struct error error;

    if (!counted_process_look(self, &error) || !patch_new_objects(self, OCCASION_ATTACH, &error))
        report_trouble(self, self->is_named, &error);
    borrower_release(&self->borrower);
    counted_process_answer(self);
}

void job_look(struct counted_process *self)
{
    struct error error;

    self->is_late = true;
    self->awaits_plans = false;
    if (counted_process_look(self, &error)) {
        struct loader_guard guard = counted_process_guard(self, NULL);

        /* The loader's gate is about to tell of what is new, and in time. */
        if (loader_is_busy(&guard, &self->borrower.memory))
            self->wants_another_look = true;
        else if (!patch_new_objects(self, OCCASION_LOOK, &error))
            report_trouble(self, false, &error);
    } else {
        self->is_heir = false;
        if (self->is_wanted && !self->is_given_up)
            report_trouble(self, false, &error);
    }
    borrower_release(&self->borrower);
    self->is_late = false;
}

#include "daemon/inject/guardian/erlang.h"

#include <sys/param.h>

#include "daemon/inject/guardian/erlang_counts.h"
#include "daemon/inject/guardian/jobs.h"
#include "daemon/inject/guardian/news.h"
#include "lib/base/clock.h"
#include "lib/base/pattern.h"

#define FIRST_CHECK (50 * MILLISECOND)

enum {
    MAX_POOLS = 64
};

typedef VECTOR(struct beam_callable) callable_list;

/* Loading a NIF overwrites its function, so entries are looked at again, ever more seldom. */
struct watched_entry {
    struct beam_callable function;
    struct code_edit edit;
    uint64_t patched, due;
};

struct erlang_vm {
    struct counted_process *process;
    struct loaded_object emulator;

    pthread_mutex_t lock; /* for these three, as the main thread reports */
    struct beam_catalogue catalogue;
    struct beam_tails tails;
    struct erlang_counts counts;

    callable_list wanted; /* and not yet dealt with; each retains its module */
    VECTOR(struct watched_entry) watched;
    VECTOR(bool) matched; /* by glob */
    bool has_found_module, was_guarded;
    unsigned seen_timeouts;
};

static bool is_asked_for(struct erlang_vm *vm, const struct trace_function *function)
{
    const word_list *globs = &vm->process->roster->plans.globs;
    bool matches = false;

    vector_resize(&vm->matched, globs->count);
    for (size_t i = 0; i < globs->count; i++) {
        if (!pattern_matches_function(globs->items[i], function->name, function->module, ""))
            continue;
        if (!vm->matched.items[i])
            news_post(NEWS_MATCH, &i, sizeof(i), NULL, 0);
        matches = vm->matched.items[i] = true;
    }
    return matches;
}

static void notice_module(struct beam_catalogue *catalogue, struct beam_module *module)
{
    struct erlang_vm *vm = CONTAINER_OF(catalogue, struct erlang_vm, catalogue);
    bool takes_all =
        beam_tails_notice(&vm->tails, module) && !vm->process->roster->plans.globs.count;

    vm->has_found_module = true;
    vector_each (function, &module->functions) {
        struct trace_function described = beam_module_describe(module, function);

        if (function->role != BEAM_FUNCTION || !(takes_all || is_asked_for(vm, &described)))
            continue;
        code_retain(&module->code);
        vector_push(&vm->wanted, (struct beam_callable){module, function});
    }
}

static struct erlang_vm *create(struct counted_process *process, struct loaded_object emulator)
{
    struct erlang_vm *vm = allocate(1, sizeof(*vm));

    *vm = (struct erlang_vm){process,
                             emulator,
                             PTHREAD_MUTEX_INITIALIZER,
                             .catalogue = {.memory = memory_of(process->pid),
                                           .object = emulator.plan->object->file.path,
                                           .notice = notice_module},
                             .tails = {.catalogue = &vm->catalogue},
                             .counts = {process->pid, &vm->tails, .reported = monotonic_now()}};
    return vm;
}

static void drop_wanted(struct erlang_vm *vm)
{
    vector_each (function, &vm->wanted)
        code_release(&function->module->code);
    vector_deinit(&vm->wanted);
}

void erlang_destroy(struct erlang_vm *vm)
{
    if (!vm)
        return;
    drop_wanted(vm);
    erlang_counts_deinit(&vm->counts);
    beam_tails_deinit(&vm->tails);
    beam_catalogue_deinit(&vm->catalogue);
    vector_deinit(&vm->watched);
    vector_deinit(&vm->matched);
    free(vm);
}

void erlang_report(struct erlang_vm *vm, uint64_t now)
{
    if (!vm || vm->process->roster->has_reported_all)
        return;
    pthread_mutex_lock(&vm->lock);
    erlang_counts_report(&vm->counts, now);
    pthread_mutex_unlock(&vm->lock);
}

bool erlang_owns_arena(const struct erlang_vm *vm, uint64_t code)
{
    for (size_t i = 0; vm && i < vm->counts.pools.count; i++) {
        if (vm->counts.pools.items[i].pool.arena.code == code)
            return true;
    }
    return false;
}

/* NULL unless the VM waits at a gate after listing each module. */
static struct counters *gates_of(const struct erlang_vm *vm)
{
    const struct counted_patch *patch = counted_process_patch_at(vm->process, vm->emulator.arena);

    for (size_t i = 0; patch && i < patch->plan->stubs.requests.count; i++) {
        if (patch->plan->stubs.requests.items[i].gate == GATE_MODULE &&
            !(patch->patch.troubles.count && patch->patch.troubles.items[i]))
            return patch->patch.counters;
    }
    return NULL;
}

static uint64_t entry_of(struct beam_callable callable)
{
    return callable.module->base + callable.function->entry;
}

static void post_module(const struct erlang_vm *vm, const struct beam_callable *functions,
                        const char *const *refusals, size_t count, struct module_news news)
{
    AUTO_BYTES bytes = {0};

    bytes_add_string(&bytes, vm->catalogue.object);
    for (size_t i = 0; i < count; i++) {
        if (news.is_gap && !refusals[i])
            continue;
        callable_write(functions[i], &bytes);
        bytes_add_string(&bytes, refusals[i]);
    }
    news_post(NEWS_MODULE, &news, sizeof(news), bytes.items, bytes.count);
}

/* NULL after a failure. */
static struct counted_pool *find_pool(struct erlang_vm *vm, const struct beam_module *module,
                                      struct error *error)
{
    struct counted_process *process = vm->process;
    struct range code = {module->base, module->base + module->size, 0};
    struct counted_pool fresh = {0};

    vector_each (counted, &vm->counts.pools) {
        if (stub_pool_serves(&counted->pool, code))
            return counted;
    }
    if (vm->counts.pools.count == MAX_POOLS) {
        error_set(error, "it has loaded more functions than can be counted; name fewer");
        return NULL;
    }
    process->had_arenas = true;
    if (!counted_process_claim(process, process->unanswered.pid, error) ||
        !stub_pool_create(&fresh.pool, code, process->roster->plans.callers,
                          process->roster->gate_spins, &process->borrower, error))
        return NULL;
    pthread_mutex_lock(&vm->lock);
    vector_push(&vm->counts.pools, fresh);
    pthread_mutex_unlock(&vm->lock);
    return &vm->counts.pools.items[vm->counts.pools.count - 1];
}

/* Returns why it is left alone, or NULL. The daemon learns of a stub before a thread can be in it.
 */
static const char *patch_function(struct erlang_vm *vm, struct counted_pool *counted,
                                  struct code_alias *alias, struct beam_callable function)
{
    const struct process_memory *memory = &vm->process->borrower.memory;
    struct stubs_news news = {vm->process->pid, counted->pool.arena.code};
    struct beam_entry entry = {.address = entry_of(function)};
    uint64_t now = monotonic_now();
    struct code_edit edit;

    if (!process_memory_read(memory, entry.address, entry.bytes, sizeof(entry.bytes)) ||
        !beam_entry_is_plain(&entry))
        return "is a BIF or a NIF, or has the frame pointer of +JPperf true";
    if (!code_alias_reach(alias, memory, entry.address + sizeof(entry.bytes) - 1))
        return "its code is not in shared memory, as under +JMsingle";
    code_retain(&function.module->code);
    vector_push(&counted->functions, function);
    news_post(NEWS_STUBS, &news, sizeof(news), &entry.address, sizeof(entry.address));
    if (!stub_pool_add(&counted->pool, &entry, memory, &edit) || !code_alias_edit(alias, &edit))
        return site_trouble_text(SITE_NOT_PATCHED);
    vector_push(&vm->watched, (struct watched_entry){function, edit, now, now + FIRST_CHECK});
    return NULL;
}

static bool may_have_run(const struct erlang_vm *vm)
{
    const struct counters *gates = gates_of(vm);

    return !vm->process->unanswered.pid &&
           !(vm->was_guarded && gates && counters_gates_are_in_use(gates) &&
             gates->timeouts == vm->seen_timeouts);
}

/* The functions are of one module. Returns how many its pool had room for; 0 after a failure. */
static size_t patch_functions(struct erlang_vm *vm, const struct beam_callable *functions,
                              size_t count, struct error *error)
{
    struct beam_module *module = functions->module;
    struct counted_pool *counted = find_pool(vm, module, error);
    CLEANUP(code_alias_close) struct code_alias alias = {0};
    AUTO_FREE const char **refusals = allocate(count, sizeof(*refusals));

    if (!counted)
        return 0;
    count = MIN(count, counted->pool.arena.edit_count - counted->pool.used);
    injector_finish(&vm->process->borrower.injector);
    borrower_yield(&vm->process->borrower);
    pthread_mutex_lock(&vm->lock);
    if (beam_catalogue_find(&vm->catalogue, module->base, UINT64_MAX) == module) {
        for (size_t i = 0; i < count; i++)
            refusals[i] = patch_function(vm, counted, &alias, functions[i]);
        post_module(vm, functions, refusals, count, (struct module_news){false});
        for (size_t i = 0; i < count; i++)
            refusals[i] = refusals[i] ? NULL : "may have run before it could be patched";
        if (may_have_run(vm))
            post_module(vm, functions, refusals, count, (struct module_news){true});
    }
    pthread_mutex_unlock(&vm->lock);
    return count;
}

static bool patch_wanted(struct erlang_vm *vm, struct error *error)
{
    struct borrower *borrower = &vm->process->borrower;
    const struct beam_callable *wanted = vm->wanted.items;
    bool is_done =
        !vm->wanted.count || process_memory_open(&borrower->memory, vm->process->pid, error);

    for (size_t first = 0, end = 0; is_done && first < vm->wanted.count;) {
        while (end < vm->wanted.count && wanted[end].module == wanted[first].module)
            end++;

        size_t count = patch_functions(vm, wanted + first, end - first, error);
        is_done = count;
        first += count;
    }
    drop_wanted(vm);
    return is_done;
}

static void check_entries(struct erlang_vm *vm, uint64_t now)
{
    static const char *const refusal = "became a NIF";
    uint8_t bytes[MAX_EDIT_SIZE];
    size_t kept = 0;

    vector_each (each, &vm->watched) {
        struct beam_module *module = each->function.module;

        if (now >= each->due) {
            each->due = now + (now - each->patched);
            if (!memory_read_exactly(vm->catalogue.memory, each->edit.address, bytes,
                                     each->edit.size) ||
                beam_catalogue_find(&vm->catalogue, module->base, UINT64_MAX) != module)
                continue;
            if (memcmp(bytes, each->edit.patched, each->edit.size) != 0) {
                post_module(vm, &each->function, &refusal, 1, (struct module_news){true});
                continue;
            }
        }
        vm->watched.items[kept++] = *each;
    }
    vm->watched.count = kept;
}

/* A module that is loaded at its predecessor's address may be listed just as that one was. */
static void find_reloaded(struct erlang_vm *vm)
{
    const struct beam_module *previous = NULL;
    uint8_t bytes[MAX_EDIT_SIZE];
    bool is_reloaded = false;
    size_t kept = 0;

    vector_each (each, &vm->watched) {
        struct beam_module *module = each->function.module;

        if (module != previous) {
            is_reloaded = memory_read_exactly(vm->catalogue.memory, each->edit.address, bytes,
                                              each->edit.size) &&
                          memcmp(bytes, each->edit.original, each->edit.size) == 0 &&
                          beam_catalogue_find(&vm->catalogue, module->base, UINT64_MAX) == module;
            if (is_reloaded)
                notice_module(&vm->catalogue, module);
        }
        previous = module;
        if (!is_reloaded)
            vm->watched.items[kept++] = *each;
    }
    vm->watched.count = kept;
}

static bool look(struct erlang_vm *vm, struct error *error)
{
    struct range list = vm->emulator.plan->table.module_list;
    struct counters *gates = gates_of(vm);
    unsigned timeouts = gates ? gates->timeouts : 0;
    bool is_guarded = gates && counters_gates_are_in_use(gates), is_understood = true;
    uint64_t now = monotonic_now();

    vm->has_found_module = false;
    pthread_mutex_lock(&vm->lock);
    if (vm->catalogue.descriptor ||
        beam_catalogue_locate(&vm->catalogue, list.start + vm->emulator.bias,
                              list.end + vm->emulator.bias))
        is_understood = beam_catalogue_update(&vm->catalogue, now);
    jit_map_advance(&vm->catalogue.jit_map, now);
    if (!vm->has_found_module)
        find_reloaded(vm);
    if (!vm->has_found_module)
        check_entries(vm, now);
    if (!vm->has_found_module && vm->process->roster->plans.callers)
        erlang_counts_gather(&vm->counts);
    pthread_mutex_unlock(&vm->lock);

    bool is_done = is_understood ? patch_wanted(vm, error)
                                 : fail(error, "it does not list its modules in a known layout");
    vm->was_guarded = is_guarded;
    vm->seen_timeouts = timeouts;
    return is_done;
}

bool erlang_follow(struct counted_process *process, struct error *error)
{
    const struct loaded_object *emulator = NULL;
    struct erlang_vm *vm = process->erlang;

    vector_each (loaded, &process->loaded) {
        if (loaded->plan->table.module_list.end && !process->is_heir &&
            process->roster->plans.counts)
            emulator = loaded;
    }
    if (vm ? !emulator || memcmp(emulator, &vm->emulator, sizeof(*emulator)) != 0 : !!emulator) {
        pthread_mutex_lock(&process->roster->lock);
        erlang_report(vm, monotonic_now());
        erlang_destroy(vm);
        process->erlang = vm = emulator ? create(process, *emulator) : NULL;
        pthread_mutex_unlock(&process->roster->lock);
    }
    return !vm || look(vm, error);
}

/*
 * The VM lists one module at a time, and waits under that lock. So whoever is at the gate has been
 * dealt with if the look found its module, or began after it had been seen there.
 */
void job_modules(struct counted_process *self)
{
    struct erlang_vm *vm = self->erlang;
    struct counters *gates = vm ? gates_of(vm) : NULL;
    struct error error;

    if (!vm || self->is_given_up) {
        if (gates)
            counters_open_gate(gates, GATE_MODULE);
        return;
    }

    bool was_guarded = !may_have_run(vm), is_done = look(vm, &error);
    bool is_served = was_guarded && vm->has_found_module;
    if (is_done && gates && !is_served && atomic_exchange(&self->has_rung_for_module, false) &&
        (is_served = counters_sees_waiter(gates, GATE_MODULE)))
        is_done = look(vm, &error);
    if (!is_done)
        report_trouble(self, false, &error);
    borrower_release(&self->borrower);
    if (gates && is_served)
        counters_open_gate(gates, GATE_MODULE);
}

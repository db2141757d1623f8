#include "objects/patch_plan/planner.h"

#include <sys/param.h>

#include "arch/counter_layout.h"
#include "objects/patch_plan/allocators.h"
#include "objects/patch_plan/haskell_entries.h"
#include "objects/patch_plan/hazards.h"
#include "objects/patch_plan/program_text.h"
#include "objects/patch_plan/selection.h"
#include "objects/tabling/function_search.h"

enum {
    LOADER_STATE_OFFSET = 24 /* of r_state in struct r_debug */
};

struct planner {
    struct patch_plan plan;
    struct selection selection;
    const struct object_file *file;
    struct symbol_table *table;
    body_list bodies;
    struct program_text text;
    allocator_list allocators;
};

static struct planned_function *planned_at(const struct planner *planner, uint64_t start)
{
    size_t count = count_up_to(&planner->plan.functions, start);
    struct planned_function *function = count ? &planner->plan.functions.items[count - 1] : NULL;

    return function && function->start == start ? function : NULL;
}

static struct planned_function *add_function(struct planner *planner, const struct body *body)
{
    size_t index = count_up_to(&planner->plan.functions, body->start);

    vector_insert(&planner->plan.functions, index,
                  (struct planned_function){body->start, body->end, .named_at = body->start});
    return &planner->plan.functions.items[index];
}

static void add_gate(struct planner *planner, uint8_t gate, const char *name)
{
    const struct symbol *symbol = symbol_table_find(planner->table, name);
    const struct body *body = symbol && symbol->kind == SYMBOL_FUNCTION
                                  ? bodies_find(&planner->bodies, symbol->address)
                                  : NULL;

    if (body)
        (planned_at(planner, body->start) ?: add_function(planner, body))->gate = gate;
}

static const char *name_at(const struct planner *planner, uint64_t address)
{
    return symbols_function(planner->selection.symbols, address).name;
}

/* False if the resolver may choose something that is not here, as a function of the vDSO. */
static bool list_variants(const struct planner *planner, const struct body *resolver,
                          address_list *variants)
{
    struct cursor code = program_text_at(&planner->text, resolver->start);
    address_list mentioned = {0};
    bool is_complete = resolver_list_choices(cursor_split(&code, resolver->end - resolver->start),
                                             resolver->start, &mentioned);

    vector_each (address, &mentioned) {
        if (bodies_find(&planner->bodies, *address))
            vector_push(variants, *address);
    }
    vector_deinit(&mentioned);
    return is_complete && variants->count;
}

static bool may_choose(const struct planner *planner, const struct body *resolver, uint64_t variant)
{
    address_list variants = {0};
    bool found = false;

    list_variants(planner, resolver, &variants);
    vector_each (address, &variants)
        found |= *address == variant;
    vector_deinit(&variants);
    return found;
}

/* As the C library's memcpy and memmove. */
static void warn_of_sharers(struct planner *planner, const struct body *resolver, uint64_t variant)
{
    vector_each (other, &planner->bodies) {
        if (other == resolver || !body_is(other, SYMBOL_IFUNC) ||
            !may_choose(planner, other, variant))
            continue;
        vector_push(
            &planner->plan.warnings,
            selection_keep(&planner->selection,
                           format_string("%s and %s run the same code, so the calls of both "
                                         "are counted as %s's",
                                         name_at(planner, resolver->start),
                                         name_at(planner, other->start),
                                         name_at(planner, resolver->start))));
    }
}

/* Counts every variant under the IFUNC's name: only the chosen one is ever called. */
static void add_variants(struct planner *planner, const struct body *resolver)
{
    address_list variants = {0};
    uint64_t added = 0;

    if (!list_variants(planner, resolver, &variants))
        variants.count = 0;
    vector_each (address, &variants) {
        if (planned_at(planner, *address))
            continue;

        struct planned_function *variant =
            add_function(planner, bodies_find(&planner->bodies, *address));
        variant->named_at = resolver->start;
        variant->counted = true;
        added = *address;
    }
    if (added) {
        planned_at(planner, resolver->start)->counted = false;
        warn_of_sharers(planner, resolver, added);
    }
    vector_deinit(&variants);
}

/* Whether every call of `body` goes straight on into a copy that is counted under the same name. */
static bool only_forwards(const struct planner *planner, const struct body *body, uint64_t transfer)
{
    const struct body *copy = bodies_find(&planner->bodies, transfer);
    size_t length = body->symbol ? strlen(body->symbol->name) : 0;

    return length && copy && copy->symbol && body_kind(copy) == BODY_WHOLE &&
           strncmp(copy->symbol->name, body->symbol->name, length) == 0 &&
           copy->symbol->name[length] == '.';
}

/* Leaves `counted` set only if no other body counts the function's calls instead. */
static void judge_body(struct planner *planner, struct unwind_table *rules,
                       struct planned_function *function)
{
    const struct body *body = bodies_find(&planner->bodies, function->start);

    if (function->counted) {
        const struct family *family = selection_family_at(&planner->selection, body->start);

        function->inlined = family->is_inlined || family->is_split;
        if (body_kind(body) != BODY_WHOLE || body_is(body, SYMBOL_IFUNC))
            function->counted = !family->has_whole;
    }
    if (body_kind(body) != BODY_WHOLE)
        function->refusal = body_kind(body) == BODY_PART ? "is inlined in part" : "is a cold part";
    else if (!function->gate && !function->hook)
        function->refusal = hazard_of_body(rules, body);
}

static struct site_request request_site(struct planner *planner, struct unwind_table *rules,
                                        struct planned_function *function)
{
    const struct body *body = bodies_find(&planner->bodies, function->start);
    const struct allocator_function *hooked = allocators_at(&planner->allocators, function->start);
    bool is_haskell = !body || body->procedure || function->hook == HOOK_GHC_NURSERY;

    if (!is_haskell)
        judge_body(planner, rules, function);

    struct site_request request = {
        function->start,          function->end,
        function->refusal,        .kept_arguments = hooked ? hooked->argument_count : 0,
        .is_haskell = is_haskell, .is_tabled = function->is_tabled,
        .may_store = !hooked};
    vector_each (table, &planner->plan.tables) {
        if (table->refusal || table->start != function->start)
            continue;
        request.kept_arguments = MAX(request.kept_arguments, table->signature.integer_count);
        request.kept_floats = MAX(request.kept_floats, table->signature.float_count);
        request.may_store &= !recipe_follows_pointers(&table->signature.key);
        request.floats_never_trap = !may_trap_on_floats(planner->table);
    }
    return request;
}

/* A function whose every call goes on into a hooked one needs no hook. */
static void settle_hook(struct planner *planner, struct planned_function *function,
                        uint64_t first_transfer)
{
    const struct allocator_function *next = allocators_at(&planner->allocators, first_transfer);

    if (next && (next->hook == HOOK_FREE) == (function->hook == HOOK_FREE) &&
        next->hook != HOOK_MMAP && next->hook != HOOK_MUNMAP)
        function->hook = HOOK_NONE;
    else if (function->refusal)
        vector_push(
            &planner->plan.warnings,
            selection_keep(&planner->selection,
                           format_string("--alloc misses the calls of %s in %s: %s",
                                         allocators_at(&planner->allocators, function->start)->name,
                                         planner->file->path, function->refusal)));
}

static void choose_sites(struct planner *planner)
{
    struct unwind_table *rules = unwind_table_open(planner->file);
    site_request_list requests = {0};
    size_t next = 0;

    vector_each (function, &planner->plan.functions)
        vector_push(&requests, request_site(planner, rules, function));
    unwind_table_close(rules);
    sites_choose(&planner->text, &requests);
    vector_each (function, &planner->plan.functions) {
        struct site_request *request = &requests.items[next++];

        function->refusal = request->refusal;
        function->site = request->site;
        vector_each (site, &request->exits)
            vector_push(&planner->plan.exits, (struct planned_exit){function->start, *site});
        vector_deinit(&request->exits);
        if (function->hook)
            settle_hook(planner, function, request->first_transfer);
        if (!request->is_haskell &&
            only_forwards(planner, bodies_find(&planner->bodies, function->start),
                          request->first_transfer))
            function->counted = false;
    }
    vector_deinit(&requests);
}

static void add_hooks(struct planner *planner)
{
    allocators_find(&planner->selection, &planner->text, &planner->allocators);
    vector_each (found, &planner->allocators) {
        const struct body *body = bodies_find(&planner->bodies, found->start);
        struct planned_function *function =
            body ? planned_at(planner, body->start) ?: add_function(planner, body) : NULL;

        if (function) {
            function->hook = found->hook;
            function->callee = found->callee ?: found->start;
        }
    }
}

static void plan_functions(struct planner *planner, bool samples_allocations)
{
    const char *refusal = hazard_of_object(planner->table);
    size_t kept = 0;

    if (!refusal &&
        !program_text_load(&planner->text, symbol_table_file(planner->table), &planner->bodies))
        refusal = "its object is too large or damaged to check";
    if (samples_allocations)
        add_hooks(planner);
    if (refusal) {
        vector_each (function, &planner->plan.functions)
            function->refusal = refusal;
        return;
    }
    vector_each (body, &planner->bodies) {
        if (body_is(body, SYMBOL_IFUNC) && planned_at(planner, body->start))
            add_variants(planner, body);
    }
    if (planner->plan.functions.count)
        choose_sites(planner);
    vector_each (function, &planner->plan.functions) {
        if (function->counted || function->gate || function->hook || function->is_tabled)
            planner->plan.functions.items[kept++] = *function;
    }
    planner->plan.functions.count = kept;
}

static bool defines(const struct planner *planner, const char *name)
{
    const struct symbol *symbol = symbol_table_find(planner->table, name);

    return symbol && symbol->kind != SYMBOL_PLT;
}

/* From OTP 29 on, a stripped emulator exports only what NIFs call. */
static struct range find_module_list(const struct planner *planner)
{
    const struct symbol *list = symbol_table_find(planner->table, "__jit_debug_descriptor");
    const struct elf_section *data = elf_file_section(symbol_table_file(planner->table), ".data");

    if (!defines(planner, "enif_alloc") || !data)
        return (struct range){0};
    return list ? (struct range){list->address, list->address + list->size, 0}
                : (struct range){data->header.sh_addr, data->header.sh_addr + data->header.sh_size,
                                 0};
}

static void recognise(struct planner *planner, enum object_role role)
{
    struct patch_plan *plan = &planner->plan;
    const struct symbol *state = symbol_table_find(planner->table, "_r_debug");

    plan->is_loader = defines(planner, "_rtld_global") || defines(planner, "__dls3") ||
                      defines(planner, "_dl_debug_addr");
    plan->is_program =
        !plan->is_loader &&
        (role == ROLE_EXECUTABLE ||
         (role == ROLE_LOADED && looks_like_program(symbol_table_file(planner->table))));
    if (state && defines(planner, "_dl_debug_state"))
        plan->loader_state = state->address + LOADER_STATE_OFFSET;
    if (!plan->is_program)
        return;
    plan->unsafe_runtime = hazard_of_runtime(planner->table);
    plan->module_list = find_module_list(planner);
}

static void select_counted(struct planner *planner, const word_list *globs)
{
    struct selection *selection = &planner->selection;
    struct patch_plan *plan = &planner->plan;
    bool is_haskell = symbols_haskell(selection->symbols);

    /* The C code in such a program is its runtime's. */
    selection->takes_all =
        !globs->count && plan->is_program && !plan->module_list.end && !is_haskell;
    if (is_haskell)
        haskell_entries_select(selection, &planner->bodies, &planner->text.data);
    else
        selection_add_bodies(selection, &planner->bodies);
    if ((plan->functions.count || selection->takes_all || (plan->is_program && globs->count)) &&
        !hazard_of_runtime(planner->table))
        selection_add_inlined(selection);
}

static void add_table(struct planner *planner, unsigned index, const char *request)
{
    struct planned_table table = {.index = index};

    if (!search_tabled_function(planner->file, request, &table))
        return;
    selection_keep(&planner->selection, (char *)(table.refusal ?: table.name));

    const struct body *body = table.refusal ? NULL : bodies_find(&planner->bodies, table.start);
    if (body && !body->procedure)
        (planned_at(planner, body->start) ?: add_function(planner, body))->is_tabled = true;
    else if (!table.refusal)
        table.refusal = planner->plan.unsafe_runtime
                            ? "its language's runtime cannot be patched safely"
                            : "it is not called as a function";
    vector_push(&planner->plan.tables, table);
}

static void refuse_unpatched_tables(struct planner *planner)
{
    vector_each (table, &planner->plan.tables) {
        const char *refusal = table->refusal ? NULL : planned_at(planner, table->start)->refusal;

        if (refusal)
            table->refusal = selection_keep(
                &planner->selection,
                format_string("there is no safe place for a jump before its arguments change (%s)",
                              refusal));
    }
}

static void plan_object(struct planner *planner, const struct plan_request *request)
{
    struct patch_plan *plan = &planner->plan;

    recognise(planner, request->role);
    if (!plan->unsafe_runtime)
        bodies_list(&planner->bodies, planner->table);
    if (request->counts && !plan->unsafe_runtime)
        select_counted(planner, &request->globs);
    for (size_t i = 0; i < MIN(request->tables.count, MAX_TABLES); i++)
        add_table(planner, i, request->tables.items[i]);
    if (plan->unsafe_runtime)
        return;
    plan->may_lock_all = request->tables.count && may_lock_all_memory(planner->table);
    if (request->watches_loader || (plan->is_loader && request->role == ROLE_EXECUTABLE))
        add_gate(planner, GATE_LOADER, "_dl_debug_state");
    add_gate(planner, GATE_EXEC, "execve");
    if (plan->module_list.end && request->counts)
        add_gate(planner, GATE_MODULE, "__jit_debug_register_code");
    if (plan->functions.count || request->samples_allocations)
        plan_functions(planner, request->samples_allocations);
    refuse_unpatched_tables(planner);
}

void plan_patches(const struct object_file *file, struct symbols *symbols,
                  const struct plan_request *request, byte_vector *bytes)
{
    struct planner planner = {
        .selection = {&planner.plan, &request->globs, .symbols = symbols},
        .file = file,
        .table = symbols_table(symbols),
    };

    if (symbol_table_file(planner.table))
        plan_object(&planner, request);
    patch_plan_write(&planner.plan, bytes);
    patch_plan_deinit(&planner.plan);
    selection_deinit(&planner.selection);
    program_text_deinit(&planner.text);
    vector_deinit(&planner.bodies);
    vector_deinit(&planner.allocators);
}

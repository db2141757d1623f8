#include "daemon/calls/survey.h"

#include "daemon/calls/hazards.h"
#include "daemon/calls/references.h"
#include "lib/base/pattern.h"
#include "lib/base/range.h"
#include "objects/symbols.h"

/* What is known of the bodies that share a name. */
struct family {
    bool has_whole, is_split, is_inlined;
};

struct surveyor {
    struct survey *survey;
    const struct selection *selection;
    bool is_main;

    struct symbols *symbols;
    struct symbol_table *table;
    const struct elf_file *file;
    body_list bodies;
    struct program_text text;
    struct intern_table names;
    VECTOR(struct family) families; /* by name */
};

static bool is_selected(const struct surveyor *surveyor, const struct trace_function *function)
{
    const word_list *globs = surveyor->selection->globs;
    bool selected = !globs->count && surveyor->is_main;

    for (size_t i = 0; i < globs->count; i++) {
        if (pattern_matches_function(globs->items[i], function->name, function->module,
                                     function->object) ||
            pattern_matches_any(globs->items[i], function->shared_with, function->module,
                                function->object))
            selected = surveyor->selection->glob_matched[i] = true;
    }
    return selected;
}

/* Plain names are matched without the debug information that modules come from. */
static bool may_be_selected(const struct surveyor *surveyor, const struct body *body)
{
    const word_list *globs = surveyor->selection->globs;

    for (size_t i = 0; i < globs->count; i++) {
        if (strpbrk(globs->items[i], ":*?[\\") || !body->symbol)
            return true;
    }
    if (!globs->count)
        return surveyor->is_main;

    CLEANUP(shared_code_deinit)
    struct shared_code shared = symbol_table_shared(surveyor->table, body->symbol);
    if (shared.count)
        return true;

    AUTO_FREE char *name = symbol_function_name(body->symbol);
    return is_selected(surveyor,
                       &(struct trace_function){.name = name, .module = "", .object = ""});
}

static struct family *family_of(struct surveyor *surveyor, const struct trace_function *function,
                                bool *added)
{
    AUTO_FREE char *key = format_string("%s\n%s\n%u\n%s", function->module, function->name,
                                        function->line, function->variant);
    uint32_t id = intern_string(&surveyor->names, key, added);

    vector_resize(&surveyor->families, intern_count(&surveyor->names));
    return &surveyor->families.items[id];
}

static struct family *family_at(struct surveyor *surveyor, uint64_t address)
{
    struct trace_function function = symbols_function(surveyor->symbols, address);

    return family_of(surveyor, &function, NULL);
}

static void select_bodies(struct surveyor *surveyor)
{
    vector_each (body, &surveyor->bodies) {
        if ((body->symbol && body->symbol->kind == SYMBOL_PLT) || !may_be_selected(surveyor, body))
            continue;

        struct trace_function function = symbols_function(surveyor->symbols, body->start);
        if (!is_selected(surveyor, &function))
            continue;

        struct family *family = family_of(surveyor, &function, NULL);
        family->has_whole |= body_kind(body) == BODY_WHOLE;
        family->is_split |= body_kind(body) == BODY_PART;
        vector_push(&surveyor->survey->candidates,
                    (struct candidate){body->start, body->end, .counted = true});
    }
}

static struct trace_function function_copy(const struct trace_function *function)
{
    return (struct trace_function){function->kind,
                                   copy_string(function->name),
                                   copy_string(function->module),
                                   copy_string(function->object),
                                   copy_string(function->file),
                                   function->line,
                                   copy_string(function->variant),
                                   .shared_with = copy_string(function->shared_with)};
}

static void function_free(const struct trace_function *function)
{
    free((char *)function->name);
    free((char *)function->module);
    free((char *)function->object);
    free((char *)function->file);
    free((char *)function->variant);
    free((char *)function->shared_with);
}

static void notice_inlined(const struct trace_function *function, void *context)
{
    struct surveyor *surveyor = context;
    bool has_no_body;

    if (!is_selected(surveyor, function))
        return;
    family_of(surveyor, function, &has_no_body)->is_inlined = true;
    if (has_no_body)
        vector_push(&surveyor->survey->only_inlined, function_copy(function));
}

static void add_gate(struct surveyor *surveyor, enum gate gate, const char *name)
{
    candidate_list *candidates = &surveyor->survey->candidates;
    const struct symbol *symbol = symbol_table_find(surveyor->table, name);
    const struct body *body = symbol ? bodies_find(&surveyor->bodies, symbol->address) : NULL;

    if (!body || !surveyor->selection->gates[gate])
        return;

    size_t count = count_up_to(candidates, body->start);
    if (count && candidates->items[count - 1].start == body->start) {
        candidates->items[count - 1].gate = gate;
        return;
    }
    vector_push(candidates, (struct candidate){body->start, body->end, .gate = gate});
    vector_sort(candidates, compare_by_start);
}

static bool may_hold_gates(const struct survey *survey, bool is_main)
{
    const char *name = basename(survey->object->file.path);

    return is_main || strncmp(name, "ld-", 3) == 0 || strncmp(name, "libc.", 5) == 0 ||
           strncmp(name, "libc-", 5) == 0;
}

static const char *plan_site(const struct surveyor *surveyor, struct candidate *candidate)
{
    struct cursor code = program_text_at(&surveyor->text, candidate->start);
    size_t next = count_up_to(&surveyor->bodies, candidate->start);

    if (next < surveyor->bodies.count &&
        surveyor->bodies.items[next].start - candidate->start < code.left)
        code = cursor_split(&code, surveyor->bodies.items[next].start - candidate->start);
    return site_plan(&candidate->site, candidate->start, code, candidate->end - candidate->start);
}

/* Whether every call of `body` goes straight on into a copy that is counted under the same name. */
static bool only_forwards(const struct surveyor *surveyor, const struct body *body,
                          const struct site *site)
{
    const struct body *copy = bodies_find(&surveyor->bodies, site->first_transfer);
    size_t length = body->symbol ? strlen(body->symbol->name) : 0;

    return length && copy && copy->symbol && body_kind(copy) == BODY_WHOLE &&
           strncmp(copy->symbol->name, body->symbol->name, length) == 0 &&
           copy->symbol->name[length] == '.';
}

/* False if the calls of its function are all counted in other bodies. */
static bool plan_candidate(struct surveyor *surveyor, struct unwind_table *rules,
                           struct candidate *candidate)
{
    const struct body *body = bodies_find(&surveyor->bodies, candidate->start);
    const struct family *family = candidate->counted ? family_at(surveyor, body->start) : NULL;

    candidate->inlined = family && (family->is_inlined || family->is_split);
    if (family && body_kind(body) != BODY_WHOLE) {
        candidate->refusal = body_kind(body) == BODY_PART ? "is inlined in part" : "is a cold part";
        return !family->has_whole;
    }
    if (!candidate->gate)
        candidate->refusal = hazard_of_body(rules, body);
    if (!candidate->refusal)
        candidate->refusal = plan_site(surveyor, candidate);
    return !only_forwards(surveyor, body, &candidate->site);
}

static void plan_candidates(struct surveyor *surveyor)
{
    candidate_list *candidates = &surveyor->survey->candidates;
    struct unwind_table *rules = unwind_table_open(&surveyor->survey->object->file);
    const char *refusal = hazard_of_object(surveyor->table);
    size_t kept = 0;

    if (!refusal && !program_text_load(&surveyor->text, surveyor->file, &surveyor->bodies))
        refusal = "its object is too large or damaged to check";
    vector_each (candidate, candidates) {
        candidate->refusal = refusal;
        if (refusal || plan_candidate(surveyor, rules, candidate))
            candidates->items[kept++] = *candidate;
    }
    candidates->count = kept;
    if (!refusal)
        references_check(&surveyor->text, candidates);
    unwind_table_close(rules);
}

static void inspect(struct surveyor *surveyor)
{
    struct survey *survey = surveyor->survey;

    bodies_list(&surveyor->bodies, surveyor->table);
    select_bodies(surveyor);
    if (survey->candidates.count || surveyor->is_main) {
        survey->unsafe_runtime = hazard_of_runtime(surveyor->table);
        if (!survey->unsafe_runtime)
            symbols_each_inlined(surveyor->symbols, notice_inlined, surveyor);
    }
    if (may_hold_gates(survey, surveyor->is_main)) {
        add_gate(surveyor, GATE_LOADER, "_dl_debug_state");
        add_gate(surveyor, GATE_EXEC, "execve");
    }
    if (survey->candidates.count)
        plan_candidates(surveyor);
}

struct survey *survey_create(struct object *object, bool is_main, const struct selection *selection)
{
    struct survey *survey = allocate(1, sizeof(*survey));
    struct surveyor surveyor = {survey, selection, .is_main = is_main};
    bool wants_gates = selection->gates[GATE_LOADER] || selection->gates[GATE_EXEC];

    code_retain(&object->code);
    survey->object = object;
    survey->references = 1;

    /* The vDSO is the kernel's, and so is the choice of what to map there. */
    if (object->file.fd < 0 || object->file.path[0] == '[' ||
        !(is_main || selection->globs->count || (wants_gates && may_hold_gates(survey, false))))
        return survey;

    surveyor.symbols = symbols_open(&object->file);
    surveyor.table = symbols_table(surveyor.symbols);
    surveyor.file = symbol_table_file(surveyor.table);
    if (surveyor.file)
        inspect(&surveyor);

    program_text_deinit(&surveyor.text);
    vector_deinit(&surveyor.bodies);
    vector_deinit(&surveyor.families);
    intern_deinit(&surveyor.names);
    symbols_close(surveyor.symbols);
    return survey;
}

void survey_release(struct survey *survey)
{
    if (atomic_fetch_sub(&survey->references, 1) != 1)
        return;
    vector_each (function, &survey->only_inlined)
        function_free(function);
    vector_deinit(&survey->only_inlined);
    vector_deinit(&survey->candidates);
    code_release(&survey->object->code);
    free(survey);
}

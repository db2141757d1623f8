#include "objects/patch_plan/selection.h"

#include "lib/base/pattern.h"

static bool is_plain_name(const char *glob)
{
    return !strpbrk(glob, ":*?[\\");
}

/* The loader has private copies of strlen and the like, which nobody means by those names. */
static bool is_loaders_copy(const struct selection *selection, const char *name,
                            const struct symbol *symbol)
{
    return selection->plan->is_loader && *name != '_' && (!symbol || symbol->binding == STB_LOCAL);
}

static void note_match(struct patch_plan *plan, const char *glob)
{
    vector_each (matched, &plan->matched_globs) {
        if (*matched == glob)
            return;
    }
    vector_push(&plan->matched_globs, glob);
}

static bool matches(const char *glob, const struct trace_function *function)
{
    return pattern_matches_function(glob, function->name, function->module, function->object) ||
           pattern_matches_any(glob, function->shared_with, function->module, function->object);
}

static bool is_selected(const struct selection *selection, const struct trace_function *function,
                        const struct symbol *symbol)
{
    bool selected = selection->takes_all;

    vector_each (glob, selection->globs) {
        if ((is_plain_name(*glob) && is_loaders_copy(selection, function->name, symbol)) ||
            !matches(*glob, function))
            continue;
        note_match(selection->plan, *glob);
        selected = true;
    }
    return selected;
}

bool selection_takes(const struct selection *selection, const struct trace_function *function)
{
    return is_selected(selection, function, NULL);
}

/* Plain names are matched without the debug information that modules come from. */
static bool may_be_selected(const struct selection *selection, const struct symbol *symbol)
{
    if (!selection->globs->count)
        return selection->takes_all;
    vector_each (glob, selection->globs) {
        if (!is_plain_name(*glob) || !symbol)
            return true;
    }

    CLEANUP(shared_code_deinit)
    struct shared_code shared = symbol_table_shared(symbols_table(selection->symbols), symbol);
    AUTO_FREE char *name = symbol_function_name(symbol);
    return shared.count ||
           is_selected(selection,
                       &(struct trace_function){.name = name, .module = "", .object = ""}, symbol);
}

static struct family *family_of(struct selection *selection, const struct trace_function *function,
                                bool *added)
{
    AUTO_FREE char *key = format_string("%s\n%s\n%u\n%s", function->module, function->name,
                                        function->line, function->variant);
    uint32_t id = intern_string(&selection->identities, key, added);

    vector_resize(&selection->families, intern_count(&selection->identities));
    return &selection->families.items[id];
}

const struct family *selection_family_at(struct selection *selection, uint64_t address)
{
    struct trace_function function = symbols_function(selection->symbols, address);

    return family_of(selection, &function, NULL);
}

void selection_add_bodies(struct selection *selection, const body_list *bodies)
{
    vector_each (body, bodies) {
        if (body_is(body, SYMBOL_PLT) || !may_be_selected(selection, body->symbol))
            continue;

        struct trace_function function = symbols_function(selection->symbols, body->start);
        if (!is_selected(selection, &function, body->symbol))
            continue;

        struct family *family = family_of(selection, &function, NULL);
        family->has_whole |= body_kind(body) == BODY_WHOLE && !body_is(body, SYMBOL_IFUNC);
        family->is_split |= body_kind(body) == BODY_PART;
        vector_push(
            &selection->plan->functions,
            (struct planned_function){body->start, body->end, body->start, .counted = true});
    }
}

const char *selection_keep(struct selection *selection, char *text)
{
    vector_push(&selection->strings, text);
    return text;
}

static void notice_inlined(const struct trace_function *function, void *context)
{
    struct selection *selection = context;
    struct trace_function copy = *function;
    const char **strings[] = {&copy.name,    &copy.module,      &copy.object, &copy.file,
                              &copy.variant, &copy.shared_with, &copy.package};
    bool has_no_body;

    if (!is_selected(selection, function, NULL))
        return;
    family_of(selection, function, &has_no_body)->is_inlined = true;
    if (!has_no_body)
        return;
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = selection_keep(selection, copy_string(*strings[i] ?: ""));
    vector_push(&selection->plan->only_inlined, copy);
}

void selection_add_inlined(struct selection *selection)
{
    symbols_each_inlined(selection->symbols, notice_inlined, selection);
}

void selection_deinit(struct selection *selection)
{
    vector_each (text, &selection->strings)
        free(*text);
    vector_deinit(&selection->strings);
    vector_deinit(&selection->families);
    intern_deinit(&selection->identities);
}

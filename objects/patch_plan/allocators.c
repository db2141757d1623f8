#include "objects/patch_plan/allocators.h"

#include "arch/arch.h"

struct known_function {
    const char *name;
    enum hook_kind hook;
    uint8_t argument_count;
};

/* Each may have one of the prefixes, and Redis's copy of jemalloc adds a suffix with an argument.
 */
static const char *const prefixes[] = {"", "je_", "_rjem_", "tc_"};
#define REDIS_SUFFIX "_with_usize"

static const struct known_function family[] = {
    {"malloc", HOOK_MALLOC, 1},
    {"mallocx", HOOK_MALLOC, 2},
    {"calloc", HOOK_CALLOC, 2},
    {"realloc", HOOK_REALLOC, 2},
    {"rallocx", HOOK_REALLOC, 3},
    {"valloc", HOOK_VALLOC, 1},
    {"pvalloc", HOOK_VALLOC, 1},
    {"memalign", HOOK_MEMALIGN, 2},
    {"aligned_alloc", HOOK_MEMALIGN, 2},
    {"posix_memalign", HOOK_POSIX_MEMALIGN, 3},
    {"free", HOOK_FREE, 1},
    {"cfree", HOOK_FREE, 1},
    {"free_sized", HOOK_FREE, 1},
    {"free_aligned_sized", HOOK_FREE, 1},
    {"dallocx", HOOK_FREE, 1},
    {"sdallocx", HOOK_FREE, 1},
    {"mmap", HOOK_MMAP, 6},
    {"mmap64", HOOK_MMAP, 6},
    {"mremap", HOOK_MREMAP, 5},
    {"munmap", HOOK_MUNMAP, 2},
};

static const struct known_function ghc_functions[] = {
    {"stg_gc_noregs", HOOK_GHC_NURSERY, 0},
    {"allocateMightFail", HOOK_GHC_WORDS, 2},
    {"allocatePinned", HOOK_GHC_WORDS, 2},
};

static const struct known_function beam_functions[] = {
    {"erts_garbage_collect_nobump", HOOK_BEAM_HEAP, 1},
    {"erts_garbage_collect", HOOK_BEAM_HEAP, 1},
    {"erts_gc_after_bif_call_lhf", HOOK_BEAM_FRAGMENTS, 1},
};

/* In a program that has its allocator linked in, parts of the names of what maps memory for it. */
static const char *const mapping_names[] = {
    "sysmalloc",           "new_heap",        "mremap_chunk",  "__libc_malloc_impl",
    "__malloc_alloc_meta", "pages_map",       "pages_commit",  "pages_purge",
    "SysAllocator",        "TCMalloc_System", "LowLevelAlloc",
};

struct search {
    struct symbol_table *table;
    const struct program_text *text;
    allocator_list *found;
};

const struct allocator_function *allocators_at(const allocator_list *list, uint64_t start)
{
    vector_each (function, list) {
        if (function->start == start)
            return function;
    }
    return NULL;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void add(struct search *self, const struct symbol *symbol, struct known_function known,
                uint64_t callee)
{
    if (!allocators_at(self->found, symbol->address))
        vector_push(self->found, (struct allocator_function){symbol->address, callee, known.hook,
                                                             known.argument_count, symbol->name});
}

static void consider(struct search *self, const struct symbol *symbol)
{
    for (size_t i = 0; i < COUNT_OF(prefixes) * COUNT_OF(family); i++) {
        struct known_function known = family[i % COUNT_OF(family)];
        const char *prefix = prefixes[i / COUNT_OF(family)], *rest = symbol->name + strlen(prefix);

        if (!starts_with(symbol->name, prefix) || !starts_with(rest, known.name))
            continue;
        rest += strlen(known.name);
        known.argument_count += *rest ? 1 + (known.hook == HOOK_REALLOC) : 0;
        if (!*rest || strcmp(rest, REDIS_SUFFIX) == 0)
            add(self, symbol, known, symbol->address);
    }
}

static uint64_t address_of(const struct search *self, enum hook_kind hook, uint8_t argument_count)
{
    vector_each (function, self->found) {
        if (function->hook == hook && function->argument_count == argument_count)
            return function->start;
    }
    return 0;
}

/* Whether one of the function's direct calls or jumps leads to a symbol that `matches`. */
static bool leads_to(const struct search *self, const struct symbol *symbol,
                     bool (*matches)(const struct search *, const struct symbol *))
{
    for (uint64_t at = symbol->address; at < symbol->address + symbol->size; at++) {
        struct cursor code = program_text_at(self->text, at);
        uint64_t target = arch_call_target(code, at) ?: arch_jump_target(code, at);
        const struct symbol *callee = target ? symbol_table_at(self->table, target) : NULL;

        if (callee && callee != symbol && callee->address == target && matches(self, callee))
            return true;
    }
    return false;
}

static bool is_allocator(const struct search *self, const struct symbol *symbol)
{
    return allocators_at(self->found, symbol->address) ||
           (symbol->kind == SYMBOL_PLT &&
            (strstr(symbol->name, "alloc") || starts_with(symbol->name, "_Zn")));
}

static bool is_jemallocs_fallback(const struct search *self, const struct symbol *symbol)
{
    (void)self;
    return strstr(symbol->name, "fallback_impl");
}

/* A program's own `new` must be left alone, and one that calls malloc is counted there. */
static void consider_operator(struct search *self, const struct symbol *symbol, bool is_jemalloc)
{
    const char *name = symbol->name;
    bool is_aligned = strstr(name, "align");

    if (starts_with(name, "tc_delete") || starts_with(name, "_ZdlPv") ||
        starts_with(name, "_ZdaPv"))
        return add(self, symbol, (struct known_function){name, HOOK_FREE, 1}, 0);

    bool is_standard = starts_with(name, "_Znwm") || starts_with(name, "_Znam");
    uint64_t callee =
        is_aligned ? address_of(self, HOOK_MEMALIGN, 2) : address_of(self, HOOK_MALLOC, 1);
    if (callee && (starts_with(name, "tc_new") ||
                   (is_standard && !is_aligned &&
                    (is_jemalloc ? !leads_to(self, symbol, is_allocator)
                                 : leads_to(self, symbol, is_jemallocs_fallback)))))
        add(self, symbol,
            (struct known_function){name, is_aligned ? HOOK_ALIGNED_NEW : HOOK_NEW, 1 + is_aligned},
            callee);
}

static bool is_jemallocs_slow_path(const struct search *self, const struct symbol *symbol)
{
    (void)self;
    return strcmp(symbol->name, "je_malloc_default") == 0 ||
           strcmp(symbol->name, "je_free_default") == 0;
}

/* Link-time optimisation copies jemalloc's quick paths into the program's own functions. */
static bool is_inlined(const struct search *self)
{
    if (!symbol_table_find(self->table, "je_malloc_default"))
        return false;
    vector_each (symbol, symbol_table_code(self->table)) {
        if (!allocators_at(self->found, symbol->address) && !strstr(symbol->name, "je_") &&
            !starts_with(symbol->name, "_Z") && leads_to(self, symbol, is_jemallocs_slow_path))
            return true;
    }
    return false;
}

static void find_family(struct search *self, struct patch_plan *plan)
{
    const symbol_list *symbols = symbol_table_all(self->table);
    bool has_jemalloc =
        symbol_table_find(self->table, "mallctl") || symbol_table_find(self->table, "je_mallctl");

    vector_each (symbol, symbols) {
        if (symbol->kind == SYMBOL_FUNCTION && symbol->binding != STB_LOCAL)
            consider(self, symbol);
    }
    if (!address_of(self, HOOK_MALLOC, 1) || !address_of(self, HOOK_FREE, 1))
        return (void)(self->found->count = 0);
    if (is_inlined(self)) {
        vector_push(&plan->warnings,
                    "--alloc cannot see single allocations, as jemalloc was inlined into the "
                    "program. It shows only who made jemalloc map more memory.");
        return (void)(self->found->count = 0);
    }
    vector_each (symbol, symbols) {
        if (symbol->kind == SYMBOL_FUNCTION && symbol->binding != STB_LOCAL &&
            (has_jemalloc || starts_with(symbol->name, "tc_")))
            consider_operator(self, symbol, has_jemalloc && !plan->is_program);
    }
    vector_each (symbol, symbol_table_code(self->table)) {
        bool maps = false;

        for (size_t i = 0; i < COUNT_OF(mapping_names); i++)
            maps |= strstr(symbol->name, mapping_names[i]) != NULL;
        if (maps)
            vector_push(&plan->allocator_code,
                        (struct range){symbol->address, symbol->address + symbol->size, 0});
    }
}

/* Whether it has them all. */
static bool find_heap(struct search *self, const struct known_function *known, size_t count)
{
    size_t before = self->found->count;

    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = symbol_table_find(self->table, known[i].name);

        if (symbol && symbol->kind != SYMBOL_PLT)
            add(self, symbol, known[i], 0);
    }
    return self->found->count == before + count;
}

void allocators_find(struct selection *selection, const struct program_text *text,
                     allocator_list *found)
{
    struct search search = {symbols_table(selection->symbols), text, found};
    struct patch_plan *plan = selection->plan;

    if (!symbol_table_find(search.table, "_rtld_global"))
        find_family(&search, plan);
    if (find_heap(&search, ghc_functions, COUNT_OF(ghc_functions)))
        vector_push(&plan->warnings,
                    "The metric live has the Haskell heap as a whole, not by function.");
    else if (plan->is_program && symbols_haskell(selection->symbols) &&
             !symbol_table_find(search.table, "hs_main"))
        vector_push(&plan->warnings, "--alloc cannot see the Haskell heap of a stripped program");
    if (plan->module_list.end)
        vector_push(&plan->warnings,
                    find_heap(&search, beam_functions, COUNT_OF(beam_functions))
                        ? "The metric live has the Erlang VM's memory as a whole, not by function."
                        : "--alloc cannot see Erlang's heaps, as this emulator is stripped");
}

#include "objects/symbols/symbol_table.h"

#include <sys/param.h>

#include "arch/arch.h"
#include "objects/cfi/cfi_entries.h"
#include "objects/elf/debug_file.h"
#include "objects/symbols/demangler.h"
#include "objects/symbols/go_table.h"
#include "objects/symbols/namesakes.h"
#include "objects/symbols/stubs.h"

enum {
    MAX_COMPARED = 256,      /* bytes of a name, when choosing among aliases */
    MAX_SIZELESS = 64 << 10, /* bytes of a function with no size, in a stripped object */
    MAX_NESTED = 16,         /* functions that lie inside another */
};

struct symbol_table {
    struct elf_file *file, *debug_file;
    symbol_list all, code;
    symbol_list aliases; /* by address: all symbols of each address that has several */
    bool linker_folds;
    VECTOR(char *) name_tables;
    variant_list variants;
    bool cfi_is_read;
    range_list cfi;
};

/* Lower is better. */
static int name_rank(const char *name)
{
    /* Keeps the vDSO's function apart from libc's, which calls it, in a stack of bare names. */
    if (strncmp(name, "__vdso_", strlen("__vdso_")) == 0)
        return -1;
    /* Two more than a name such as _exit: __libc_malloc, __GI_malloc. */
    return name[0] != '_' ? 0 : name[1] != '_' ? 1 : 2;
}

static int compare_aliases(const struct symbol *left, const struct symbol *right)
{
    return COMPARE(right->kind == SYMBOL_PLT, left->kind == SYMBOL_PLT)
               ?: COMPARE(left->kind == SYMBOL_LABEL, right->kind == SYMBOL_LABEL)
               ?: COMPARE(!left->size, !right->size)
               ?: COMPARE(name_rank(left->name), name_rank(right->name))
               ?: COMPARE(left->binding == STB_LOCAL, right->binding == STB_LOCAL)
               ?: COMPARE(left->binding == STB_WEAK, right->binding == STB_WEAK)
               ?: COMPARE(strnlen(left->name, MAX_COMPARED), strnlen(right->name, MAX_COMPARED))
               ?: strncmp(left->name, right->name, MAX_COMPARED);
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const struct symbol *)left)->address, ((const struct symbol *)right)->address);
}

static void merge_alias(struct symbol *kept, const struct symbol *alias)
{
    bool is_resolver = kept->kind == SYMBOL_IFUNC || alias->kind == SYMBOL_IFUNC;
    uint64_t size = MAX(kept->size, alias->size);

    if (compare_aliases(alias, kept) < 0)
        *kept = *alias;
    kept->size = size;
    if (is_resolver)
        kept->kind = SYMBOL_IFUNC;
}

static void index_code(struct symbol_table *table)
{
    symbol_list *code = &table->code;
    uint64_t covered_to = 0;
    size_t kept = 0;

    code->count = table->aliases.count = 0;
    vector_each (symbol, &table->all) {
        if (symbol->kind != SYMBOL_DATA)
            vector_push(code, *symbol);
    }
    vector_sort(code, compare_addresses);
    namesakes_tell_apart(code, &table->variants);
    for (size_t i = 0; i < code->count; i++) {
        const struct symbol *symbol = &code->items[i];

        if ((i && symbol[-1].address == symbol->address) ||
            (i + 1 < code->count && symbol[1].address == symbol->address))
            vector_push(&table->aliases, *symbol);
    }
    vector_each (symbol, code) {
        uint64_t end = symbol->address + symbol->size;

        if (kept && code->items[kept - 1].address == symbol->address)
            merge_alias(&code->items[kept - 1], symbol);
        else if (symbol->kind != SYMBOL_LABEL || symbol->address >= covered_to)
            code->items[kept++] = *symbol;
        covered_to = MAX(covered_to, end);
    }
    code->count = kept;
}

static size_t collect(struct symbol_table *table, const struct elf_file *file, uint32_t type)
{
    struct elf_symbols found = file ? elf_symbols_read(file, type) : (struct elf_symbols){0};

    elf_symbols_collect(&found, file, &table->all);
    if (type == SHT_DYNSYM)
        stubs_collect_plt(file, &found, &table->all);
    vector_push(&table->name_tables, found.names);
    free(found.entries);
    return found.count;
}

static void collect_all(struct symbol_table *table)
{
    if (!collect(table, table->file, SHT_SYMTAB) &&
        !collect(table, table->debug_file, SHT_SYMTAB)) {
        struct elf_file *packed = debug_file_unpack(table->file);

        collect(table, packed, SHT_SYMTAB);
        elf_file_close(packed);

        struct go_table *go = go_table_open(table->file);
        if (go)
            vector_push(&table->name_tables, go_table_into_symbols(go, &table->all));
    }
    if (go_built(table->file)) {
        vector_each (symbol, &table->all)
            symbol->verbatim = symbol->name[0] != '_';
    }
    collect(table, table->file, SHT_DYNSYM);
}

static const range_list *cfi_entries(struct symbol_table *table)
{
    if (!table->cfi_is_read && table->file)
        cfi_entries_read(table->file, &table->cfi);
    table->cfi_is_read = true;
    return &table->cfi;
}

/* Some of the vDSO's exports are one jump to a body that has no symbol: it is theirs. */
static void name_jump_targets(struct symbol_table *table)
{
    vector_each (symbol, &table->code) {
        uint64_t target = stubs_jump_target(table->file, symbol);
        const struct range *body = range_list_find(cfi_entries(table), target);

        if (body && body->start == target && !symbol_table_at(table, target))
            vector_push(&table->all, (struct symbol){.address = target,
                                                     .size = body->end - target,
                                                     .name = symbol->name,
                                                     .kind = SYMBOL_LABEL});
    }
    index_code(table);
}

static bool lacks_local_functions(const struct symbol_table *table)
{
    vector_each (symbol, &table->all) {
        if (symbol->kind == SYMBOL_FUNCTION && symbol->binding == STB_LOCAL)
            return false;
    }
    return true;
}

/* In a stripped object, any number of functions may lie between one symbol and the next. */
static void bound_sizeless_symbols(struct symbol_table *table)
{
    AUTO_FREE uint8_t *bytes = allocate(MAX_SIZELESS, 1);
    const struct symbol *last = table->code.items + table->code.count - 1;

    vector_each (symbol, &table->code) {
        const struct elf_section *section =
            symbol->size ? NULL : elf_file_code_at(table->file, symbol->address);

        if (!section)
            continue;

        uint64_t within = symbol->address - section->header.sh_addr;
        size_t size = MIN(MAX_SIZELESS, section->header.sh_size - within);
        if (symbol < last)
            size = MIN(size, symbol[1].address - symbol->address);
        if (elf_file_read(table->file, section->header.sh_offset + within, bytes, size))
            symbol->end = symbol->address + arch_function_size(cursor_over(bytes, size));
    }
}

/* GNU ld leaves no mark, and cannot fold. */
static bool linker_folds(const struct elf_file *file)
{
    size_t size;
    AUTO_FREE char *comment =
        file ? elf_section_read(file, elf_file_section(file, ".comment"), &size) : NULL;

    return (file && is_linked_by_gold(file)) ||
           (comment && (memmem(comment, size, "Linker: ", strlen("Linker: ")) ||
                        memmem(comment, size, "mold ", strlen("mold "))));
}

struct symbol_table *symbol_table_open(const struct object_file *file)
{
    struct symbol_table *table = allocate(1, sizeof(*table));

    table->file = elf_file_of_object(file);
    if (!table->file)
        return table;
    if (!elf_file_section(table->file, ".symtab") || !elf_file_section(table->file, ".debug_info"))
        table->debug_file = debug_file_find(file, table->file);
    table->linker_folds = linker_folds(table->file) || linker_folds(table->debug_file);
    collect_all(table);
    vector_each (symbol, &table->all)
        symbol->verbatim |= file->effort >= EFFORT_BARE && is_mangled(symbol->name);
    index_code(table);
    if (table->code.count && lacks_local_functions(table))
        bound_sizeless_symbols(table);
    if (strcmp(file->path, "[vdso]") == 0)
        name_jump_targets(table);
    return table;
}

void symbol_table_close(struct symbol_table *table)
{
    if (!table)
        return;
    vector_each (names, &table->name_tables)
        free(*names);
    vector_deinit(&table->name_tables);
    vector_each (variant, &table->variants)
        free(*variant);
    vector_deinit(&table->variants);
    vector_deinit(&table->aliases);
    vector_deinit(&table->all);
    vector_deinit(&table->code);
    vector_deinit(&table->cfi);
    elf_file_close(table->file);
    elf_file_close(table->debug_file);
    free(table);
}

void symbol_table_keep_for_naming(struct symbol_table *table)
{
    symbol_list *all = &table->all;
    size_t kept = 0;

    vector_each (symbol, all) {
        if (symbol->kind == SYMBOL_DATA && symbol->size)
            all->items[kept++] = *symbol;
    }
    if (kept == all->count)
        return;
    all->items = reallocate(all->items, kept + 1, sizeof(*all->items));
    all->count = all->capacity = kept;
    table->code.capacity = table->code.count;
    table->code.items = reallocate(table->code.items, table->code.count + 1, sizeof(struct symbol));
}

const symbol_list *symbol_table_code(const struct symbol_table *table)
{
    return &table->code;
}

const symbol_list *symbol_table_all(const struct symbol_table *table)
{
    return &table->all;
}

const struct elf_file *symbol_table_file(const struct symbol_table *table)
{
    return table->file;
}

const struct elf_file *symbol_table_debug_file(const struct symbol_table *table)
{
    return table->debug_file;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, const char *name)
{
    vector_each (symbol, &table->all) {
        if (symbol->kind != SYMBOL_PLT && strcmp(symbol->name, name) == 0)
            return symbol;
    }
    return NULL;
}

static bool sizeless_reaches(struct symbol_table *table, const struct symbol *symbol,
                             uint64_t address)
{
    const range_list *cfi = cfi_entries(table);
    const struct range *own = range_list_find(cfi, symbol->address);

    if (own)
        return address < own->end;
    return (!symbol->end || address < symbol->end) &&
           count_up_to(cfi, address) == count_up_to(cfi, symbol->address) &&
           elf_file_code_at(table->file, address) == elf_file_code_at(table->file, symbol->address);
}

const struct symbol *symbol_table_at(struct symbol_table *table, uint64_t address)
{
    size_t count = count_up_to(&table->code, address);

    for (size_t back = 1; back <= MIN(count, MAX_NESTED); back++) {
        const struct symbol *symbol = &table->code.items[count - back];

        if (symbol->size ? address - symbol->address < symbol->size
                         : back == 1 && sizeless_reaches(table, symbol, address))
            return symbol;
    }
    return NULL;
}

struct shared_code symbol_table_shared(const struct symbol_table *table,
                                       const struct symbol *symbol)
{
    size_t first = symbol->address ? count_up_to(&table->aliases, symbol->address - 1) : 0;
    size_t count = count_up_to(&table->aliases, symbol->address) - first;

    if (!count || symbol->kind != SYMBOL_FUNCTION)
        return (struct shared_code){0};
    return shared_code_of_symbols(table->aliases.items + first, count, symbol, table->linker_folds);
}

struct unnamed_code symbol_table_unnamed_at(struct symbol_table *table, uint64_t address)
{
    const range_list *cfi = cfi_entries(table);
    const struct range *entry = range_list_find(cfi, address);

    if (entry)
        return (struct unnamed_code){entry->start, entry->end, true};

    const struct elf_section *section = table->file ? elf_file_code_at(table->file, address) : NULL;
    struct unnamed_code gap = {0, UINT64_MAX, false};
    if (!section)
        return gap;
    gap.start = section->header.sh_addr;
    gap.end = gap.start + section->header.sh_size;

    size_t entries = count_up_to(cfi, address), symbols = count_up_to(&table->code, address);
    if (entries)
        gap.start = MAX(gap.start, cfi->items[entries - 1].end);
    if (entries < cfi->count)
        gap.end = MIN(gap.end, cfi->items[entries].start);
    if (symbols) {
        const struct symbol *before = &table->code.items[symbols - 1];
        gap.start = MAX(gap.start, MAX(before->end, before->address + before->size));
    }
    if (symbols < table->code.count)
        gap.end = MIN(gap.end, table->code.items[symbols].address);
    return gap;
}

char *symbol_function_name(const struct symbol *symbol)
{
    if (symbol->verbatim)
        return format_string("%.*s", MAX_NAME_LENGTH, symbol->name);
    if (symbol->kind != SYMBOL_PLT)
        return demangle(symbol->name);

    AUTO_FREE char *target = demangle(symbol->name);
    return format_string("%s@plt", target);
}

enum body_kind symbol_body_kind(const struct symbol *symbol)
{
    return symbol->verbatim ? BODY_WHOLE : linker_name_parse(symbol->name).kind;
}

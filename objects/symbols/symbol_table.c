#include "objects/symbols/symbol_table.h"

#include <sys/param.h>

#include "objects/cfi/cfi_entries.h"
#include "objects/elf/debug_file.h"
#include "objects/symbols/demangler.h"
#include "objects/symbols/go_functions.h"
#include "objects/symbols/stubs.h"

enum {
    MAX_COMPARED = 256, /* bytes of a name, when choosing among aliases */
    MAX_NESTED = 16,    /* functions that lie inside another */
};

struct symbol_table {
    struct elf_file *file, *debug_file;
    symbol_list all, code;
    VECTOR(char *) name_tables;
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

    code->count = 0;
    vector_each (symbol, &table->all) {
        if (symbol->kind != SYMBOL_DATA)
            vector_push(code, *symbol);
    }
    vector_sort(code, compare_addresses);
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

static struct elf_symbols collect(struct symbol_table *table, const struct elf_file *file,
                                  uint32_t type)
{
    struct elf_symbols found = file ? elf_symbols_read(file, type) : (struct elf_symbols){0};

    elf_symbols_collect(&found, file, &table->all);
    vector_push(&table->name_tables, found.names);
    return found;
}

static void collect_all(struct symbol_table *table)
{
    if (!collect(table, table->file, SHT_SYMTAB).count &&
        !collect(table, table->debug_file, SHT_SYMTAB).count) {
        struct elf_file *packed = debug_file_unpack(table->file);

        collect(table, packed, SHT_SYMTAB);
        elf_file_close(packed);
        vector_push(&table->name_tables, go_functions_collect(table->file, &table->all));
    }
    if (go_built(table->file)) {
        vector_each (symbol, &table->all)
            symbol->verbatim = symbol->name[0] != '_';
    }

    struct elf_symbols dynamic = collect(table, table->file, SHT_DYNSYM);
    stubs_collect_plt(table->file, &dynamic, &table->all);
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

struct symbol_table *symbol_table_open(const struct object_file *file)
{
    struct symbol_table *table = allocate(1, sizeof(*table));

    table->file = elf_file_of_object(file);
    if (!table->file)
        return table;
    if (!elf_file_section(table->file, ".symtab") || !elf_file_section(table->file, ".debug_info"))
        table->debug_file = debug_file_find(file, table->file);
    collect_all(table);
    index_code(table);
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
    vector_deinit(&table->all);
    vector_deinit(&table->code);
    vector_deinit(&table->cfi);
    elf_file_close(table->file);
    elf_file_close(table->debug_file);
    free(table);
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
    return count_up_to(cfi, address) == count_up_to(cfi, symbol->address) &&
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
        gap.start = MAX(gap.start, before->address + before->size);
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
    return symbol->verbatim ? BODY_WHOLE : body_kind_of(symbol->name);
}

#include "objects/helper/requests.h"

#include "objects/cfi/cfi_entries.h"
#include "objects/cfi/cfi_program.h"
#include "objects/haskell/walk_table.h"
#include "objects/headers/headers.h"
#include "objects/patch_plan/planner.h"
#include "objects/symbols.h"
#include "objects/symbols/elf_symbols.h"
#include "objects/symbols/symbol_table.h"
#include "objects/tables/names.h"
#include "objects/tables/symbol_rows.h"

void subject_deinit(struct subject *subject)
{
    if (subject->symbols)
        symbols_close(subject->symbols);
    close_variable(&subject->file.fd);
    free(subject->file.path);
}

struct symbols *request_symbols(struct request *request)
{
    if (!request->subject->symbols)
        request->subject->symbols = symbols_open(request->file);
    return request->subject->symbols;
}

static void answer_summary(struct request *request, byte_vector *reply)
{
    headers_summarise(request->file, reply);
}

static void answer_cfi(struct request *request, byte_vector *reply)
{
    cfi_table_build(request->file, cursor_integer(&request->arguments, 1), reply);
}

static void answer_symbols(struct request *request, byte_vector *reply)
{
    const struct symbol_table *table = symbols_table(request_symbols(request));
    range_list described = {0};

    cfi_entries_read(symbol_table_file(table), &described);
    symbol_rows_write(symbol_table_all(table), symbol_table_code(table), &described, reply);
    vector_deinit(&described);
}

static void write_names(struct symbols *symbols, struct cursor addresses, byte_vector *reply)
{
    struct address_names names = {0};

    while (addresses.left) {
        uint64_t address = cursor_varint(&addresses);

        names.frames.count = 0;
        symbols_name(symbols, address, &names.frames);
        names.callee = symbols_callee(symbols, address);
        address_names_write(&names, reply);
    }
    vector_deinit(&names.frames);
}

/* DWARF is mapped, so a file that was overwritten meanwhile may have given another's names. */
static void answer_names(struct request *request, byte_vector *reply)
{
    write_names(request_symbols(request), request->arguments, reply);
    if (symbols_are_intact(request->subject->symbols))
        return;
    symbols_close(request->subject->symbols);
    request->subject->symbols = NULL;
    reply->count = 0;
    write_names(request_symbols(request), request->arguments, reply);
}

static void answer_imports(struct request *request, byte_vector *reply)
{
    struct elf_file *file = elf_file_of_object(request->file);
    struct elf_symbols table = file ? elf_symbols_read(file, SHT_DYNSYM) : (struct elf_symbols){0};

    for (size_t i = 0; i < table.count; i++) {
        GElf_Sym entry;
        const char *name = elf_symbols_entry(&table, i, &entry);

        if (name[0] && entry.st_shndx == SHN_UNDEF)
            bytes_add_string(reply, name);
    }
    free(table.entries);
    free(table.names);
    elf_file_close(file);
}

static void answer_demangle(struct request *request, byte_vector *reply)
{
    AUTO_FREE char *name = demangle(cursor_string(&request->arguments));

    bytes_add_string(reply, name);
}

static void answer_variable(struct request *request, byte_vector *reply)
{
    uint64_t address = cursor_varint(&request->arguments);
    const struct symbol *best = NULL;

    vector_each (symbol, symbol_table_all(symbols_table(request_symbols(request)))) {
        if (symbol->kind == SYMBOL_DATA && address - symbol->address < symbol->size &&
            (!best || symbol->address > best->address))
            best = symbol;
    }
    if (!best)
        return;

    AUTO_FREE char *name = demangle(best->name);
    bytes_add_varint(reply, best->address);
    bytes_add_varint(reply, best->size);
    bytes_add_string(reply, name);
}

static void answer_patch_plan(struct request *request, byte_vector *reply)
{
    struct plan_request asked;

    plan_request_read(&asked, request->arguments);
    plan_patches(request->file, request_symbols(request), &asked, reply);
    vector_deinit(&asked.globs);
    vector_deinit(&asked.tables);
}

static void answer_haskell(struct request *request, byte_vector *reply)
{
    const struct haskell_code *code = symbols_haskell(request_symbols(request));

    if (code)
        walk_table_write(code, reply);
}

static void (*const answers[REQUEST_KIND_COUNT])(struct request *, byte_vector *) = {
    [REQUEST_SUMMARY] = answer_summary,       [REQUEST_CFI] = answer_cfi,
    [REQUEST_SYMBOLS] = answer_symbols,       [REQUEST_NAMES] = answer_names,
    [REQUEST_DEMANGLE] = answer_demangle,     [REQUEST_VARIABLE] = answer_variable,
    [REQUEST_PATCH_PLAN] = answer_patch_plan, [REQUEST_IMPORTS] = answer_imports,
    [REQUEST_HASKELL] = answer_haskell,
};

void request_answer(struct request *request, byte_vector *reply)
{
    answers[request->kind](request, reply);
}

/*
 * The Haskell code of one object, as procedures: the code of one closure each. Only exported
 * functions have symbols, so the rest are found by their info tables. GHC emits a function's local
 * closures just before it, and any function before those that use it.
 */
#pragma once

#include "lib/base/bytes.h"
#include "lib/trace/named_frame.h"
#include "objects/dwarf/dwarf_units.h"
#include "objects/symbols/symbol_table.h"
#include "objects/tables/info_table.h"

struct procedure {
    uint64_t start, end;
    enum closure_type type;      /* 0 for a symbol that starts no closure */
    const struct symbol *symbol; /* or NULL */
    uint32_t function;
    uint32_t next_of_function; /* its index, or 0 */
};

struct haskell_function {
    struct trace_function identity;
    uint32_t first_procedure;
};

struct haskell_code {
    struct symbol_table *table;
    struct dwarf_units *units; /* or NULL */
    uint64_t text_start;
    byte_vector text;
    VECTOR(struct procedure) procedures;       /* ascending */
    VECTOR(struct haskell_function) functions; /* the first is a blank */
    VECTOR(char *) strings;
};

bool ghc_built(const struct elf_file *file, const char *path);

/* Borrows its arguments. */
struct haskell_code *haskell_code_open(const char *path, struct symbol_table *table,
                                       struct dwarf_units *units);
void haskell_code_close(struct haskell_code *code);

/* The one that holds `address`, or NULL. `code` may be NULL too. */
const struct procedure *haskell_procedure_at(const struct haskell_code *code, uint64_t address);

struct named_frame haskell_code_name(const struct haskell_code *code,
                                     const struct procedure *procedure, uint64_t address);

static inline struct cursor procedure_bytes(const struct haskell_code *code,
                                            const struct procedure *procedure)
{
    return cursor_over(code->text.items + (procedure->start - code->text_start),
                       procedure->end - procedure->start);
}

static inline bool is_top_level(const struct procedure *procedure)
{
    return procedure->symbol || procedure->type == CLOSURE_FUN_STATIC ||
           procedure->type == CLOSURE_THUNK_STATIC;
}

#define each_procedure_of(procedure, code, function)                                               \
    for (const struct procedure *(procedure) =                                                     \
             &(code)->procedures.items[(function)->first_procedure];                               \
         procedure; (procedure) = (procedure)->next_of_function                                    \
                                      ? &(code)->procedures.items[(procedure)->next_of_function]   \
                                      : NULL)

/* The stretches of an object's code that have a symbol, or else a CFI entry. */
#pragma once

#include "objects/symbols/symbol_table.h"

struct body {
    uint64_t start, end;
    const struct symbol *symbol; /* the table's, or NULL */
    uint64_t procedure;          /* the start of the Haskell procedure that it is part of, or 0 */
};

/* Ascending. */
typedef VECTOR(struct body) body_list;

void bodies_list(body_list *bodies, struct symbol_table *table);

/* The one that starts there, or NULL. */
const struct body *bodies_find(const body_list *bodies, uint64_t start);

enum body_kind body_kind(const struct body *body);

static inline bool body_is(const struct body *body, enum symbol_kind kind)
{
    return body->symbol && body->symbol->kind == kind;
}

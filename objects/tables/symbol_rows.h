/* An object's symbols, and where its functions are. */
#pragma once

#include "lib/base/bytes.h"
#include "lib/base/range.h"
#include "objects/tables/symbol.h"

struct symbol_rows {
    symbol_list all;      /* in no order */
    symbol_list code;     /* by address, one for each */
    range_list described; /* the functions that .eh_frame covers, by address */
    byte_vector bytes;    /* hold the names */
};

/* Of each symbol it keeps the address, size, name, kind and binding. */
void symbol_rows_write(const symbol_list *all, const symbol_list *code, const range_list *described,
                       byte_vector *bytes);

/* Takes over the bytes. If they are malformed, there are no rows. */
struct symbol_rows symbol_rows_read(byte_vector reply);
void symbol_rows_deinit(struct symbol_rows *rows);

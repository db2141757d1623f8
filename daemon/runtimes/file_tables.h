/* What a runtime may know of a file. Addresses are in the file's terms. */
#pragma once

#include "daemon/process/object.h"
#include "objects/tables/symbol_rows.h"

/* These are for any file. */

/* Whether it could be a process's program, rather than a library. */
bool file_may_be_program(const struct object *object);

/* Empty if it has none of that name. */
struct range file_section(const struct object *object, const char *name);
bool file_has_section(const struct object *object, const char *name);

/* Whether the tools that made it wrote this into its .comment section. */
bool file_comment_has(const struct object *object, const char *text);

/* For a file that a runtime has recognised. */
struct file_tables {
    const symbol_list *all;  /* in no order */
    const symbol_list *code; /* by address */
    range_list described;    /* the functions that .eh_frame covers */
    struct symbol_rows *owner;
};

/* Must not outlive the object. */
struct file_tables file_tables_open(struct object *object);
void file_tables_close(struct file_tables *tables);

/* Empty if there is no such symbol. A linear search. */
struct range file_symbol(const struct file_tables *tables, const char *name);

#include "objects/haskell/code.h"

#include <inttypes.h>

#include "arch/ghc.h"
#include "objects/dwarf/dwarf_attribute.h"
#include "objects/haskell/names.h"
#include "objects/haskell/procedures.h"

/* That of code which a module got from elsewhere, such as Data.Map's insert for Int keys. */
#define SPECIALISED_PACKAGE "specialised"

struct naming {
    struct haskell_code *code;
    const char *path;
    struct intern_table identities;
    VECTOR(uint32_t) last_procedures; /* by function */
};

/* `strip` removes the first of a program's marks. */
bool ghc_built(const struct elf_file *file, const char *path)
{
    size_t size;
    AUTO_FREE char *comment = elf_section_read(file, elf_file_section(file, ".comment"), &size);

    return strncmp(basename(path), "libHS", strlen("libHS")) == 0 ||
           elf_file_section(file, ".debug-ghc-link-info") ||
           (comment && memmem(comment, size, "GHC ", strlen("GHC ")));
}

const struct procedure *haskell_procedure_at(const struct haskell_code *code, uint64_t address)
{
    size_t count = code ? count_up_to(&code->procedures, address) : 0;

    return count && address < code->procedures.items[count - 1].end
               ? &code->procedures.items[count - 1]
               : NULL;
}

/* A procedure with no rows must not take its neighbour's. Its first may start a byte early. */
static struct source_place place_in(const struct haskell_code *code,
                                    const struct procedure *procedure, uint64_t address)
{
    struct dwarf_unit *unit = code->units ? dwarf_units_at(code->units, address) : NULL;

    return unit ? source_lines_since(dwarf_unit_lines(unit), procedure->start - 1, address)
                : (struct source_place){"", 0};
}

/* NULL without DWARF. "" for code with no source, which GHC names after a label. */
static const char *name_in_dwarf(const struct haskell_code *code, const struct procedure *procedure)
{
    struct dwarf_unit *unit = code->units ? dwarf_units_at(code->units, procedure->start) : NULL;
    uint32_t body = unit ? scopes_body_at(dwarf_unit_scopes(unit), procedure->start) : 0;

    if (!body)
        return NULL;

    Dwarf_Die die = scopes_die(dwarf_unit_scopes(unit), body);
    const char *name = attribute_string(&die, DW_AT_name);
    return name && place_in(code, procedure, procedure->start).line ? name : "";
}

static const char *keep(struct haskell_code *code, const char *text)
{
    vector_push(&code->strings, copy_string(text));
    return code->strings.items[code->strings.count - 1];
}

/* `distinction` keeps apart functions that only happen to have one name. */
static void assign(struct naming *self, struct procedure *procedure, struct haskell_function found,
                   uint64_t distinction)
{
    struct haskell_code *code = self->code;
    struct trace_function *identity = &found.identity;
    AUTO_FREE char *key = format_string("%s\n%s\n%s\n%" PRIx64, identity->package, identity->module,
                                        identity->name, distinction);
    uint32_t index = procedure - code->procedures.items;
    bool is_new;

    procedure->function = 1 + intern_string(&self->identities, key, &is_new);
    vector_resize(&self->last_procedures, 1 + intern_count(&self->identities));
    if (is_new) {
        identity->name = keep(code, identity->name);
        identity->module = keep(code, identity->module);
        identity->package = keep(code, identity->package);
        found.first_procedure = index;
        vector_push(&code->functions, found);
    } else {
        code->procedures.items[self->last_procedures.items[procedure->function]].next_of_function =
            index;
    }
    self->last_procedures.items[procedure->function] = index;

    struct trace_function *known = &code->functions.items[procedure->function].identity;
    if (identity->line && (!known->line || identity->line < known->line)) {
        known->file = identity->file;
        known->line = identity->line;
    }
}

/* DWARF names a local function "outer.inner". An operator may have dots too. */
static void rename_as_in_source(struct source_name *name, const char *written)
{
    bool is_operator = strchr("!#$%&*+./<=>?@\\^|-~:", *written);
    AUTO_FREE char *outer =
        format_string("%.*s", (int)strcspn(written, is_operator ? "" : "."), written);

    source_name_rename(name, outer);
}

/* `neighbour` is a symbol of its module, or NULL. */
static void describe(struct naming *self, struct procedure *procedure,
                     const struct procedure *owner, const struct symbol *neighbour)
{
    CLEANUP(source_name_deinit) struct source_name name = {0};
    const char *written = name_in_dwarf(self->code, procedure), *object = basename(self->path);
    struct haskell_function found = {.identity = {TRACE_HASKELL, .object = self->path, .file = "",
                                                  .variant = "", .shared_with = "", .package = ""}};
    AUTO_FREE char *by_address = NULL;

    if (!neighbour || !source_name_of(neighbour->name, &name)) {
        found.identity.kind = TRACE_UNNAMED;
        found.identity.name = by_address = format_string("%s+0x%" PRIx64, object, owner->start);
        found.identity.module = object;
        return assign(self, procedure, found, 0);
    }
    if (written && *written) {
        struct source_place place = place_in(self->code, procedure, procedure->start);

        /* An instance's method is better known by its symbol, which names the instance. */
        if (!owner->symbol || !strchr(name.name, '.'))
            rename_as_in_source(&name, written);
        found.identity.file = place.file;
        found.identity.line = place.line;
    } else if (!owner->symbol) {
        by_address =
            format_string("%s%" PRIx64, written ? "generated+0x" : TRACE_UNEXPORTED, owner->start);
    }
    found.identity.name = by_address ?: name.name;
    found.identity.module = name.module;
    found.identity.package = written && !*written && strcmp(name.package, TRACE_OWN_PACKAGE) == 0
                                 ? SPECIALISED_PACKAGE
                                 : name.package;
    assign(self, procedure, found, written && !*written ? owner->start : 0);
}

/* Of the procedures in [first, limit), those before the result are mentioned from before them. */
static struct procedure *end_of_module(const struct haskell_code *code, struct procedure *first,
                                       struct procedure *limit)
{
    struct procedure *end = first;
    mention_list mentions = {0};

    for (const struct procedure *user = first - 1; user < end; user++) {
        mentions.count = 0;
        ghc_list_mentions(procedure_bytes(code, user), user->start,
                          (struct range){first->start, limit[-1].end, 0}, &mentions);
        vector_each (mention, &mentions) {
            const struct procedure *used = haskell_procedure_at(code, mention->target);

            if (used && used->start == mention->target && used >= end)
                end = first + (used - first) + 1;
        }
    }
    vector_deinit(&mentions);
    return end;
}

/* Names [first, last], of which only the last may have a symbol. */
static void describe_run(struct naming *self, struct procedure *first, struct procedure *last)
{
    struct procedure *limit = last + !last->symbol;
    const struct symbol *before = first > self->code->procedures.items ? first[-1].symbol : NULL;
    const struct procedure *split =
        before && first < limit ? end_of_module(self->code, first, limit) : first;
    const struct procedure *owner = first;

    for (struct procedure *procedure = first; procedure <= last; procedure++) {
        while (owner < procedure || (owner < last && !is_top_level(owner)))
            owner++;
        describe(self, procedure, owner, owner < split ? before : last->symbol);
    }
}

struct haskell_code *haskell_code_open(const char *path, struct symbol_table *table,
                                       struct dwarf_units *units)
{
    const struct elf_section *text = elf_file_section(symbol_table_file(table), ".text");
    struct haskell_code *code = allocate(1, sizeof(*code));
    struct naming naming = {code, .path = path};

    *code = (struct haskell_code){table, units, .text_start = text ? text->header.sh_addr : 0};
    code->text.items = elf_section_read(symbol_table_file(table), text, &code->text.count);
    procedures_find(code);
    vector_resize(&code->functions, 1);

    struct procedure *first = code->procedures.items;
    vector_each (procedure, &code->procedures) {
        if (!procedure->symbol && procedure < &code->procedures.items[code->procedures.count - 1])
            continue;
        describe_run(&naming, first, procedure);
        first = procedure + 1;
    }
    intern_deinit(&naming.identities);
    vector_deinit(&naming.last_procedures);
    return code;
}

void haskell_code_close(struct haskell_code *code)
{
    if (!code)
        return;
    vector_each (text, &code->strings)
        free(*text);
    vector_deinit(&code->strings);
    vector_deinit(&code->functions);
    vector_deinit(&code->procedures);
    vector_deinit(&code->text);
    free(code);
}

struct named_frame haskell_code_name(const struct haskell_code *code,
                                     const struct procedure *procedure, uint64_t address)
{
    const struct trace_function *function = &code->functions.items[procedure->function].identity;
    struct source_place place = place_in(code, procedure, address);

    return (struct named_frame){*function, place.file, place.line};
}

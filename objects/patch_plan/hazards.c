#include "objects/patch_plan/hazards.h"

#include "arch/runtimes.h"
#include "objects/haskell/code.h"
#include "objects/symbols/go_module.h"

const char *hazard_of_runtime(struct symbol_table *table)
{
    const struct elf_file *file = symbol_table_file(table);

    if (file->header.e_machine != ELF_MACHINE || elf_file_word_size(file) != WORD_SIZE)
        return "is not " ARCH_NAME " code";
    if (go_built(file))
        return "is built with Go, whose runtime moves its stacks";
    if (!GHC_IS_PORTED && ghc_built(file, ""))
        return "is built with GHC, whose code is not understood on " ARCH_NAME;
    if (symbol_table_find(table, "caml_try_realloc_stack"))
        return "is built with OCaml 5, whose runtime moves its stacks";
    if (symbol_table_find(table, "__morestack"))
        return "is built with split stacks, which have no room to spare";
    return NULL;
}

/* Whether the dynamic section has the tag, with all these bits in its value. */
static bool has_tag(const struct elf_file *file, int64_t tag, uint64_t bits)
{
    size_t size;
    AUTO_FREE Elf64_Dyn *tags = elf_section_read(file, elf_file_section(file, ".dynamic"), &size);

    for (size_t i = 0; i < size / sizeof(*tags); i++) {
        if (tags[i].d_tag == tag && (tags[i].d_un.d_val & bits) == bits)
            return true;
    }
    return false;
}

/* The C library can be run too, but has a name as a library. */
bool looks_like_program(const struct elf_file *file)
{
    return file->header.e_type == ET_EXEC || has_tag(file, DT_FLAGS_1, DF_1_PIE) ||
           (elf_file_section(file, ".interp") && !has_tag(file, DT_SONAME, 0));
}

/* A program that is linked statically has what it would import. */
static bool may_call(struct symbol_table *table, const char *name)
{
    const struct elf_file *file = symbol_table_file(table);
    const struct symbol *own = symbol_table_find(table, name);
    size_t size;
    AUTO_FREE char *names = elf_section_read(file, elf_file_section(file, ".dynstr"), &size);

    if (own && own->kind != SYMBOL_PLT)
        return looks_like_program(file);
    return size && memmem(names, size, name, strlen(name) + 1);
}

bool may_lock_all_memory(struct symbol_table *table)
{
    return may_call(table, "mlockall");
}

bool may_trap_on_floats(struct symbol_table *table)
{
    return may_call(table, "feenableexcept") || may_call(table, "fesetenv") ||
           may_call(table, "fesetmode") || may_call(table, "_gfortran_set_fpe");
}

const char *hazard_of_object(struct symbol_table *table)
{
    const struct elf_file *file = symbol_table_file(table);

    if (hazard_of_runtime(table))
        return "its language's runtime cannot be patched safely";
    if (has_tag(file, DT_TEXTREL, 0) || has_tag(file, DT_FLAGS, DF_TEXTREL))
        return "the loader rewrites its object's code";
    if (symbol_table_find(table, "BORINGSSL_bcm_text_start"))
        return "its object verifies its own code";
    return NULL;
}

/* Only call frame information can vouch that the return address is where a call leaves it. */
const char *hazard_of_body(struct unwind_table *rules, const struct body *body)
{
    if (body->symbol && body->symbol->kind == SYMBOL_IFUNC)
        return "is an IFUNC resolver, which is not what gets called";
    if (body->symbol && body->symbol->kind != SYMBOL_FUNCTION)
        return "is not called as a function";

    struct machine_code *code = unwind_table_code(rules);
    struct rule rule = code->describe(code, body->start);
    const char *reason = NULL;
    if (rule.kind == RULE_NONE)
        reason = "has no call frame information to show that it is called as a function";
    else if (rule.kind != RULE_SIMPLE || rule.base != entry_rule.base || rule.indirect ||
             rule.offset != entry_rule.offset)
        reason = "is not called as a function";
    return reason;
}

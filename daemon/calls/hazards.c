#include "daemon/calls/hazards.h"

#include "objects/symbols/go_module.h"

const char *hazard_of_runtime(struct symbol_table *table)
{
    const struct elf_file *file = symbol_table_file(table);

    if (file->header.e_machine != EM_X86_64 || elf_file_word_size(file) != 8)
        return "is not x86-64 code";
    if (go_built(file))
        return "is built with Go, whose runtime moves its stacks";
    if (symbol_table_find(table, "caml_try_realloc_stack"))
        return "is built with OCaml 5, whose runtime moves its stacks";
    if (symbol_table_find(table, "__morestack"))
        return "is built with split stacks, which have no room to spare";
    return NULL;
}

static bool has_text_relocations(const struct elf_file *file)
{
    size_t size;
    AUTO_FREE Elf64_Dyn *tags = elf_section_read(file, elf_file_section(file, ".dynamic"), &size);

    for (size_t i = 0; i < size / sizeof(*tags); i++) {
        if (tags[i].d_tag == DT_TEXTREL ||
            (tags[i].d_tag == DT_FLAGS && (tags[i].d_un.d_val & DF_TEXTREL)))
            return true;
    }
    return false;
}

const char *hazard_of_object(struct symbol_table *table)
{
    if (hazard_of_runtime(table))
        return "its language's runtime cannot be patched safely";
    if (has_text_relocations(symbol_table_file(table)))
        return "the loader rewrites its object's code";
    if (symbol_table_find(table, "BORINGSSL_bcm_text_start"))
        return "its object verifies its own code";
    return NULL;
}

/* Only call frame information can vouch that the return address is on top of the stack. */
const char *hazard_of_body(struct unwind_table *rules, const struct body *body)
{
    if (body->symbol && body->symbol->kind == SYMBOL_IFUNC)
        return "is an IFUNC resolver";
    if (body->symbol && body->symbol->kind != SYMBOL_FUNCTION)
        return "is not called as a function";

    struct machine_code *code = unwind_table_code(rules);
    struct rule rule = code->describe(code, body->start);
    const char *reason = NULL;
    if (rule.kind == RULE_NONE)
        reason = "has no call frame information to show that it is called as a function";
    else if (rule.kind != RULE_SIMPLE || rule.base != REGISTER_SP || rule.indirect ||
             rule.offset != sizeof(uint64_t))
        reason = "is not called as a function";
    return reason;
}

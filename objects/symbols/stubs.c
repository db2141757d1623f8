#include "objects/symbols/stubs.h"

#include <sys/param.h>

#include "arch/arch.h"

/* A name for an address: a slot of the GOT, or a resolver. */
struct target {
    uint64_t address;
    const char *name;
};

typedef VECTOR(struct target) targets;

static int compare_targets(const void *left, const void *right)
{
    return COMPARE(((const struct target *)left)->address, ((const struct target *)right)->address);
}

static int compare_targets_then_names(const void *left, const void *right)
{
    const char *first = ((const struct target *)left)->name;
    const char *second = ((const struct target *)right)->name;

    return compare_targets(left, right)
               ?: COMPARE(first[0] == '_', second[0] == '_')
               ?: strncmp(second, first, NAME_MAX);
}

static const char *name_of(const targets *sorted, uint64_t address)
{
    if (!sorted->count)
        return "";

    const struct target *found = bsearch(&(struct target){.address = address}, sorted->items,
                                         sorted->count, sizeof(*found), compare_targets);
    return found ? found->name : "";
}

/* Keeps one name for each address: public before reserved, then memcmp before bcmp. */
static void sort_targets(targets *list)
{
    size_t kept = 0;

    vector_sort(list, compare_targets_then_names);
    vector_each (target, list) {
        if (!kept || list->items[kept - 1].address != target->address)
            list->items[kept++] = *target;
    }
    list->count = kept;
}

static void read_slots(const struct elf_file *file, const struct elf_section *section,
                       const struct elf_symbols *dynamic, const targets *resolvers, targets *slots)
{
    size_t size;
    AUTO_FREE Elf64_Rela *relocations = elf_section_read(file, section, &size);

    for (size_t i = 0; i < size / sizeof(*relocations); i++) {
        uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
        const char *name = "";
        GElf_Sym entry;

        if (type == RELOCATION_JUMP_SLOT || type == RELOCATION_GLOBAL_DATA)
            name = elf_symbols_entry(dynamic, ELF64_R_SYM(relocations[i].r_info), &entry);
        else if (type == RELOCATION_IFUNC)
            name = name_of(resolvers, relocations[i].r_addend);
        if (name[0])
            vector_push(slots, (struct target){relocations[i].r_offset, name});
    }
}

static void read_entries(const struct elf_file *file, const struct elf_section *section,
                         const targets *slots, symbol_list *symbols)
{
    size_t size, first = symbols->count;
    AUTO_FREE uint8_t *bytes = elf_section_read(file, section, &size);

    for (size_t offset = 0; offset < size; offset += PLT_ALIGNMENT) {
        uint64_t address = section->header.sh_addr + offset;
        uint64_t slot = arch_plt_slot(cursor_over(bytes + offset, size - offset), address);

        if (!slot)
            continue;
        if (symbols->count > first) {
            struct symbol *previous = &symbols->items[symbols->count - 1];
            previous->size = MIN(previous->size, address - previous->address);
        }

        const char *name = name_of(slots, slot);
        if (name[0])
            vector_push(symbols, (struct symbol){.address = address,
                                                 .size = MIN(PLT_ENTRY_SIZE, size - offset),
                                                 .name = name,
                                                 .kind = SYMBOL_PLT});
    }
}

void stubs_collect_plt(const struct elf_file *file, const struct elf_symbols *dynamic,
                       symbol_list *symbols)
{
    static const char *const relocations[] = {".rela.plt", ".rela.dyn", ".rela.iplt"};
    static const char *const tables[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    targets resolvers = {0}, slots = {0};

    if (file->header.e_machine != ELF_MACHINE)
        return;
    vector_each (symbol, symbols) {
        if (symbol->kind == SYMBOL_IFUNC)
            vector_push(&resolvers, (struct target){symbol->address, symbol->name});
    }
    sort_targets(&resolvers);
    for (size_t i = 0; i < COUNT_OF(relocations); i++)
        read_slots(file, elf_file_section(file, relocations[i]), dynamic, &resolvers, &slots);
    sort_targets(&slots);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        read_entries(file, elf_file_section(file, tables[i]), &slots, symbols);
    vector_deinit(&resolvers);
    vector_deinit(&slots);
}

uint64_t stubs_jump_target(const struct elf_file *file, const struct symbol *function)
{
    const struct elf_section *section = elf_file_code_at(file, function->address);
    uint8_t bytes[PLT_ENTRY_SIZE];

    if (!section || function->size > sizeof(bytes) ||
        !elf_file_read(file,
                       section->header.sh_offset + function->address - section->header.sh_addr,
                       bytes, function->size))
        return 0;
    return arch_jump_target(cursor_over(bytes, function->size), function->address);
}

#include "objects/cfi/cfi_program.h"

#include <dwarf.h>
#include <sys/param.h>

#include "lib/base/intern.h"
#include "objects/cfi/cfi_entries.h"
#include "objects/elf/debug_file.h"

enum {
    MAX_REMEMBERED = 64,
    OPERAND_MASK = 0x3f, /* of the opcodes that hold an operand */
};

struct builder {
    uint64_t base, end; /* of the code that has rows so far */
    VECTOR(uint64_t) rows;
    struct intern_table rules, known_expressions;
    VECTOR(uint32_t) expression_offsets;
    byte_vector expressions;
};

struct machine {
    struct builder *builder;
    const struct cfi_common *common;
    struct cursor rest;
    struct cfi_rule now, initial, remembered[MAX_REMEMBERED];
    size_t depth;
};

static void add_row(struct builder *builder, uint64_t address, uint32_t rule)
{
    uint64_t row = cfi_row(address - builder->base, rule);
    size_t *count = &builder->rows.count;

    *count -= *count && builder->rows.items[*count - 1] >> 32 == row >> 32;
    if (!*count || (uint32_t)builder->rows.items[*count - 1] != rule)
        vector_push(&builder->rows, row);
}

static uint32_t number_rule(struct machine *machine)
{
    uint64_t column = machine->common->return_column;
    struct cfi_rule rule = machine->now;
    struct cfi_location *pc = &rule.registers[REGISTER_PC];

    *pc = rule.registers[column];
    if (pc->place == CFI_UNCHANGED && column != REGISTER_PC)
        *pc = (struct cfi_location){CFI_REGISTER, .base = column};
    if (pc->place == CFI_UNCHANGED || pc->place == CFI_LOST || rule.cfa.place < CFI_REGISTER)
        return 0;
    return 1 + intern(&machine->builder->rules, &rule, sizeof(rule), NULL);
}

static struct cfi_location located(enum cfi_place place, uint64_t base, uint64_t offset)
{
    if (base >= REGISTER_COUNT || offset != (uint64_t)(int32_t)offset)
        return (struct cfi_location){.place = CFI_LOST};
    return (struct cfi_location){place, base, .offset = offset};
}

static struct cfi_location read_expression(struct machine *machine, enum cfi_place place)
{
    struct builder *builder = machine->builder;
    struct cursor code = cursor_split(&machine->rest, cursor_varint(&machine->rest));
    bool is_new;

    if (!code.left || code.left > UINT16_MAX)
        return (struct cfi_location){.place = CFI_LOST};

    uint32_t id = intern(&builder->known_expressions, code.next, code.left, &is_new);
    if (is_new) {
        vector_push(&builder->expression_offsets, builder->expressions.count);
        bytes_add(&builder->expressions, code.next, code.left);
    }
    return (struct cfi_location){place, 0, code.left, builder->expression_offsets.items[id]};
}

static uint64_t read_factored(struct machine *machine, bool is_signed)
{
    return machine->common->data_factor *
           (is_signed ? cursor_signed_varint(&machine->rest) : cursor_varint(&machine->rest));
}

/* For an instruction that says where a register is. Any other fails the program. */
static void set_register(struct machine *machine, uint8_t opcode, uint64_t number)
{
    struct cfi_location location = {.place = CFI_UNCHANGED};

    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        location =
            located(CFI_AT_CFA, 0, read_factored(machine, opcode == DW_CFA_offset_extended_sf));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        location = located(CFI_AT_CFA, 0, -read_factored(machine, false));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        location = located(CFI_FROM_CFA, 0, read_factored(machine, opcode == DW_CFA_val_offset_sf));
        break;
    case DW_CFA_register:
        location = located(CFI_REGISTER, cursor_varint(&machine->rest), 0);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        location = read_expression(machine, opcode == DW_CFA_expression ? CFI_AT_EXPRESSION
                                                                        : CFI_EXPRESSION);
        break;
    case DW_CFA_restore_extended:
        location = machine->initial.registers[number % REGISTER_COUNT];
        break;
    case DW_CFA_undefined:
        location.place = CFI_UNDEFINED;
        break;
    default:
        machine->rest.failed |= opcode != DW_CFA_same_value;
    }
    if (number < REGISTER_COUNT)
        machine->now.registers[number] = location;
}

static void set_cfa(struct machine *machine, uint8_t opcode)
{
    struct cfi_location *cfa = &machine->now.cfa;
    bool keeps_base = opcode == DW_CFA_def_cfa_offset || opcode == DW_CFA_def_cfa_offset_sf;
    bool keeps_offset = opcode == DW_CFA_def_cfa_register;
    bool is_factored = opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf;
    uint64_t base = keeps_base ? cfa->base : cursor_varint(&machine->rest);
    uint64_t offset = keeps_offset  ? (uint64_t)cfa->offset
                      : is_factored ? read_factored(machine, true)
                                    : cursor_varint(&machine->rest);

    if ((keeps_base || keeps_offset) && cfa->place != CFI_REGISTER)
        base = REGISTER_COUNT; /* there is nothing to keep */
    *cfa = located(CFI_REGISTER, base, offset);
}

/* Returns how far it advances in the code. */
static uint64_t run_instruction(struct machine *machine)
{
    struct cursor *rest = &machine->rest;
    uint8_t opcode = cursor_integer(rest, 1);

    switch (opcode) {
    case DW_CFA_advance_loc ... DW_CFA_advance_loc + OPERAND_MASK:
        return opcode & OPERAND_MASK;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        return cursor_integer(rest, 1 << (opcode - DW_CFA_advance_loc1));
    case DW_CFA_offset ... DW_CFA_offset + OPERAND_MASK:
        set_register(machine, DW_CFA_offset_extended, opcode & OPERAND_MASK);
        break;
    case DW_CFA_restore ... DW_CFA_restore + OPERAND_MASK:
        set_register(machine, DW_CFA_restore_extended, opcode & OPERAND_MASK);
        break;
    case DW_CFA_def_cfa ... DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_sf ... DW_CFA_def_cfa_offset_sf:
        set_cfa(machine, opcode);
        break;
    case DW_CFA_def_cfa_expression:
        machine->now.cfa = read_expression(machine, CFI_EXPRESSION);
        break;
    case DW_CFA_remember_state:
        rest->failed |= machine->depth == MAX_REMEMBERED;
        if (!rest->failed)
            machine->remembered[machine->depth++] = machine->now;
        break;
    case DW_CFA_restore_state:
        rest->failed |= !machine->depth;
        if (!rest->failed)
            machine->now = machine->remembered[--machine->depth];
        break;
    case DW_CFA_GNU_args_size:
        cursor_varint(rest);
        break;
    case DW_CFA_GNU_window_save: /* here, it says that the return address is signed */
    case DW_CFA_nop:
        break;
    default:
        set_register(machine, opcode, cursor_varint(rest));
    }
    return 0;
}

/* From a damaged instruction on, the code has no rule. */
static void add_entry(struct machine *machine, const struct cfi_entry *entry)
{
    struct builder *builder = machine->builder;
    uint64_t address = entry->start;

    if (!builder->rows.count)
        builder->base = address;
    if (address < builder->end || entry->end - builder->base > UINT32_MAX ||
        entry->common->return_column >= REGISTER_COUNT)
        return;
    machine->common = entry->common;
    machine->now = machine->initial = (struct cfi_rule){.interrupts = entry->common->interrupts};
    machine->depth = 0;
    for (machine->rest = entry->common->instructions; machine->rest.left;)
        run_instruction(machine);
    machine->initial = machine->now;
    if (!machine->rest.failed)
        machine->rest = entry->instructions;
    while (address < entry->end) {
        uint64_t size = machine->rest.left ? run_instruction(machine) * entry->common->code_factor
                                           : entry->end - address;

        if (machine->rest.failed)
            break;
        if (size)
            add_row(builder, address, number_rule(machine));
        address += MIN(size, entry->end - address);
    }
    add_row(builder, address, 0);
    builder->end = entry->end;
}

static void write_table(const struct builder *builder, byte_vector *bytes)
{
    size_t count = intern_count(&builder->rules);
    AUTO_FREE struct cfi_rule *rules = allocate(count, sizeof(*rules));

    for (size_t i = 0; i < count; i++)
        rules[i] = *(const struct cfi_rule *)intern_key(&builder->rules, i, NULL);
    cfi_table_write(&(struct cfi_table){builder->base, builder->rows.count, count,
                                        builder->expressions.count, builder->rows.items, rules,
                                        builder->expressions.items},
                    bytes);
}

static struct cfi_section read_source(const struct object_file *object, enum cfi_source source)
{
    const char *name = source == CFI_EH_FRAME ? ".eh_frame" : ".debug_frame";
    struct elf_file *file = elf_file_of_object(object), *debug = NULL;

    if (file && source == CFI_DEBUG_FRAME && !elf_file_section(file, name))
        debug = debug_file_find(object, file);

    struct cfi_section section = cfi_section_read(debug ?: file, name);
    elf_file_close(debug);
    elf_file_close(file);
    return section;
}

void cfi_table_build(const struct object_file *object, enum cfi_source source, byte_vector *bytes)
{
    CLEANUP(cfi_section_deinit) struct cfi_section section = read_source(object, source);
    struct builder builder = {0};
    struct machine machine = {.builder = &builder};

    vector_each (entry, &section.entries)
        add_entry(&machine, entry);
    write_table(&builder, bytes);

    vector_deinit(&builder.rows);
    intern_deinit(&builder.rules);
    intern_deinit(&builder.known_expressions);
    vector_deinit(&builder.expression_offsets);
    vector_deinit(&builder.expressions);
}

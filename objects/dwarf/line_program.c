#include "objects/dwarf/line_program.h"

#include <dwarf.h>

enum {
    BYTES_BETWEEN_BOOKMARKS = 256
};

/* The machine just after it has made `row`. */
struct line_bookmark {
    struct line_row row;
    struct cursor rest;
};

enum step {
    STEP_SILENT,
    STEP_ROW,
    STEP_SEQUENCE_END,
};

static const struct line_row first_row = {.file = 1, .line = 1};

bool line_program_init(struct line_program *program, struct cursor bytes)
{
    uint64_t length = cursor_integer(&bytes, 4);

    *program = (struct line_program){.offset_size = length == UINT32_MAX ? 8 : 4};
    if (length == UINT32_MAX)
        length = cursor_integer(&bytes, 8);

    struct cursor table = cursor_split(&bytes, length);
    uint64_t version = cursor_integer(&table, 2);
    cursor_take(&table, version >= 5 ? 2 : 0); /* sizes of an address and a segment */

    struct cursor header = cursor_split(&table, cursor_integer(&table, program->offset_size));
    program->version = version;
    program->instructions = table;
    program->instruction_size = cursor_integer(&header, 1);
    cursor_take(&header, version >= 4 ? 2 : 1); /* VLIW's bundle size, and default_is_stmt */
    program->line_base = (int)(cursor_integer(&header, 1) ^ 0x80) - 0x80;
    program->line_range = cursor_integer(&header, 1);
    program->first_special = cursor_integer(&header, 1);
    program->operand_counts = cursor_take(&header, program->first_special - 1);
    program->file_table = header;
    return !header.failed && program->line_range && version >= 2 && version <= 5;
}

void line_program_deinit(struct line_program *program)
{
    vector_deinit(&program->bookmarks);
    vector_deinit(&program->spans);
}

static enum step run_extended(struct cursor *rest, struct line_row *row)
{
    struct cursor instruction = cursor_split(rest, cursor_varint(rest));
    uint8_t opcode = cursor_integer(&instruction, 1);

    if (opcode == DW_LNE_set_address)
        row->address = cursor_integer(&instruction, instruction.left >= 8 ? 8 : 4);
    return opcode == DW_LNE_end_sequence ? STEP_SEQUENCE_END : STEP_SILENT;
}

static enum step run_instruction(const struct line_program *program, struct cursor *rest,
                                 struct line_row *row)
{
    uint8_t opcode = cursor_integer(rest, 1);

    if (opcode >= program->first_special) {
        uint8_t special = opcode - program->first_special;

        row->address += special / program->line_range * program->instruction_size;
        row->line += program->line_base + special % program->line_range;
        return STEP_ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended(rest, row);
    case DW_LNS_copy:
        return STEP_ROW;
    case DW_LNS_advance_pc:
        row->address += cursor_varint(rest) * program->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += cursor_signed_varint(rest);
        break;
    case DW_LNS_set_file:
        row->file = cursor_varint(rest);
        break;
    case DW_LNS_set_column:
        cursor_varint(rest);
        break;
    case DW_LNS_negate_stmt:
        break;
    case DW_LNS_const_add_pc:
        row->address +=
            (UINT8_MAX - program->first_special) / program->line_range * program->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_integer(rest, 2);
        break;
    default:
        for (int i = 0; i < program->operand_counts[opcode - 1]; i++)
            cursor_varint(rest);
    }
    return STEP_SILENT;
}

/* STEP_SILENT means that the program is over. */
static enum step next_row(const struct line_program *program, struct cursor *rest,
                          struct line_row *row)
{
    enum step step = STEP_SILENT;

    while (rest->left && step == STEP_SILENT)
        step = run_instruction(program, rest, row);
    return step;
}

/* Flattened, so that the machine stays in registers. */
__attribute__((flatten)) static struct cursor
index_sequence(struct line_program *program, const struct elf_file *file, struct cursor rest)
{
    struct line_row row = first_row;
    enum step step = next_row(program, &rest, &row);
    bool is_discarded = !elf_file_code_at(file, row.address);

    while (step == STEP_ROW) {
        struct line_bookmark mark = {row, rest};

        do
            step = next_row(program, &rest, &row);
        while (step == STEP_ROW && mark.rest.left - rest.left < BYTES_BETWEEN_BOOKMARKS);
        if (is_discarded || mark.row.address >= row.address)
            continue;
        vector_push(&program->spans,
                    (struct range){mark.row.address, row.address, program->bookmarks.count});
        vector_push(&program->bookmarks, mark);
    }
    return rest;
}

bool line_program_find(struct line_program *program, const struct elf_file *file, uint64_t address,
                       struct line_row *row)
{
    if (!program->is_indexed) {
        for (struct cursor rest = program->instructions; rest.left;)
            rest = index_sequence(program, file, rest);
        range_list_sort(&program->spans);
        program->is_indexed = true;
    }

    const struct range *span = range_list_find(&program->spans, address);
    if (!span)
        return false;

    struct line_bookmark mark = program->bookmarks.items[span->owner];
    do
        *row = mark.row;
    while (next_row(program, &mark.rest, &mark.row) == STEP_ROW && mark.row.address <= address);
    return true;
}

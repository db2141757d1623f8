#include "daemon/runtimes/python/lines.h"

/* From Objects/lnotab_notes.txt and InternalDocs/code_objects.md */
enum {
    PAIR_NO_LINE = -128,

    ENTRY_START = 0x80,
    FORM_ONE_LINE = 10, /* and the next two, which move on by 1 and 2 lines */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
    VARINT_MORE = 0x40,
};

/* 3.10 has pairs of a size and a change of line. */
static uint32_t line_from_pairs(struct cursor table, uint32_t line, uint32_t offset)
{
    for (uint64_t end = 0; table.left >= 2;) {
        end += cursor_integer(&table, 1);

        int change = (int)(cursor_integer(&table, 1) ^ 0x80) - 0x80;
        line += change == PAIR_NO_LINE ? 0 : change;
        if (offset < end)
            return change == PAIR_NO_LINE ? 0 : line;
    }
    return 0;
}

/* Six bits a byte, with the sign in the lowest. */
static uint32_t read_change(struct cursor *table)
{
    uint32_t value = 0, byte = VARINT_MORE;

    for (unsigned shift = 0; shift < 32 && (byte & VARINT_MORE); shift += 6) {
        byte = cursor_integer(table, 1);
        value |= (byte & (VARINT_MORE - 1)) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

static uint32_t line_from_entries(struct cursor table, uint32_t line, uint32_t offset)
{
    for (uint64_t end = 0; table.left;) {
        unsigned byte = cursor_integer(&table, 1), form = byte >> 3 & 0xf;

        if (!(byte & ENTRY_START))
            continue;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_change(&table);
        else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
            line += form - FORM_ONE_LINE;
        end += ((byte & 7) + 1) * sizeof(uint16_t);
        if (offset < end)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(struct cursor table, unsigned minor, uint32_t first_line, uint32_t offset)
{
    uint32_t line = (minor == 10 ? line_from_pairs : line_from_entries)(table, first_line, offset);

    return line <= INT32_MAX ? line : 0;
}

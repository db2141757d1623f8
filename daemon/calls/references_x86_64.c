#include "daemon/calls/references.h"

#include "daemon/calls/decode_x86_64.h"

enum {
    SHORT_REACH = 128 + 2 * JUMP_SIZE, /* of a two-byte jump, into a site after an endbr64 */
    MAX_TABLE_ENTRIES = 1 << 16,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_ESCAPE = 0x0f,
    SIB_NO_BASE = 5,
};

static const char entered[] = "has a branch into its first bytes";

struct search {
    const struct program_text *text;
    candidate_list *candidates;
    bool *jumps_indirectly; /* for each `owner` */
    VECTOR(uint64_t) tables;
    size_t table_budget; /* entries; bounds the work that a crafted file can ask for */
};

/* The candidate whose jump would cover `address`. */
static struct candidate *covering(const struct search *search, uint64_t address)
{
    size_t count = count_up_to(search->candidates, address);
    struct candidate *candidate = count ? &search->candidates->items[count - 1] : NULL;

    return candidate && !candidate->refusal && address - candidate->site.address < JUMP_SIZE
               ? candidate
               : NULL;
}

static bool is_part_of(const struct search *search, const struct range *body,
                       const struct candidate *candidate)
{
    const struct range *own = range_list_find(&search->text->bodies, candidate->start);

    return body && own && own->owner == body->owner;
}

/* `body` is where a jump comes from, and NULL for a call. A jump to its own start is a loop. */
static void notice_transfer(struct search *search, const struct range *body, uint64_t destination)
{
    struct candidate *candidate = covering(search, destination);

    if (!candidate)
        return;
    if (destination != candidate->site.address)
        candidate->refusal = entered;
    else if (is_part_of(search, body, candidate))
        candidate->refusal = "loops back to its first instruction";
}

/* Nothing says where a table ends, so it goes on while its entries lead into known code. */
static void read_table(struct search *search, const struct range *body, uint64_t table, size_t size)
{
    struct cursor entries = program_text_at(search->text, table);

    for (int i = 0; i < MAX_TABLE_ENTRIES && search->table_budget; i++, search->table_budget--) {
        uint64_t entry = cursor_integer(&entries, size);
        uint64_t destination = size == sizeof(int32_t) ? table + (int32_t)entry : entry;
        const struct range *reached = range_list_find(&search->text->bodies, destination);

        if (entries.failed || !reached)
            return;
        if (reached->owner == body->owner)
            notice_transfer(search, body, destination);
    }
}

static void notice_instruction(struct search *search, const struct range *body,
                               const struct instruction *instruction)
{
    const ZydisDecodedInstruction *parts = &instruction->parts;

    if (parts->raw.imm[0].is_relative) {
        notice_transfer(search, parts->mnemonic == ZYDIS_MNEMONIC_CALL ? NULL : body,
                        instruction_destination(instruction));
    } else if (instruction_is_rip_relative(instruction)) {
        /* The address of a label, or a read of the very bytes. */
        notice_transfer(search, NULL, instruction_rip_operand(instruction));
        if (parts->mnemonic == ZYDIS_MNEMONIC_LEA)
            vector_push(&search->tables, instruction_rip_operand(instruction));
    } else if (parts->mnemonic == ZYDIS_MNEMONIC_JMP && body) {
        search->jumps_indirectly[body->owner] = true;
        if ((parts->attributes & ZYDIS_ATTRIB_HAS_SIB) && parts->raw.sib.base == SIB_NO_BASE)
            read_table(search, body, parts->raw.disp.value, sizeof(uint64_t));
    } else if (parts->mnemonic == ZYDIS_MNEMONIC_MOV && parts->raw.imm[0].size >= 32) {
        struct candidate *candidate = covering(search, parts->raw.imm[0].value.u);

        if (candidate && is_part_of(search, body, candidate) &&
            site_has_boundary(&candidate->site, parts->raw.imm[0].value.u))
            candidate->refusal = entered;
    }
}

/* Looks at every offset, so it misses no long jump and needs no decoding. */
static void skim(struct search *search, const struct range *body, uint64_t address,
                 struct cursor code)
{
    for (size_t i = 0; i + JUMP_SIZE <= code.left; i++) {
        const uint8_t *opcode = code.next + i;
        int32_t distance;

        if (*opcode != OPCODE_CALL && *opcode != OPCODE_JUMP &&
            (*opcode >> 4 != 8 || i == 0 || opcode[-1] != OPCODE_ESCAPE))
            continue;
        memcpy(&distance, opcode + 1, sizeof(distance));
        notice_transfer(search, *opcode == OPCODE_CALL ? NULL : body,
                        address + i + JUMP_SIZE + distance);
    }
}

static void sweep(struct search *search, const struct range *body, uint64_t address,
                  struct cursor code)
{
    struct instruction instruction;
    struct cursor whole = code;
    bool holds_data = false;

    search->tables.count = 0;
    while (code.left) {
        if (instruction_decode(&code, address + whole.left - code.left, &instruction)) {
            notice_instruction(search, body, &instruction);
        } else {
            holds_data = true;
            cursor_take(&code, 1);
        }
    }
    if (body && search->jumps_indirectly[body->owner]) {
        vector_each (table, &search->tables)
            read_table(search, body, *table, sizeof(int32_t));
    }
    if (!holds_data)
        return;
    skim(search, body, address, whole);

    size_t count = count_up_to(search->candidates, address);
    if (count && search->candidates->items[count - 1].start == address)
        search->candidates->items[count - 1].refusal = "holds bytes that are not instructions";
}

static bool is_near_candidate(const struct search *search, uint64_t start, uint64_t end)
{
    size_t count = count_up_to(search->candidates, end + SHORT_REACH);

    return count && search->candidates->items[count - 1].start + SHORT_REACH >= start;
}

/* Takes a section body by body, with the gaps between them, so that decoding keeps in step. */
static void search_code(struct search *search, const struct loaded_section *section,
                        const bool *wanted)
{
    const range_list *bodies = &search->text->bodies;
    struct cursor code = cursor_over(section->bytes, section->size);

    while (code.left) {
        uint64_t start = section->address + section->size - code.left, size = code.left;
        const struct range *body = range_list_find(bodies, start);
        size_t next = count_up_to(bodies, start);

        if (next < bodies->count && bodies->items[next].start - start < size)
            size = bodies->items[next].start - start;
        if (body && body->end - start < size)
            size = body->end - start;
        if ((body && wanted[body->owner]) || is_near_candidate(search, start, start + size))
            sweep(search, body, start, cursor_split(&code, size));
        else
            skim(search, body, start, cursor_split(&code, size));
    }
}

/* Tables of labels, in place or as the addends of relocations. */
static void search_data(struct search *search, const struct loaded_section *section)
{
    struct cursor words = cursor_over(section->bytes, section->size);

    cursor_take(&words, -section->address % sizeof(uint64_t));
    while (words.left >= sizeof(uint64_t)) {
        uint64_t word = cursor_integer(&words, sizeof(word));
        struct candidate *candidate = covering(search, word);

        if (!candidate || !site_has_boundary(&candidate->site, word))
            continue;

        const struct range *body = range_list_find(&search->text->bodies, word);
        if (!body || search->jumps_indirectly[body->owner])
            candidate->refusal = entered;
    }
}

void references_check(const struct program_text *text, candidate_list *candidates)
{
    AUTO_FREE bool *jumps_indirectly = allocate(text->bodies.count + 1, sizeof(bool));
    AUTO_FREE bool *wanted = allocate(text->bodies.count + 1, sizeof(bool));
    struct search search = {text, candidates, jumps_indirectly, .table_budget = 1 << 26};

    vector_each (candidate, candidates) {
        const struct range *body = range_list_find(&text->bodies, candidate->start);

        if (body)
            wanted[body->owner] = true;
    }
    vector_each (section, &text->sections) {
        if (section->is_code)
            search_code(&search, section, wanted);
    }
    vector_each (section, &text->sections) {
        if (!section->is_code)
            search_data(&search, section);
    }
    vector_each (candidate, candidates) {
        if (!search.table_budget && !candidate->refusal)
            candidate->refusal = "its object has too many jump tables to check";
    }
    vector_deinit(&search.tables);
}

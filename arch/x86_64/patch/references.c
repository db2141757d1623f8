#include "arch/x86_64/patch/references.h"

#include <sys/param.h>

#include "arch/x86_64/patch/decode.h"

enum {
    /* Short jumps are seen only by decoding, which thus goes this far beyond a site's last relay.
     */
    NEIGHBOURHOOD = MAX_BLOCK_SIZE + (MAX_RELAYS + 1) * (128 + JUMP_SIZE),
    MAX_TABLE_ENTRIES = 1 << 16,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_ESCAPE = 0x0f,
    OPCODE_NOP = 0x1f,
    SIB_NO_BASE = 5,
    LABEL_ALIGNMENT = 8,
    LOOP_ALIGNMENT = 16,
};

struct search {
    struct references *found;
    const struct program_text *text;
    site_request_list *requests;
    bool *jumps_indirectly; /* for each `owner` */
    address_list tables;
    size_t table_budget; /* entries; bounds the work that a crafted file can ask for */
    uint64_t dead_end;   /* the end of the last body, if nothing runs on from there */
};

static uint8_t *bit_of(const struct references *references, uint64_t address, uint8_t *mask)
{
    const struct loaded_section *section = program_text_section(references->text, address);

    if (!section || !section->is_code)
        return NULL;
    *mask = 1 << (address - section->address) % 8;
    return references->entered.items[section - references->text->sections.items] +
           (address - section->address) / 8;
}

uint64_t references_next(const struct references *references, uint64_t start, uint64_t end)
{
    for (; start < end; start++) {
        uint8_t mask;
        const uint8_t *byte = bit_of(references, start, &mask);

        if (!byte || (*byte & mask))
            return start;
    }
    return end;
}

static struct site_request *request_at(const struct search *search, uint64_t address)
{
    size_t count = count_up_to(search->requests, address);
    struct site_request *request = count ? &search->requests->items[count - 1] : NULL;

    return request && request->start == address && !request->refusal ? request : NULL;
}

/* `body` is where a jump comes from, and NULL for a call. A jump to its own start is a loop. */
static void notice_transfer(struct search *search, const struct range *body, uint64_t destination)
{
    uint8_t mask;
    uint8_t *byte = bit_of(search->found, destination, &mask);

    if (!byte)
        return;
    *byte |= mask;

    struct site_request *request = body ? request_at(search, destination) : NULL;
    const struct range *own = request ? range_list_find(&search->text->bodies, destination) : NULL;
    if (own && own->owner == body->owner && !request->is_haskell)
        request->refusal = "loops back to its first instruction";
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
                               const struct bare_instruction *instruction)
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
    } else if (parts->mnemonic == ZYDIS_MNEMONIC_MOV && parts->raw.imm[0].size >= 32 && body &&
               parts->raw.imm[0].value.u - body->start < body->end - body->start) {
        notice_transfer(search, NULL, parts->raw.imm[0].value.u);
    }
}

/* Where a long jump or call at that offset would go; or 0. */
static uint64_t long_destination(struct cursor code, uint64_t address, size_t offset)
{
    const uint8_t *opcode = code.next + offset;
    int32_t distance;

    if (*opcode != OPCODE_CALL && *opcode != OPCODE_JUMP &&
        (*opcode >> 4 != 8 || offset == 0 || opcode[-1] != OPCODE_ESCAPE))
        return 0;
    memcpy(&distance, opcode + 1, sizeof(distance));
    return address + offset + JUMP_SIZE + distance;
}

/* Looks at every offset, so it misses no long jump and needs no decoding. */
static void skim(struct search *search, const struct range *body, uint64_t address,
                 struct cursor code)
{
    for (size_t i = 0; i + JUMP_SIZE <= code.left; i++) {
        uint64_t destination = long_destination(code, address, i);

        if (destination)
            notice_transfer(search, code.next[i] == OPCODE_CALL ? NULL : body, destination);
    }
}

/* Bytes that only look like such a jump would cost a function its site, so they are decoded. */
static bool may_enter_block(const struct search *search, uint64_t address, struct cursor code)
{
    for (size_t i = 0; i + JUMP_SIZE <= code.left; i++) {
        uint64_t destination = long_destination(code, address, i);
        size_t count = destination ? count_up_to(search->requests, destination - 1) : 0;

        if (count && destination - search->requests->items[count - 1].start < MAX_BLOCK_SIZE &&
            destination < search->requests->items[count - 1].end)
            return true;
    }
    return false;
}

/* The end of the filler that `code` starts with. */
static uint64_t skip_filler(struct cursor code, uint64_t address)
{
    struct bare_instruction instruction;

    while (instruction_decode(&code, address, &instruction) &&
           (instruction.parts.mnemonic == ZYDIS_MNEMONIC_NOP ||
            instruction.parts.mnemonic == ZYDIS_MNEMONIC_INT3))
        address = instruction_end(&instruction);
    return address;
}

/*
 * After a jump within a body, or before code that has none. A label that only a table refers to may
 * begin with a nop of its own, which has one byte, and a label with padding before it is aligned.
 */
static void notice_alignment(struct search *search, uint64_t start, struct cursor code)
{
    uint64_t limit = (start | (LOOP_ALIGNMENT - 1)) + 1, end = start;
    struct bare_instruction instruction;

    for (uint64_t next = start; next < limit && instruction_decode(&code, next, &instruction) &&
                                instruction.parts.mnemonic == ZYDIS_MNEMONIC_NOP &&
                                (next > start || instruction.parts.length > 1);) {
        next = instruction_end(&instruction);
        if (next <= limit && next % LABEL_ALIGNMENT == 0)
            end = next;
    }
    if (end > start && start % LOOP_ALIGNMENT)
        vector_push(&search->found->padding, (struct range){start, end, 0});
}

/* A nop that runs ignores its operand, so other bytes may stand there. */
static void notice_nop(struct search *search, const struct bare_instruction *instruction)
{
    const ZydisDecodedInstruction *parts = &instruction->parts;
    range_list *padding = &search->found->padding;
    uint64_t end = instruction_end(instruction);
    uint64_t size = parts->raw.disp.size / 8 + !!(parts->attributes & ZYDIS_ATTRIB_HAS_SIB);

    if (parts->opcode == OPCODE_NOP && parts->raw.modrm.mod && size >= SHORT_JUMP_SIZE &&
        end % LABEL_ALIGNMENT == 0 &&
        !(padding->count && padding->items[padding->count - 1].end > instruction->address))
        vector_push(padding, (struct range){end - size, end, 0});
}

static void sweep(struct search *search, const struct range *body, uint64_t address,
                  struct cursor code)
{
    size_t known_padding = search->found->padding.count;
    struct bare_instruction instruction;
    struct cursor whole = code;
    bool holds_data = false, is_dead_end = false;

    if (!body && search->dead_end == address) {
        if (skip_filler(code, address) == address + code.left) {
            vector_push(&search->found->padding, (struct range){address, address + code.left, 0});
            return;
        }
        notice_alignment(search, address, code);
        known_padding = search->found->padding.count;
    }
    search->tables.count = 0;
    while (code.left) {
        if (!instruction_decode(&code, address + whole.left - code.left, &instruction)) {
            holds_data = true;
            cursor_take(&code, 1);
            continue;
        }
        notice_instruction(search, body, &instruction);
        if (instruction.parts.mnemonic == ZYDIS_MNEMONIC_NOP && body &&
            instruction.address != body->start)
            notice_nop(search, &instruction);
        if (instruction_never_falls_through(&instruction))
            notice_alignment(search, instruction_end(&instruction), code);

        /* A call at the very end does not return. */
        is_dead_end = instruction_never_falls_through(&instruction) ||
                      instruction.parts.mnemonic == ZYDIS_MNEMONIC_CALL ||
                      instruction.parts.mnemonic == ZYDIS_MNEMONIC_INT3;
    }
    if (body && search->jumps_indirectly[body->owner]) {
        vector_each (table, &search->tables)
            read_table(search, body, *table, sizeof(int32_t));
    }
    if (!holds_data) {
        search->dead_end = is_dead_end ? address + whole.left : 0;
        return;
    }
    search->found->padding.count = known_padding;
    skim(search, body, address, whole);

    struct site_request *request = request_at(search, address);
    if (request)
        request->refusal = "holds bytes that are not instructions";
}

static bool is_near_request(const struct search *search, uint64_t start, uint64_t end)
{
    size_t count = count_up_to(search->requests, end + NEIGHBOURHOOD);

    return count && search->requests->items[count - 1].start + NEIGHBOURHOOD >= start;
}

/* Takes a section body by body, with the gaps between them, so that decoding keeps in step. */
static void search_code(struct search *search, const struct loaded_section *section,
                        const bool *wanted)
{
    const range_list *bodies = &search->text->bodies, *data = &search->text->data;
    struct cursor code = cursor_over(section->bytes, section->size);

    while (code.left) {
        uint64_t start = section->address + section->size - code.left, size = code.left;
        const struct range *body = range_list_find(bodies, start);
        const struct range *skipped = range_list_find(data, start);
        size_t next = count_up_to(bodies, start), next_data = count_up_to(data, start);

        if (skipped) {
            cursor_take(&code, MIN(code.left, skipped->end - start));
            continue;
        }
        if (next_data < data->count)
            size = MIN(size, data->items[next_data].start - start);
        if (next < bodies->count && bodies->items[next].start - start < size)
            size = bodies->items[next].start - start;
        if (body && body->end - start < size)
            size = body->end - start;
        if ((body && wanted[body->owner]) || is_near_request(search, start, start + size) ||
            (body && may_enter_block(search, start, cursor_over(code.next, size))))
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
        const struct range *body = range_list_find(&search->text->bodies, word);

        if (body && search->jumps_indirectly[body->owner])
            notice_transfer(search, NULL, word);
    }
}

/* What something refers to is no padding, nor is what it runs on into. */
static void trim_padding(struct references *references)
{
    vector_each (padding, &references->padding)
        padding->end = references_next(references, padding->start, padding->end);
}

void references_find(struct references *references, const struct program_text *text,
                     site_request_list *requests)
{
    AUTO_FREE bool *jumps_indirectly = allocate(text->bodies.count + 1, sizeof(bool));
    AUTO_FREE bool *wanted = allocate(text->bodies.count + 1, sizeof(bool));
    struct search search = {references, text, requests, jumps_indirectly, .table_budget = 1 << 26};

    *references = (struct references){.text = text};
    vector_each (section, &text->sections)
        vector_push(&references->entered,
                    section->is_code ? allocate(section->size / 8 + 1, 1) : NULL);
    vector_each (request, requests) {
        const struct range *body = range_list_find(&text->bodies, request->start);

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
    vector_each (request, requests) {
        if (!search.table_budget && !request->refusal)
            request->refusal = "its object has too many jump tables to check";
    }
    trim_padding(references);
    vector_deinit(&search.tables);
}

void references_deinit(struct references *references)
{
    vector_each (bits, &references->entered)
        free(*bits);
    vector_deinit(&references->entered);
    vector_deinit(&references->padding);
}

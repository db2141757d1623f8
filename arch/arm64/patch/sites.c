/* Picks an instruction of each entry block. Any is long enough for a jump. */
#include "arch/sites.h"

#include <sys/param.h>

#include "arch/arm64/decoder.h"

enum {
    MAX_BLOCK_SIZE = 32 * INSTRUCTION_SIZE,
    MAX_DEPTH = 2048,
};

/* What is known of a request's function from all the code. */
struct entrances {
    uint64_t first;  /* the lowest place after its start that something refers to */
    bool has_switch; /* whose table may refer to any */
};

static struct instruction instruction_at(const struct program_text *text, uint64_t address)
{
    struct cursor code = program_text_at(text, address);

    return instruction_of(cursor_integer(&code, INSTRUCTION_SIZE), address);
}

static void notice_reference(const struct program_text *text, site_request_list *requests,
                             struct entrances *entrances, const struct instruction *from)
{
    uint64_t target = forms_address(from->word) && !(from->word >> 31)
                          ? relative_address(from->word, from->address)
                          : from->target;
    size_t count = count_up_to(requests, target ?: from->address);

    if (!count)
        return;

    struct site_request *request = &requests->items[count - 1];
    if (!target) {
        entrances[count - 1].has_switch |= from->address < request->end;
    } else if (target > request->start) {
        entrances[count - 1].first = MIN(entrances[count - 1].first, target);
    } else if (from->flow == FLOW_BRANCH || from->flow == FLOW_JUMP) {
        const struct range *own = range_list_find(&text->bodies, target);
        const struct range *body = range_list_find(&text->bodies, from->address);

        if (own && body && own->owner == body->owner && !request->refusal)
            request->refusal = "loops back to its first instruction";
    }
}

static void find_entrances(const struct program_text *text, site_request_list *requests,
                           struct entrances *entrances)
{
    for (size_t i = 0; i < requests->count; i++)
        entrances[i].first = requests->items[i].end;
    vector_each (section, &text->sections) {
        struct cursor code = cursor_over(section->bytes, section->is_code ? section->size : 0);

        for (uint64_t at = section->address; code.left >= INSTRUCTION_SIZE;
             at += INSTRUCTION_SIZE) {
            struct instruction from = instruction_of(cursor_integer(&code, INSTRUCTION_SIZE), at);

            if (from.target || from.flow == FLOW_JUMP ||
                (forms_address(from.word) && !(from.word >> 31)))
                notice_reference(text, requests, entrances, &from);
        }
    }
}

/* Programs try newer instructions to see whether they exist, so only the oldest are safe. */
static bool can_fault(uint32_t word)
{
    struct access access;

    if (access_of(word, &access))
        return access.base != REGISTER_SP;
    if ((word & 0x0e000000) == 0x0a000000) /* on registers, but for checksums and signing */
        return (word & 0x7fe0e000) == 0x1ac04000 || (word & 0xffff0000) == 0xdac10000;
    if ((word & 0x0e000000) == 0x0e000000) /* scalar floats, and constants for vectors */
        return (word & 0x5e000000) != 0x1e000000 && (word & 0x9ff80400) != 0x0f000400;
    return (word & 0x1c000000) != 0x10000000 && !is_hint(word) && !reads_thread_pointer(word) &&
           instruction_of(word, 0).flow == FLOW_NEXT;
}

/* Indirect branches must land on some hints, and other tools rewrite a nop. */
static bool can_move(uint32_t word)
{
    enum flow flow = instruction_of(word, 0).flow;

    return !can_fault(word) && !is_hint(word) && flow != FLOW_CALL && flow != FLOW_TRAP;
}

/* False if the stack pointer changes in another way than by a small constant. */
static bool follow_depth(uint32_t word, uint32_t *depth)
{
    struct access access;
    int64_t change = 0;

    if (!(written_registers(word) & REGISTER_BIT(REGISTER_SP)))
        return true;
    if (access_of(word, &access))
        change = access.base_change;
    else if (!adds_constant(word, &change) || source_of(word) != REGISTER_SP)
        return false;
    *depth -= change;
    return change < 0 && *depth <= MAX_DEPTH;
}

static bool may_write_float(uint32_t word, unsigned count)
{
    struct access access;

    if (access_of(word, &access))
        return access.is_vector && access.is_load &&
               MIN(access.registers[0], access.registers[access.count - 1]) < count;
    return ((word & 0x0e000000) == 0x0e000000 || (word & 0x0e000000) == 0x0c000000 ||
            (word & 0x1e000000) == 0x04000000) &&
           !written_registers(word) && destination_of(word) < count;
}

/* Whether after this instruction the call could still be taken back and made again. */
static bool keeps_call(uint32_t word, const struct site_request *request, uint32_t depth)
{
    uint64_t kept = PRESERVED_MASK | (REGISTER_BIT(request->kept_arguments) - 1);
    struct access access;

    if ((written_registers(word) & kept) || may_write_float(word, request->kept_floats))
        return false;
    if (!access_of(word, &access))
        return (word & 0x0a000000) != 0x08000000 || request->may_store ||
               (word & 0x3be00c00) == 0x38600800; /* a load, with an index */
    return access.is_load ||
           (access.base == REGISTER_SP ? access.offset < depth : request->may_store);
}

/*
 * Other tools probe a function's first instruction, and the kernel then puts back the file's,
 * whatever stood there. So the second is better, unless the first can fault.
 */
static void choose_entry(const struct program_text *text, struct site_request *request,
                         struct entrances entrances)
{
    uint64_t limit = MIN(entrances.first, request->start + MAX_BLOCK_SIZE);
    struct site site = {.address = request->start};

    for (; site.address < limit; site.address += INSTRUCTION_SIZE) {
        struct instruction instruction = instruction_at(text, site.address);
        uint32_t word = site.displaced.word = instruction.word;

        if (can_move(word) && !(request->site.address && site.after_fault))
            request->site = site;
        site.after_fault |= can_fault(word);
        if (request->site.address > request->start ||
            (request->site.address && (entrances.has_switch || site.after_fault)) ||
            instruction.flow != FLOW_NEXT ||
            (written_registers(word) & REGISTER_BIT(REGISTER_LR)) ||
            ((request->kept_arguments || request->is_tabled) &&
             !keeps_call(word, request, site.depth)) ||
            !follow_depth(word, &site.depth))
            break;
    }
    if (!request->site.address)
        request->refusal = site.address >= entrances.first && site.address < request->end
                               ? "has a branch into its first bytes"
                               : "its first instructions cannot be moved";
}

static uint64_t first_transfer(const struct program_text *text, const struct site_request *request)
{
    for (uint64_t at = request->start; at < MIN(request->end, request->start + MAX_BLOCK_SIZE);) {
        struct instruction instruction = instruction_at(text, at);

        if (instruction.flow != FLOW_NEXT)
            return instruction.flow == FLOW_BRANCH ? 0 : instruction.target;
        at = instruction.next;
    }
    return 0;
}

static void choose_exits(const struct program_text *text, struct site_request *request)
{
    for (uint64_t at = request->start; at < request->end; at += INSTRUCTION_SIZE) {
        struct instruction instruction = instruction_at(text, at);

        if (instruction.flow == FLOW_RETURN && at == request->site.address)
            request->site.is_exit = true;
        else if (instruction.flow == FLOW_RETURN)
            vector_push(&request->exits,
                        (struct site){at, .displaced = {instruction.word}, .is_exit = true});
    }
}

void sites_choose(const struct program_text *text, site_request_list *requests)
{
    AUTO_FREE struct entrances *entrances = allocate(requests->count + 1, sizeof(*entrances));

    find_entrances(text, requests, entrances);
    vector_each (request, requests) {
        if (!request->refusal && (request->is_haskell || request->start % INSTRUCTION_SIZE))
            request->refusal = "is not called as a function";
        if (request->refusal)
            continue;
        request->first_transfer = first_transfer(text, request);
        choose_entry(text, request, entrances[request - requests->items]);
        if (request->is_tabled && !request->refusal)
            choose_exits(text, request);
    }
}

bool site_is_valid(const struct site *site)
{
    return !site->relay_count && !site->lead.size && site->address % INSTRUCTION_SIZE == 0 &&
           site->depth <= MAX_DEPTH && can_move(site->displaced.word);
}

bool resolver_list_choices(struct cursor code, uint64_t address, address_list *choices)
{
    uint64_t pages[REGISTER_COUNT] = {0};

    for (; code.left >= INSTRUCTION_SIZE; address += INSTRUCTION_SIZE) {
        uint32_t word = cursor_integer(&code, INSTRUCTION_SIZE);
        int64_t constant;

        if (instruction_of(word, address).flow == FLOW_CALL)
            return false;
        if (forms_address(word))
            pages[destination_of(word)] = relative_address(word, address);
        if (forms_address(word) && !(word >> 31))
            vector_push(choices, relative_address(word, address));
        else if (adds_constant(word, &constant) && pages[source_of(word)])
            vector_push(choices, pages[source_of(word)] + constant);
    }
    return true;
}

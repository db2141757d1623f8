/* Picks an instruction of each entry block, and shares out the padding among those that need it. */
#include <sys/param.h>

#include "arch/x86_64/patch/entry_block.h"
#include "arch/x86_64/patch/exit_blocks.h"

/* From the cheapest to run, and the least in need of padding. */
enum form {
    FORM_LONG,   /* the jump fits in the instruction */
    FORM_PADDED, /* or in it and the padding after it */
    FORM_RELAYED,
    FORM_WIDE,
};

/* Makes `size` bytes of the site. Returns the padding that gave them, or NULL. */
static struct range *take_padding_after(range_list *padding, const struct site *site, uint64_t size)
{
    uint64_t end = site->address + site->displaced.length;
    size_t count = count_up_to(padding, end);
    struct range *room = count ? &padding->items[count - 1] : NULL;

    if (site->displaced.falls_through || !room || room->start != end ||
        room->end < site->address + size)
        return NULL;
    room->start = site->address + size;
    return room;
}

/* Takes `size` bytes from either end of `room`, where a short jump at `from` gets to; or 0. */
static uint64_t take_within_reach(struct range *room, uint64_t from, uint64_t size)
{
    uint64_t origin = from + SHORT_JUMP_SIZE;

    if (room->end - room->start < size)
        return 0;
    if (room->start - origin == (uint64_t)(int8_t)(room->start - origin))
        return (room->start += size) - size;
    if (room->end - size - origin == (uint64_t)(int8_t)(room->end - size - origin))
        return room->end -= size;
    return 0;
}

/* A chain of exactly `length` more relays. The lowest come first, as later functions lie higher. */
static bool find_relays(range_list *padding, struct site *site, uint64_t from, int length)
{
    size_t first = count_up_to(padding, from - MIN(from, -INT8_MIN));

    for (size_t i = first - (first > 0);
         i < padding->count && padding->items[i].start <= from + SHORT_JUMP_SIZE + INT8_MAX; i++) {
        struct range *room = &padding->items[i], before = *room;
        uint64_t address = take_within_reach(room, from, length > 1 ? SHORT_JUMP_SIZE : JUMP_SIZE);

        if (!address)
            continue;
        site->relays[site->relay_count++].address = address;
        if (length == 1 || find_relays(padding, site, address, length - 1))
            return true;
        site->relay_count--;
        *room = before;
    }
    return false;
}

static bool relay(range_list *padding, struct site *site, int relays)
{
    if (site->displaced.length >= SHORT_JUMP_SIZE)
        return find_relays(padding, site, site->address, relays);

    struct range *room = take_padding_after(padding, site, SHORT_JUMP_SIZE);
    bool is_found = room && find_relays(padding, site, site->address, relays);
    if (room && !is_found)
        room->start = site->address + site->displaced.length;
    return is_found;
}

/* Takes in the instructions that follow, until the jump fits. */
static bool widen(struct site *site, const struct site *end)
{
    struct lead lead = {0};
    const struct site *last = site;

    for (; lead.size + last->displaced.length < JUMP_SIZE; last++) {
        const struct displaced *displaced = &last->displaced;

        if (last + 1 == end || last[1].address != last->address + displaced->length)
            return false;
        memcpy(lead.bytes + lead.size, displaced->bytes, displaced->length);
        lead.size += displaced->length;
        lead.ends |= 1 << lead.size;
    }
    if (last->displaced.move >= MOVE_CALL)
        return false;

    bool flags_dead = site->displaced.flags_dead;
    site->lead = lead;
    site->tail = last->tail;
    site->displaced = last->displaced;
    site->displaced.flags_dead = flags_dead;
    return true;
}

/* One way to try, for every function that has no site yet. */
struct attempt {
    enum form form;
    int relays;
    bool is_last_resort;
};

/*
 * Other tools probe a function's first byte, and the kernel then puts back the file's byte,
 * whatever stood there. A long jump or call keeps its own, and a return has no other.
 */
static bool survives_probe(const struct site *site, uint64_t start, enum form form)
{
    const struct displaced *displaced = &site->displaced;

    return site->address != start || (displaced->length == 1 && form != FORM_WIDE) ||
           (form == FORM_LONG && displaced->length == JUMP_SIZE &&
            (displaced->move == MOVE_JUMP || displaced->move == MOVE_CALL));
}

static bool fits(range_list *padding, struct site *site, const struct site *end, uint64_t start,
                 struct attempt attempt)
{
    if (!attempt.is_last_resort && !survives_probe(site, start, attempt.form))
        return false;
    if (attempt.form == FORM_LONG)
        return site->displaced.length >= JUMP_SIZE;
    if (attempt.form == FORM_PADDED)
        return take_padding_after(padding, site, JUMP_SIZE);
    if (attempt.form == FORM_RELAYED)
        return relay(padding, site, attempt.relays);
    return widen(site, end);
}

/* A call that faults before its site may never be counted. Live flags only cost time. */
static int drawback(const struct site *site)
{
    return 2 * site->after_fault + !site->displaced.flags_dead;
}

enum {
    WORST_DRAWBACK = 3
};

/* A site starts before `usable`, and a wide one may go on up to `end`. */
struct candidates {
    struct site *first, *usable, *end;
};

/* In the function at `start`. NULL if none fits. */
static const struct site *choose_site(struct references *references, struct candidates sites,
                                      uint64_t start, struct attempt attempt)
{
    for (int allowed = 0; allowed <= WORST_DRAWBACK; allowed++) {
        for (struct site *site = sites.first; site < sites.usable; site++) {
            if (drawback(site) != allowed ||
                !fits(&references->padding, site, sites.end, start, attempt))
                continue;
            for (int i = 0; i < site->relay_count; i++) {
                struct cursor bytes = program_text_at(references->text, site->relays[i].address);

                cursor_copy(&bytes, site->relays[i].original, MIN(bytes.left, JUMP_SIZE));
            }
            return site;
        }
    }
    return NULL;
}

static const char *why_no_site(const struct entry_block *block)
{
    for (size_t i = 0; i < block->usable; i++) {
        if (block->sites[i].displaced.length >= SHORT_JUMP_SIZE)
            return "its first instructions are shorter than a jump, with no padding nearby";
    }
    if (block->is_cut_short)
        return "has a branch into its first bytes";
    return "its first instructions cannot be moved";
}

enum {
    NARROW_FORMS = 2 + MAX_RELAYS,
    ATTEMPT_COUNT = 2 * NARROW_FORMS + 2,
};

/* Every narrow form, then those as a last resort, and only then the wide one. */
static struct attempt attempt_at(int index)
{
    int form = index % NARROW_FORMS;

    if (index >= 2 * NARROW_FORMS)
        return (struct attempt){FORM_WIDE, 0, index == ATTEMPT_COUNT - 1};
    return (struct attempt){MIN(form, FORM_RELAYED), form - FORM_PADDED, index >= NARROW_FORMS};
}

static void choose_entry(struct references *references, struct site_request *request, int attempt)
{
    struct entry_block block;

    if (request->refusal || request->site.address)
        return;
    entry_block_read(&block, references, request, attempt_at(attempt).is_last_resort);
    request->first_transfer = block.first_transfer;

    const struct site *site = choose_site(
        references,
        (struct candidates){block.sites, block.sites + block.usable, block.sites + block.count},
        request->start, attempt_at(attempt));
    if (site)
        request->site = *site;
    else if (attempt == ATTEMPT_COUNT - 1)
        request->refusal = why_no_site(&block);
}

static bool is_seen_from(const exit_block_list *blocks, uint64_t address)
{
    vector_each (block, blocks) {
        if (block->start == address)
            return block->is_seen;
    }
    return false;
}

/* Returns whether every call that comes to the block's end is now seen. */
static bool choose_exit(struct references *references, struct site_request *request,
                        struct exit_block *block)
{
    struct site *first = block->sites.items, *end = first + block->sites.count;
    struct site *entry = &request->site;
    const struct site *site = NULL;

    for (; first < end && first->address <= entry->address + entry->lead.size; first++) {
        if (first->address == entry->address + entry->lead.size) {
            entry->tail = first->tail;
            entry->is_exit = true;
            return true;
        }
    }
    for (int attempt = 0; attempt < ATTEMPT_COUNT && !site; attempt++)
        site = choose_site(references, (struct candidates){first, end, end}, request->start,
                           attempt_at(attempt));
    if (site)
        vector_push(&request->exits, *site);
    return site;
}

/* A return with no room for a jump may still be seen from the blocks that lead to it. */
static void choose_exits(struct references *references, struct site_request *request)
{
    exit_block_list blocks = {0};

    exit_blocks_read(&blocks, references, request);
    vector_each (block, &blocks)
        block->is_seen =
            is_seen_from(&blocks, block->next) || choose_exit(references, request, block);
    exit_blocks_deinit(&blocks);
}

/* Tabled functions have the first pick of the padding. */
void sites_choose(const struct program_text *text, site_request_list *requests)
{
    struct references references;

    references_find(&references, text, requests);
    vector_each (request, requests) {
        for (int attempt = 0; attempt < ATTEMPT_COUNT && request->is_tabled; attempt++)
            choose_entry(&references, request, attempt);
        if (request->is_tabled && !request->refusal)
            choose_exits(&references, request);
    }
    for (int attempt = 0; attempt < ATTEMPT_COUNT; attempt++) {
        vector_each (request, requests)
            choose_entry(&references, request, attempt);
    }
    references_deinit(&references);
}

bool site_is_valid(const struct site *site)
{
    const struct displaced *displaced = &site->displaced;
    bool is_call = displaced->move == MOVE_CALL || displaced->move == MOVE_INDIRECT_CALL;

    return site->tail.size <= MAX_TAIL_SIZE && site->relay_count <= MAX_RELAYS &&
           site->lead.size < (is_call ? 1 : JUMP_SIZE) && displaced->move <= MOVE_INDIRECT_CALL &&
           displaced->length <= (is_call ? MAX_EDIT_SIZE : MAX_INSTRUCTION_SIZE) &&
           displaced->length >= (is_call ? JUMP_SIZE : 1) && displaced->condition <= 0xf &&
           (!displaced->relative_at || displaced->relative_at + 4 <= displaced->length);
}

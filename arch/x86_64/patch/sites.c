/* Picks an instruction of each entry block, and shares out the padding among those that need it. */
#include <sys/param.h>

#include "arch/x86_64/patch/entry_block.h"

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

static bool fits(range_list *padding, const struct entry_block *block, struct site *site,
                 uint64_t start, struct attempt attempt)
{
    if (!attempt.is_last_resort && !survives_probe(site, start, attempt.form))
        return false;
    if (attempt.form == FORM_LONG)
        return site->displaced.length >= JUMP_SIZE;
    if (attempt.form == FORM_PADDED)
        return take_padding_after(padding, site, JUMP_SIZE);
    if (attempt.form == FORM_RELAYED)
        return relay(padding, site, attempt.relays);
    return widen(site, block->sites + block->count);
}

/* A call that faults before its site may never be counted. Live flags only cost time. */
static int drawback(const struct site *site)
{
    return 2 * site->after_fault + !site->displaced.flags_dead;
}

enum {
    WORST_DRAWBACK = 3
};

static bool choose_site(struct references *references, struct entry_block *block,
                        struct attempt attempt, struct site_request *request)
{
    for (int allowed = 0; allowed <= WORST_DRAWBACK; allowed++) {
        for (struct site *site = block->sites; site < block->sites + block->count; site++) {
            if (drawback(site) != allowed ||
                !fits(&references->padding, block, site, request->start, attempt))
                continue;
            for (int i = 0; i < site->relay_count; i++) {
                struct cursor bytes = program_text_at(references->text, site->relays[i].address);

                cursor_copy(&bytes, site->relays[i].original, MIN(bytes.left, JUMP_SIZE));
            }
            request->site = *site;
            return true;
        }
    }
    return false;
}

static const char *why_no_site(const struct entry_block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        if (block->sites[i].displaced.length >= SHORT_JUMP_SIZE)
            return "its first instructions are shorter than a jump, with no padding nearby";
    }
    if (block->is_cut_short)
        return "has a branch into its first bytes";
    return "its first instructions cannot be moved";
}

static void choose_all(struct references *references, site_request_list *requests,
                       struct attempt attempt)
{
    struct entry_block block;

    vector_each (request, requests) {
        if (request->refusal || request->site.address)
            continue;
        entry_block_read(&block, references, request);
        request->first_transfer = block.first_transfer;
        if (!choose_site(references, &block, attempt, request) && attempt.is_last_resort &&
            attempt.form == FORM_WIDE)
            request->refusal = why_no_site(&block);
    }
}

void sites_choose(const struct program_text *text, site_request_list *requests)
{
    struct references references;

    references_find(&references, text, requests);
    for (int is_last_resort = 0; is_last_resort <= 1; is_last_resort++) {
        choose_all(&references, requests, (struct attempt){FORM_LONG, 0, is_last_resort});
        choose_all(&references, requests, (struct attempt){FORM_PADDED, 0, is_last_resort});
        for (int relays = 1; relays <= MAX_RELAYS; relays++)
            choose_all(&references, requests,
                       (struct attempt){FORM_RELAYED, relays, is_last_resort});
    }
    for (int is_last_resort = 0; is_last_resort <= 1; is_last_resort++)
        choose_all(&references, requests, (struct attempt){FORM_WIDE, 0, is_last_resort});
    references_deinit(&references);
}

bool site_is_valid(const struct site *site)
{
    const struct displaced *displaced = &site->displaced;
    bool is_call = displaced->move == MOVE_CALL || displaced->move == MOVE_INDIRECT_CALL;

    return site->relay_count <= MAX_RELAYS && site->lead.size < (is_call ? 1 : JUMP_SIZE) &&
           displaced->move <= MOVE_INDIRECT_CALL &&
           displaced->length <= (is_call ? MAX_EDIT_SIZE : MAX_INSTRUCTION_SIZE) &&
           displaced->length >= (is_call ? JUMP_SIZE : 1) && displaced->condition <= 0xf &&
           (!displaced->relative_at || displaced->relative_at + 4 <= displaced->length);
}

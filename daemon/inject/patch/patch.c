#include "daemon/inject/patch/patch.h"

#include <sys/param.h>

#include "daemon/inject/patch/bell.h"
#include "daemon/inject/patch/budget.h"
#include "daemon/inject/patch/standstill.h"

enum {
    MAX_PROOFS = 4,
    STUB_BYTES_AT_ONCE = 256 * KIB,
};

const char *site_trouble_text(enum site_trouble trouble)
{
    if (trouble == SITE_NOT_IN_PLACE)
        return "its code is writable, shared or not in place";
    if (trouble == SITE_CHANGED)
        return "a probe, a breakpoint or the program has changed its first bytes";
    if (trouble == SITE_UNPROVEN)
        return "its jump would cover several instructions, and a thread or fiber may be among them";
    return "could not be patched";
}

void patch_deinit(struct patch *patch)
{
    counters_release(patch->counters);
    vector_deinit(&patch->troubles);
}

struct installation {
    struct text_swap swap;
    struct patch *patch;
    const struct patch_setting *setting;
    const struct process_memory *memory;
    struct counter_layout layout;
    uint64_t seed;      /* the page to take it from */
    uint64_t first_end; /* of the mapping that is changed first */
    struct stubs stubs;
    edit_list edits;
    size_t all_edits; /* if every site were fine */

    bool may_be_wide, must_retry;
    int failed_proofs;
    range_list wide; /* the inside of each wide site; `owner` is its stub */
    struct standstill standstill;
};

/* For the first mapping that has a site. */
static void find_seed(struct installation *self)
{
    const struct mapped_file *last = NULL;

    vector_each (request, &self->patch->stubs->requests) {
        const struct mapped_file *region =
            process_memory_region_at(self->memory, self->patch->bias + request->site->address);

        if (region != last && region_is_plain_code(region) && region->inode &&
            (self->seed = text_swap_find_seed(self->memory, region))) {
            self->first_end = region->start + region->size;
            return;
        }
        last = region;
    }
}

static enum site_trouble check_edit(const struct installation *self, struct code_window *window,
                                    const struct code_edit *edit)
{
    const struct mapped_file *region = process_memory_region_at(self->memory, edit->address);
    const struct mapped_file *seeds = process_memory_region_at(self->memory, self->seed);

    if (!self->seed || edit->address < self->seed)
        return region_is_plain_code(region) && region->inode ? SITE_CHANGED : SITE_NOT_IN_PLACE;
    if (!region_is_plain_code(region) || region->inode != seeds->inode ||
        edit->address + edit->size > region->start + region->size ||
        edit->site - region->start >= region->size)
        return SITE_NOT_IN_PLACE;
    return code_window_shows(window, self->memory, edit, edit->original) ? SITE_FINE : SITE_CHANGED;
}

/* One proof does only for the mapping that is changed first. */
static bool is_provable(const struct installation *self, uint64_t address)
{
    return self->may_be_wide && address < self->first_end;
}

/* Returns how many edits the sites that are fine need. */
static size_t check_sites(struct installation *self)
{
    struct patch *patch = self->patch;
    struct code_window window = {0};
    size_t edit_count = 0;

    vector_each (request, &patch->stubs->requests) {
        struct code_edit edits[1 + MAX_RELAYS];
        enum site_trouble trouble = SITE_FINE;

        stubs_edits(request->site, patch->bias, 0, edits);
        for (int i = 0; i <= request->site->relay_count && !trouble; i++)
            trouble = check_edit(self, &window, &edits[i]);
        if (!trouble && request->site->lead.size && !is_provable(self, edits->address))
            trouble = SITE_UNPROVEN;
        vector_push(&patch->troubles, trouble);
        self->all_edits += 1 + request->site->relay_count;
        edit_count += trouble ? 0 : 1 + request->site->relay_count;
        borrower_yield(self->swap.borrower);
    }
    return edit_count;
}

/* All that the stubs must reach. */
static struct range find_span(const struct patch *patch)
{
    struct range span = {.start = UINT64_MAX};

    vector_each (request, &patch->stubs->requests) {
        struct range reach = site_span(request->site);

        span.start = MIN(span.start, patch->bias + reach.start);
        span.end = MAX(span.end, patch->bias + reach.end);
    }
    return span;
}

static void write_stubs(struct installation *self)
{
    const struct arena *arena = &self->patch->arena;

    stubs_deinit(&self->stubs);
    stubs_write(&self->stubs, self->patch->stubs->requests.items, &self->layout,
                (struct stub_places){self->patch->bias, arena->code, arena_private_page(arena),
                                     arena_counters(arena)},
                self->setting->gate_spins);
    borrower_yield(self->swap.borrower);
}

static bool place_arena(struct installation *self, size_t edit_count, struct error *error)
{
    const struct stub_list *stubs = self->patch->stubs;
    struct arena *arena = &self->patch->arena;

    arena->hooks_size = round_up(stubs->has_hooks      ? sizeof(struct hook_memory)
                                 : stubs->tables.count ? offsetof(struct hook_memory, counts)
                                                       : 0,
                                 page_size());
    write_stubs(self);
    arena->code_size = round_up(self->stubs.code.count + undo_log_size(edit_count), page_size());
    arena->counters_size = self->layout.size;
    return arena_place(arena, find_span(self->patch), self->swap.borrower, error);
}

/* From its seed and trailer on, an arena can be found again. */
static bool build_arena(struct installation *self, size_t edit_count, struct error *error)
{
    struct mapped_file text = *process_memory_region_at(self->memory, self->seed);
    struct patch *patch = self->patch;
    struct error ignored;

    if (!place_arena(self, edit_count, error))
        return false;
    if (arena_store(&patch->arena, self->memory, error) &&
        text_swap_plant_seed(&self->swap, &text, self->seed, error) &&
        (!patch->arena.hooks_size ||
         bell_map(self->setting->bell, &patch->arena, self->swap.borrower, error)) &&
        (patch->counters =
             counters_create(&patch->arena, self->layout, self->swap.borrower, error)))
        return true;
    arena_unmap(&patch->arena, self->swap.borrower, &ignored);
    return false;
}

static bool fill_arena(struct installation *self, struct error *error)
{
    write_stubs(self);
    for (size_t done = 0; done < self->stubs.code.count; done += STUB_BYTES_AT_ONCE) {
        if (!process_memory_write(self->memory, self->patch->arena.code + done,
                                  self->stubs.code.items + done,
                                  MIN(STUB_BYTES_AT_ONCE, self->stubs.code.count - done), error))
            return false;
        borrower_yield(self->swap.borrower);
    }
    return true;
}

/* Of the sites that are fine. */
static void list_edits(struct installation *self)
{
    struct patch *patch = self->patch;

    self->edits.count = self->wide.count = 0;
    for (size_t i = 0; i < patch->stubs->requests.count; i++) {
        const struct site *site = patch->stubs->requests.items[i].site;
        struct code_edit edits[1 + MAX_RELAYS];

        if (patch->troubles.items[i])
            continue;
        stubs_edits(site, patch->bias, patch->arena.code + self->stubs.entries.items[i], edits);
        vector_append(&self->edits, edits, 1U + site->relay_count);
        if (site->lead.size)
            vector_push(&self->wide,
                        (struct range){edits->address + 1, edits->address + edits->size, i});
    }
    borrower_yield(self->swap.borrower);
    vector_sort(&self->edits, compare_by_start);
    vector_sort(&self->wide, compare_by_start);
}

/* Gives up each wide site in which something stands. With no proof, the last try gives up all. */
static bool vet_wide_sites(struct installation *self)
{
    struct range span = {self->wide.items[0].start, self->wide.items[self->wide.count - 1].end, 0};
    uint8_t *troubles = self->patch->troubles.items;
    address_list resumptions = {0};
    bool is_proven = standstill_begin(&self->standstill, self->swap.borrower, span, &resumptions);

    vector_each (address, &resumptions) {
        const struct range *inside = range_list_find(&self->wide, *address);

        if (inside)
            troubles[inside->owner] = SITE_UNPROVEN;
        is_proven &= !inside;
    }
    vector_deinit(&resumptions);
    if (!is_proven && ++self->failed_proofs == MAX_PROOFS) {
        vector_each (inside, &self->wide)
            troubles[inside->owner] = SITE_UNPROVEN;
    }
    return is_proven;
}

static bool admit(struct text_swap *swap, struct error *error)
{
    struct installation *self = CONTAINER_OF(swap, struct installation, swap);

    self->must_retry = self->wide.count && !vet_wide_sites(self);
    if (self->must_retry)
        return fail(error, "something may stand in its code");
    if (self->edits.count == self->all_edits)
        vector_deinit(&self->patch->troubles);
    self->setting->announce(self->patch, self->setting->context);
    swap->admit = NULL;
    return true;
}

static void conclude(struct text_swap *swap)
{
    standstill_end(&CONTAINER_OF(swap, struct installation, swap)->standstill);
}

static bool connect_arena(struct installation *self, struct error *error)
{
    struct borrower *borrower = self->swap.borrower;

    for (list_edits(self); self->edits.count; list_edits(self)) {
        self->must_retry = false;
        if (undo_log_store(&self->patch->arena, &self->edits, self->memory, error) &&
            text_swap_apply(&self->swap, &self->edits, error))
            return true;
        if (!self->must_retry)
            return false;
        if (!borrower->may_hold_long)
            borrower_release(borrower);
    }
    return arena_unmap(&self->patch->arena, borrower, error);
}

bool patch_install(struct patch *patch, const struct patch_setting *setting, struct error *error)
{
    struct installation self = {
        .swap = {&patch->arena, setting->borrower, setting->guard, admit, conclude},
        .patch = patch,
        .setting = setting,
        .memory = &setting->borrower->memory,
        .layout = counter_layout_plan(patch->stubs->requests.count, patch->stubs->has_edges,
                                      counter_budget(setting->borrower->stop.pid)),
        .may_be_wide = standstill_is_possible(setting->borrower->stop.pid),
    };

    if (patch->stubs->tables.count)
        counter_layout_add_memos(&self.layout, patch->stubs->tables.count,
                                 table_budget(setting->borrower->stop.pid, setting->may_lock_all));
    find_seed(&self);

    size_t edit_count = check_sites(&self);
    bool is_done = !edit_count || (build_arena(&self, edit_count, error) &&
                                   fill_arena(&self, error) && connect_arena(&self, error));
    stubs_deinit(&self.stubs);
    vector_deinit(&self.edits);
    vector_deinit(&self.wide);
    return is_done;
}

/*
 * The code that a site's jump leads to. A stub counts the call, runs the displaced instruction and
 * jumps back. Writing stubs is pure: they become real when their bytes are put at `places.code`.
 */
#pragma once

#include "arch/counter_layout.h"
#include "arch/hooks.h"
#include "arch/rule.h"
#include "arch/sites.h"
#include "arch/table_recipe.h"

struct table_hook {
    uint64_t start;  /* of its function */
    unsigned table;  /* which --table */
    bool rings_bell; /* as one of the recipes follows a pointer */
    const struct recipe *key, *result;
};

/* Those of an object. Their tables are in its counters, in this order. */
typedef VECTOR(struct table_hook) table_hook_list;

struct stub_request {
    const struct site *site;
    bool counts;
    uint8_t gate; /* or 0 */
    enum hook_kind hook;
    uint64_t start, callee;        /* of a hook: its function, and the one that it calls for that */
    const table_hook_list *tables; /* NULL unless the function at `start` has some of them */
    bool only_exits;
};

/* Addresses in the target. */
struct stub_places {
    uint64_t bias; /* of the object */
    uint64_t code, private_page, counters;
};

/* From `offset` up to the next moment, a stub stands for this instruction of its function. */
struct moment {
    uint64_t offset;
    uint64_t address;    /* as in the file */
    uint64_t depth;      /* bytes that the stub has put on the stack */
    uint64_t link_depth; /* so far down it has saved the link register; or 0 */
    bool is_lookup;      /* it works for a table, and the others mean nothing */
};

/* Sizes and offsets depend on the requests and on whether there are edges, and on nothing else. */
struct stubs {
    VECTOR(uint8_t) code;
    VECTOR(uint32_t) entries; /* each stub's offset */
    VECTOR(struct moment) moments;
};

/* There are `layout->stub_count` requests. A thread gives up at a gate after `gate_spins` turns. */
void stubs_write(struct stubs *stubs, const struct stub_request *requests,
                 const struct counter_layout *layout, struct stub_places places,
                 uint32_t gate_spins);
void stubs_deinit(struct stubs *stubs);

/* A few bytes of code that change. */
struct code_edit {
    uint64_t address;
    uint64_t site; /* the address of the site that it serves: its own, unless it is a relay */
    uint8_t size;
    uint8_t original[MAX_EDIT_SIZE], patched[MAX_EDIT_SIZE];
};

/* The edits that lead from a site to the stub at `entry`: one, and one for each relay. */
void stubs_edits(const struct site *site, uint64_t bias, uint64_t entry, struct code_edit *edits);

/* The lowest and highest address that a site's stub must reach. */
struct range site_span(const struct site *site);

/* Spins as a thread at a gate does, so that a turn can be timed. */
void stubs_spin(uint32_t turns);

/* Whether a thread at this offset in the stubs waits at a gate. */
bool stubs_waits_at(uint64_t offset);

/* The gate at which a thread waits, in stubs at `code`; or 0. */
unsigned stubs_waiting_gate(uint64_t code, const thread_registers *registers);
void stubs_pass_gate(uint64_t code, thread_registers *registers);

/* RULE_NONE outside the routine that stubs call. */
struct rule stubs_routine_rule(uint64_t offset);

/*
 * Erlang functions come and go, so their stubs are written one at a time, each at its number's
 * offset. The edit of an entry lies within one aligned word.
 */

/* The start of a function. */
struct beam_entry {
    uint64_t address;
    uint8_t bytes[16];
};

uint64_t beam_stub_offset(uint32_t number);
void beam_routine_write(struct stubs *stubs, const struct counter_layout *layout,
                        struct stub_places places, uint32_t gate_spins);
void beam_stub_write(struct stubs *stubs, const struct counter_layout *layout,
                     struct stub_places places, uint32_t number, const struct beam_entry *function);

/* Whether it may be patched. */
bool beam_entry_is_plain(const struct beam_entry *entry);
struct code_edit beam_entry_edit(const struct beam_entry *entry, uint64_t stub);

/* Changes the registers of a thread at that offset to those at its function's site. */
void beam_stubs_leave(uint64_t offset, const address_list *entries, uint64_t *registers);

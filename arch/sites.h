/*
 * A site is the one instruction of a function that gives way to a jump. It lies in the function's
 * first basic block, so each entry passes it once. It cannot fault, so no handler sees it in a
 * stub. And since it is a single instruction, no thread or parked fiber can stand in its middle.
 *
 * A function with no such site may get a wide one, of several instructions. That may be patched
 * only with proof that nothing stands between them.
 *
 * An exit site lies on a straight way to a return. Its stub runs a copy of the rest of that way,
 * sees the result, and returns, so no return address is ever changed.
 *
 * Choosing sites is a pure decision about an object's bytes. Addresses are in the file's terms.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/range.h"
#include "machine/abi.h"
#include "machine/patch.h"

/* A jump in the padding between instructions, for a site that has room only for a short one. */
struct relay {
    uint64_t address;
    uint8_t original[MAX_EDIT_SIZE];
};

/* Plain data. */
struct site {
    uint64_t address;
    uint32_t depth;                     /* bytes that the function has put on the stack by then */
    uint8_t after_fault;                /* an instruction before it can fault */
    uint8_t has_no_caller;              /* the stack has no return address of the function's */
    uint32_t saved_at[PRESERVED_COUNT]; /* the depth after each was pushed, or 0 */
    uint8_t relay_count;
    struct relay relays[MAX_RELAYS];
    struct lead lead; /* its `size` is 0 unless the site is wide */
    struct displaced displaced;
    uint8_t is_exit; /* in a short function, the entry's may be one too */
    struct tail tail;
};

/* Whether a site from an untrusted source can be handed to the functions of arch/stubs.h. */
bool site_is_valid(const struct site *site);

struct loaded_section {
    uint64_t address, size;
    uint8_t *bytes;
    bool is_code;
};

/* An object's bytes as they are loaded. */
struct program_text {
    VECTOR(struct loaded_section) sections; /* ascending */
    range_list bodies; /* ascending; `owner` is shared by a function and its cold part */
    range_list data;   /* ascending: parts of code sections that are not to be decoded */
};

static inline const struct loaded_section *program_text_section(const struct program_text *text,
                                                                uint64_t address)
{
    size_t count = count_up_to(&text->sections, address);
    const struct loaded_section *section = count ? &text->sections.items[count - 1] : NULL;

    return section && address - section->address < section->size ? section : NULL;
}

/* From `address` to the end of its section; empty outside every section. */
static inline struct cursor program_text_at(const struct program_text *text, uint64_t address)
{
    const struct loaded_section *section = program_text_section(text, address);
    uint64_t offset = section ? address - section->address : 0;

    return section ? cursor_over(section->bytes + offset, section->size - offset)
                   : cursor_over("", 0);
}

typedef VECTOR(struct site) site_list;

struct site_request {
    uint64_t start, end;     /* of a function */
    const char *refusal;     /* a string literal; NULL if `site` may be patched */
    uint64_t first_transfer; /* the direct jump or call that every entry comes to first, or 0 */
    uint8_t kept_arguments;  /* if not 0: so many must be intact, and the call may start over */
    bool is_haskell;         /* it is jumped to, loops by calling itself, and handles no fault */
    struct site site;

    /* A tabled function also keeps its float arguments, and gets as many exits as can be had. */
    bool is_tabled;
    uint8_t kept_floats;
    bool may_store;         /* before its site, as its keys are not behind pointers */
    bool floats_never_trap; /* so arithmetic on them may be moved, if nothing else can */
    site_list exits;        /* the caller frees them */
};

/* Ascending. */
typedef VECTOR(struct site_request) site_request_list;

/* Gives each request that has no refusal yet a site or a refusal. */
void sites_choose(const struct program_text *text, site_request_list *requests);

typedef VECTOR(uint64_t) address_list;

/* Appends the addresses that an IFUNC resolver mentions. False if it may also return others. */
bool resolver_list_choices(struct cursor code, uint64_t address, address_list *choices);

/*
 * A site is where a function's first instructions give way to a jump. Planning one is a pure
 * decision about the function's bytes. Addresses are in the file's terms.
 */
#pragma once

#include "lib/base/cursor.h"

enum {
    JUMP_SIZE = 5,
    MAX_DISPLACED = JUMP_SIZE - 1 + 15,
    CODE_PAGE_SIZE = 4096,
};

/* How an instruction is rewritten to run elsewhere. */
enum move {
    MOVE_COPY,
    MOVE_JUMP,
    MOVE_BRANCH,
    MOVE_CALL,
    MOVE_INDIRECT_CALL,
};

struct displaced {
    uint64_t target; /* of the transfer, or of the operand that `relative_at` locates */
    enum move move;
    uint8_t length;
    uint8_t relative_at; /* the offset of a pc-relative operand, or 0 */
    uint8_t detail;      /* a branch's condition; the offset of an indirect call's ModRM */
};

struct site {
    uint64_t address;        /* the function's, or just after its endbr64 */
    uint64_t first_transfer; /* the jump or call that every entry comes to first, if direct */
    uint8_t size, count;     /* of the displaced bytes and instructions */
    bool falls_through;      /* the last of them goes on to the bytes that follow */
    bool flags_dead;         /* every status flag is written before it can be seen */
    uint8_t bytes[MAX_DISPLACED];
    struct displaced instructions[JUMP_SIZE];
};

/*
 * `code` runs from the function's start to the next function's, and `size` bytes are its own.
 * Returns NULL, or why the function must be left alone.
 */
const char *site_plan(struct site *site, uint64_t address, struct cursor code, uint64_t size);

bool site_displaces_call(const struct site *site);

/* Whether a displaced instruction other than the first starts at `address`. */
bool site_has_boundary(const struct site *site, uint64_t address);

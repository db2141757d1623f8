/* One loaded module's functions and lines, from the record that BEAM's JIT leaves for debuggers. */
#pragma once

#include "arch/runtimes.h"
#include "daemon/core/frame.h"
#include "daemon/core/target_memory.h"
#include "lib/base/cursor.h"
#include "lib/base/intern.h"

enum beam_record_kind {
    BEAM_RECORD_EMULATOR,
    BEAM_RECORD_MODULE,
};

enum beam_role {
    BEAM_NOTHING,
    BEAM_FUNCTION,
    BEAM_FRAGMENT, /* code that the JIT shares between functions */
    BEAM_VENEERS,  /* a module's jumps to fragments that are out of reach */
    BEAM_COLLECTOR_FRAGMENT,
    BEAM_SCHEDULER_LOOP,
};

/* What is known of one address. */
struct beam_address {
    enum beam_role role;
    struct beam_site site;
    bool has_line;      /* the VM's table vouches for the line of this instruction */
    bool call_has_line; /* and of the call before it */
};

/* Set in a frame's address if its line is not known. */
#define BEAM_NO_LINE (UINT64_C(1) << 63)

struct beam_function {
    uint64_t start, end; /* from the module's base */
    uint64_t entry;      /* after the words that describe it */
    enum beam_role role;
    uint32_t module, name; /* in `strings` */
};

struct beam_line {
    uint64_t start;
    uint32_t file, number;
};

/* Where BEAM lists a module. */
struct beam_listing {
    uint64_t entry, next_entry, record;
    uint64_t hash; /* of the record */
    uint64_t placed_at, checked_at, listed_at;
};

/* A frame's address counts from `base`. */
struct beam_module {
    struct code code;
    uint64_t base, size;
    VECTOR(struct beam_function) functions;
    VECTOR(struct beam_line) lines;
    struct intern_table strings;
    uint32_t object;

    /* Only these change, and naming does not read them. */
    struct beam_listing listing;
    struct intern_table offsets;
    VECTOR(struct beam_address) addresses;
    VECTOR(beam_transfer_list) transfers; /* by function; with no room until it has been read */
};

/* NULL unless every byte is as OTP 25 to 29 write it. `object` is the emulator's path. */
struct beam_module *beam_module_parse(struct cursor record, const char *object);

const struct beam_function *beam_module_function_at(const struct beam_module *module,
                                                    uint64_t offset);

/* Its strings last as long as the module. */
struct trace_function beam_module_describe(const struct beam_module *module,
                                           const struct beam_function *function);

/* Empty if the code cannot be read. */
const beam_transfer_list *beam_module_transfers(struct beam_module *module,
                                                const struct beam_function *function,
                                                struct target_memory memory);

/* The call that returns to `pc`, or NULL. */
const struct beam_transfer *beam_module_call_before(struct beam_module *module, uint64_t pc,
                                                    struct target_memory memory);

/*
 * The VM notes a line only before an operation that can fail or call, and each of those has a call
 * in its code. So a line holds up to that call, or up to the next note if that is of the same line.
 */
bool beam_module_knows_line(struct beam_module *module, uint64_t offset,
                            struct target_memory memory);

/* One loaded module's functions and lines, from the record that BEAM's JIT leaves for debuggers. */
#pragma once

#include "arch/runtimes.h"
#include "daemon/core/frame.h"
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
    BEAM_COLLECTOR_FRAGMENT,
    BEAM_SCHEDULER_LOOP,
};

/* What is known of one address. */
struct beam_address {
    enum beam_role role;
    struct beam_site site;
};

struct beam_function {
    uint64_t start, end; /* from the module's base */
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
    uint64_t checked_at, listed_at;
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
};

/* NULL unless every byte is as OTP 25 to 29 write it. `object` is the emulator's path. */
struct beam_module *beam_module_parse(struct cursor record, const char *object);

const struct beam_function *beam_module_function_at(const struct beam_module *module,
                                                    uint64_t offset);

/*
 * What the file that holds V8 says of it: how its objects are laid out, and what its code is for.
 * node exports most of the layout as v8dbg_ constants; the rest is known for each release.
 */
#pragma once

#include "daemon/process/object.h"
#include "lib/base/bytes.h"
#include "lib/base/range.h"

/* Offsets from the start of an object, unless they are types, kinds or indices. */
struct v8_layout {
    int32_t function_type, script_type, scope_type, bytecode_type, code_type, wrapper_type;
    int32_t interpreter_data_type;

    int32_t closure_function;
    int32_t function_name, function_script;
    int32_t scope_first_local; /* an index */
    int32_t bytecode_positions, bytecode_data;

    int32_t instructions_header_size;
    int32_t code_data, code_positions, code_start, code_flags, code_size;
    int32_t baseline_kind, regexp_kind;
    int32_t literals_index, inlinings_index; /* in optimised code's data */

    bool scope_starts_with_range;
    bool positions_have_flags; /* see positions.h */
};

enum v8_role {
    V8_OTHER,
    V8_PLUMBING, /* interprets, or passes calls on; it has no frame in a profile */
    V8_COLLECTOR,
    V8_COMPILER,
};

/* Addresses are in the file's terms. */
struct v8_engine {
    struct object_data data;
    int32_t major, minor;
    bool is_understood; /* the rest is valid only then */
    struct v8_layout layout;
    struct range builtins;      /* V8's own generated code, which has no CFI */
    range_list roles;           /* each builtin, and other functions; owned by an enum v8_role */
    byte_vector bytecode_sizes; /* three tables, one for each width; may be empty */
};

bool v8_engine_may_be_in(struct object *object);

/* NULL if the file has no V8. */
struct object_data *v8_engine_open(struct object *object);

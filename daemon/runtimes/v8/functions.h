/* The JavaScript functions and scripts of one process, each read once, when a sample first has it.
 */
#pragma once

#include "daemon/runtimes/v8/heap.h"
#include "daemon/runtimes/v8/outline.h"
#include "daemon/runtimes/v8/positions.h"
#include "lib/base/id_map.h"
#include "lib/base/intern.h"

struct v8_script {
    char *file, *module;
    int32_t line_offset;
    uint32_t length;
    struct v8_outline outline; /* empty if the text could not be read */
};

struct v8_function {
    struct v8_identity identity;
    struct v8_script *script; /* NULL for one that is built in */
    struct code *code;        /* its addresses are lines */
    int32_t start, end;       /* positions */
    uint64_t bytecode;        /* that `places` is of */
    v8_places places;
};

/* Wherever the collector has moved it. `function` may be NULL. */
static inline bool v8_is_function(const struct v8_function *function,
                                  const struct v8_identity *identity)
{
    return function && function->identity.script_id == identity->script_id &&
           function->identity.number == identity->number;
}

/* Zeroed but for its heap, it is empty. What it returns lasts until it is cleared. */
struct v8_functions {
    struct v8_heap heap;
    struct intern_table identities, script_keys;
    VECTOR(struct v8_function *) functions;
    VECTOR(struct v8_script *) scripts;
    struct id_map by_bytecode;
    size_t size;            /* roughly, of all that was read since it was cleared */
    uint64_t reading_until; /* when the time that texts took will have been earned */
};

void v8_functions_clear(struct v8_functions *self);

/* NULL if it is new, and no longer there. */
struct v8_function *v8_function_of(struct v8_functions *self, struct v8_identity identity);

/* The one whose SharedFunctionInfo is at that address now, or NULL. */
struct v8_function *v8_function_at(struct v8_functions *self, uint64_t address);

/*
 * For a frame of which no record was captured: its closure's function, if that has the bytecode.
 * `time` is the sample's. False if `bytecode` is none, so that the frame is not an interpreter's.
 */
bool v8_function_of_bytecode(struct v8_functions *self, uint64_t closure, uint64_t bytecode,
                             uint64_t time, struct v8_function **function);

/* The places of the function's bytecode, which is at that address. May be empty. */
const v8_places *v8_function_places(struct v8_functions *self, struct v8_function *function,
                                    uint64_t bytecode);

/* Of one that has a script. It has no line unless the position is within the function. */
struct frame v8_function_frame(const struct v8_function *function, int32_t position);

/*
 * Turns the Haskell stack into callers. The frames below a thunk are those of whoever needed its
 * value, so they give way to the functions that built it, as far as the code allows one answer.
 */
#pragma once

#include "daemon/unwind/walk.h"
#include "lib/base/id_map.h"
#include "objects/tables/haskell.h"

/* What all walks keep of one file. */
struct haskell_file {
    struct object *object;
    struct haskell_table table;
    struct id_map markers; /* by function: the one that lists its referrers */
};

void haskell_file_deinit(struct haskell_file *file);

struct haskell_frame {
    struct haskell_file *file;
    uint32_t function;
    uint64_t address;
    bool is_thunk; /* or a thunk ended by jumping to it */
};

/* Innermost first. */
typedef VECTOR(struct haskell_frame) haskell_frames;

/* Adds the frames to the walk. Returns whether they reach the program's root, whatever is missing.
 */
bool callers_add(struct walk *walk, const haskell_frames *found);

/* The size of a frame on the Haskell stack, from the info table before its return address. */
#pragma once

#include "daemon/process/object.h"
#include "objects/tables/info_table.h"

struct frame_shape {
    enum closure_type type;
    uint32_t words; /* with the return address; 0 if this is no return point */
};

/* For CLOSURE_RET_FUN, the frame's second word says how many more there are. */
struct frame_shape frame_shape_at(const struct object *object, uint64_t return_address);

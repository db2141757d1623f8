/*
 * GHC puts an info table just before the code of each closure and each return point. It says what
 * kind of thing that is, and how many words it takes.
 */
#pragma once

#include <stdint.h>

/* From ClosureTypes.h, unchanged since GHC 8.2 */
enum closure_type {
    CLOSURE_FUN = 8,
    CLOSURE_FUN_STATIC = 14,
    CLOSURE_THUNK = 15,
    CLOSURE_THUNK_STATIC = 21,
    CLOSURE_RET_SMALL = 30,
    CLOSURE_RET_BIG = 31,
    CLOSURE_RET_FUN = 32,
    CLOSURE_UPDATE_FRAME = 33,
    CLOSURE_CATCH_FRAME = 34,
    CLOSURE_UNDERFLOW_FRAME = 35,
    CLOSURE_STOP_FRAME = 36,
    CLOSURE_ATOMICALLY_FRAME = 55,
    CLOSURE_CATCH_RETRY_FRAME = 56,
    CLOSURE_CATCH_STM_FRAME = 57,
};

struct info_table {
    union {
        uint64_t bitmap; /* of a small frame: its size in the low 6 bits */
        int32_t large_bitmap_offset;
        struct {
            uint32_t pointer_count, other_count;
        };
    };
    uint32_t type;
    uint32_t references;
};

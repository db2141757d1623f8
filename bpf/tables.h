/* What BPF tells the guardian of a call whose values lie behind pointers. */
#pragma once

#include "arch/table_recipe.h"

enum {
    TABLE_RING_SIZE = 4 << 20
};

struct table_losses {
    __u64 calls[MAX_TABLES];
    __u64 messages;
};

struct table_message {
    __u64 token, place, time;
    __u32 losses; /* of messages so far. An exit is not paired with an entry from before one */
    __u8 is_exit, is_read;
    __u16 step_count;
    __u64 hashes[MAX_TABLE_STEPS];
};

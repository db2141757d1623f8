/* What the daemon has learnt about where a process keeps its stacks. All zero: native stacks only.
 */
#pragma once

#include <linux/types.h>

struct stack_hints {
    __u64 flags;
};

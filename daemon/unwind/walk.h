/* One stack being walked. It stands at a frame, and each step adds that frame and moves outwards.
 */
#pragma once

#include "daemon/unwind/rule_cache.h"

enum step {
    STEP_MOVED,
    STEP_OUTERMOST,
    STEP_STUCK,
};

struct walk {
    struct process *process;
    const struct capture *capture;
    struct rule_cache *rules;
    frames *stack;

    struct registers registers;
    bool exact;                    /* the pc is no return address: innermost, or interrupted */
    const struct mapping *mapping; /* of the pc; NULL only if `exact` */
    uint64_t missing;              /* the address of the last read that failed, or 0 */
};

/* An address inside the current instruction, which for a caller is the call. */
static inline uint64_t walk_address(const struct walk *walk)
{
    return walk->registers.value[REGISTER_PC] - !walk->exact;
}

static inline bool walk_read(struct walk *walk, uint64_t address, uint64_t *word)
{
    if (capture_read(walk->capture, address, word, sizeof(*word)))
        return true;
    walk->missing = address;
    return false;
}

/* Adds the frame as its object names it, and moves to its caller by the machine's conventions. */
enum step walk_native_frame(struct walk *walk);

/* Moves to the caller that `rule` gives, unless no code could have called from there. */
bool walk_follow(struct walk *walk, const struct rule *rule);

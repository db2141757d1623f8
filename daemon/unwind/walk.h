/* One stack being walked. It stands at a frame; each step adds that frame and moves outwards. */
#pragma once

#include "daemon/unwind/rule_cache.h"

enum step {
    STEP_MOVED,
    STEP_OUTERMOST,
    STEP_STUCK,
    STEP_DECLINED, /* nothing was done */
};

struct walk {
    struct process *process;
    const struct capture *capture;
    struct rule_cache *rules;
    frames *stack;
    size_t first; /* of this walk's frames in `stack`, after the kernel's */

    struct registers registers;
    bool exact;                    /* the pc is no return address: innermost, or interrupted */
    const struct mapping *mapping; /* of the pc; NULL only if `exact` */
    uint64_t missing;              /* the address of the last read that failed, or 0 */
};

/* Takes the steps that the machine's conventions do not explain. Embedded in its implementation. */
struct stepper {
    void (*begin)(struct walk *walk);
    enum step (*step)(struct walk *walk);
    enum step (*end)(struct walk *walk, enum step last);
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

/* The rule of the frame that the walk stands at. */
struct rule walk_rule(struct walk *walk);

/* The frame that the walk stands at, as its object names it. */
struct frame walk_object_frame(const struct walk *walk);

/*
 * Adds a frame, unless the last two are the same one. Where a language has no loops, a recursion's
 * depth is the length of some list, and would only make each stack differ from the next.
 */
void walk_add_folded(struct walk *walk, struct frame frame);

/* Puts a marker in the place of all this walk's frames so far. */
void walk_summarise(struct walk *walk, const char *marker);

/* Adds the frame as its object names it, and moves to its caller by the machine's conventions. */
enum step walk_native_frame(struct walk *walk);

/* Moves to the caller that `rule` gives, unless no code could have called from there. */
bool walk_follow(struct walk *walk, const struct rule *rule);

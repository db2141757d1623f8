/*
 * The frames of HotSpot's generated code. They have no CFI, and an interpreted one gives its caller
 * a stack pointer that has nothing to do with the return address. So they have "ways" for rules.
 *
 * machine/runtimes.h defines:
 *   HOTSPOT_REGISTER_METHOD      holds the method while its interpreted frame is being built
 *   HOTSPOT_REGISTER_BYTECODE    points at the bytecode that is being interpreted
 *   HOTSPOT_SLOT_METHOD, HOTSPOT_SLOT_BYTECODE   where such a frame has those, from its pointer
 *   HOTSPOT_FIXED_FRAME_SIZE     how far below that the stack pointer is once the frame is built
 */
#pragma once

#include "arch/runtimes.h"
#include "lib/base/range.h"

/* A register plus an offset, or the word at that address. */
struct hotspot_value {
    uint8_t base;
    bool is_loaded;
    int32_t offset;
};

/* The caller's registers. */
struct hotspot_way {
    struct hotspot_value pc, sp, fp;
};

/* Out of an interpreted frame, and out of any other that has a frame pointer. */
extern const struct hotspot_way hotspot_interpreted_way, hotspot_linked_way;

/* For the stub through which the VM calls Java, at its call. */
extern const struct rule hotspot_call_stub_rule;

/* Out of a frame of `size` bytes with its return address, or of none at WORD_SIZE. */
struct hotspot_way hotspot_sized_way(int32_t size);

/* The ways that may lead out of an adapter between interpreted and compiled code. */
enum {
    HOTSPOT_ADAPTER_WAY_COUNT = 6
};
extern const struct hotspot_way hotspot_adapter_ways[HOTSPOT_ADAPTER_WAY_COUNT];

/* One of the interpreter's entries for methods. */
struct hotspot_entry {
    uint64_t start, end;
    uint64_t taken, put_back; /* two steps in building its frame; 0 if it builds none */
    uint8_t sender_sp;        /* the register that brings the caller's stack pointer */
};

void hotspot_entry_examine(struct machine_code *code, struct hotspot_entry *entry);

/* False once the frame is built. `depth` is how far the stack pointer is below the frame pointer.
 */
bool hotspot_entry_way(const struct hotspot_entry *entry, uint64_t pc, uint64_t depth,
                       struct hotspot_way *way);

/* False unless the interpreter has just taken its frame down. */
bool hotspot_exit_way(struct machine_code *code, uint64_t pc, struct hotspot_way *way);

/*
 * At any instruction of a compiled method, whose frame has `size` bytes once it is built. It looks
 * only a little way ahead, unless it is `thorough`.
 */
struct hotspot_way hotspot_compiled_way(struct machine_code *code, struct range method, uint64_t pc,
                                        int32_t size, bool thorough);

/*
 * Follows the code from `pc` and takes no branch. Returns where it jumps before it gets to `goal`,
 * 0 if it returns, or else `goal`.
 */
uint64_t hotspot_next_stop(struct machine_code *code, uint64_t pc, uint64_t goal);

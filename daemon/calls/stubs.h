/*
 * The code that the jumps lead to. A stub counts the call, runs the displaced instructions and
 * jumps back. Writing stubs is pure: they become real when their bytes are put at `places.code`.
 */
#pragma once

#include "daemon/calls/candidate.h"
#include "daemon/calls/layout.h"
#include "daemon/core/capture.h"

/* Addresses in the target. */
struct places {
    uint64_t bias; /* of the object */
    uint64_t code, private_memory, shared_memory;
};

/* From `offset` up to the next moment, a stub stands for this instruction of its function. */
struct moment {
    uint64_t offset;
    uint64_t address;
    uint64_t depth; /* bytes that it has put on the stack */
};

struct stubs {
    struct places places;
    VECTOR(uint8_t) code;     /* its size does not depend on the places */
    VECTOR(uint32_t) entries; /* each stub's offset */
    VECTOR(struct moment) moments;
};

/* Whether the processor and kernel let a stub read the thread pointer without any risk. */
bool stubs_can_tell_threads_apart(void);

/* There are `layout->stub_count` candidates, none of them refused. */
void stubs_write(struct stubs *stubs, const struct candidate *const *candidates,
                 const struct layout *layout, struct places places);
void stubs_deinit(struct stubs *stubs);

/* The bytes that lead from `site` to the stub with that number. */
void stubs_jump(const struct stubs *stubs, size_t number, const struct site *site,
                uint8_t jump[JUMP_SIZE]);

/* Where a stub has the displaced instruction that was at `address`, which is not the first. */
uint64_t stubs_moved_address(const struct stubs *stubs, size_t number, uint64_t address);

bool stubs_is_gate(const struct stubs *stubs, uint64_t pc);

/* As `stub_resolver.resolve`. False if the pc is not in these stubs. */
bool stubs_resolve(const struct stubs *stubs, const struct capture *capture,
                   struct registers *registers);

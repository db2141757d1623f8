/* What was copied from a thread for one sample: all that the unwinder may read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "arch/arch.h"
#include "bpf/runtimes/settings.h"
#include "daemon/core/frame.h"

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known; /* a bit for each */
};

enum {
    CAPTURE_MAX_REGIONS = 8
};

static inline bool register_is_known(const struct registers *registers, unsigned number)
{
    return registers->known >> number & 1;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}

/*
 * A copy of memory, in which a page that could not be copied (never touched, or swapped out) reads
 * as zeros; or a runtime's section. The bytes are not aligned.
 */
struct stack_region {
    uint64_t address;
    size_t size;
    const uint8_t *bytes;
    bool cut; /* the stack goes on past --max-stack */
    enum section_kind kind;
};

struct capture {
    uint64_t time; /* CLOCK_MONOTONIC */
    struct registers registers;
    bool is_32_bit;
    size_t window; /* if the native stack's top is not known: how much of it was wanted */
    size_t region_count;
    struct stack_region regions[CAPTURE_MAX_REGIONS];
};

static inline bool capture_read(const struct capture *capture, uint64_t address, void *to,
                                size_t size)
{
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct stack_region *region = &capture->regions[i];
        uint64_t offset = address - region->address;

        if (offset < region->size && size <= region->size - offset &&
            region->kind == SECTION_MEMORY) {
            memcpy(to, region->bytes + offset, size);
            return true;
        }
    }
    return false;
}

/* NULL if the capture has none. */
static inline const struct stack_region *capture_find_section(const struct capture *capture,
                                                              enum section_kind kind)
{
    for (size_t i = 0; i < capture->region_count; i++) {
        if (capture->regions[i].kind == kind)
            return &capture->regions[i];
    }
    return NULL;
}

/* Copies a section's first record. Without one, it returns false and leaves zeros. */
static inline bool capture_section(const struct capture *capture, enum section_kind kind,
                                   void *record, size_t size)
{
    const struct stack_region *section = capture_find_section(capture, kind);

    memset(record, 0, size);
    if (!section || section->size < size)
        return false;
    memcpy(record, section->bytes, size);
    return true;
}

struct mapping;

enum allocation_use {
    USE_ALLOCATED = 1, /* it counts for that metric */
    USE_LIVE = 2,
    USE_LOST_TO_LIVE = 4, /* its release might not be seen */
};

/* Code that the daemon has put into a process has no CFI, so its author explains it. */
struct stub_resolver {
    /*
     * If the pc is in a stub, changes the registers to those of the matching moment in the
     * original function. Called for each frame whose pc is exact: the innermost, or interrupted.
     * A hook also calls out, so it is asked of a return address in generated code too, and moves on
     * to the hooked function's caller. Returns NULL, or the marker that stands for a thread that
     * is not working for the program.
     */
    const char *(*resolve)(struct stub_resolver *self, const struct capture *capture,
                           struct registers *registers);

    /* Whether a thread at this pc of the mapping is working for the daemon, and has no callers. */
    bool (*is_borrowed)(const struct mapping *mapping, uint64_t pc);

    /* Of a sampled allocation's callers. A mapping may be an allocator's own. */
    enum allocation_use (*judge)(struct stub_resolver *self, const frames *callers,
                                 bool is_mapping);

    bool counts_calls, samples_allocations;
};

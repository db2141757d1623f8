/*
 * The one reader of a target's memory. It is read as it is now, which may be a little after the
 * sample, and its owner may have put anything there.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Takes the place of a live process, so that reads can be recorded and replayed. */
struct memory_stand_in {
    size_t (*read)(struct memory_stand_in *self, uint64_t address, void *bytes, size_t size);
};

struct target_memory {
    pid_t pid;                        /* of the process, or of any of its threads */
    struct memory_stand_in *stand_in; /* or NULL */
};

static inline struct target_memory memory_of(pid_t pid)
{
    return (struct target_memory){.pid = pid};
}

/* Returns how many bytes it got. */
size_t memory_read(struct target_memory memory, uint64_t address, void *bytes, size_t size);

static inline bool memory_read_exactly(struct target_memory memory, uint64_t address, void *bytes,
                                       size_t size)
{
    return memory_read(memory, address, bytes, size) == size;
}

/* 0 if it cannot be read. */
uint64_t memory_word(struct target_memory memory, uint64_t address);

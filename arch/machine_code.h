/* Instructions, from a file or a live process, and the rules that can be read off them. */
#pragma once

#include "arch/rule.h"

/* Embedded in its implementation. */
struct machine_code {
    /* Returns how many bytes it got. */
    size_t (*read)(struct machine_code *code, uint64_t address, void *bytes, size_t size);

    /* The rule that CFI gives. NULL for generated code. */
    struct rule (*describe)(struct machine_code *code, uint64_t address);

    uint64_t entry; /* where a program starts, or 0 */
};

/* 0 if it cannot be read. */
static inline uint64_t machine_code_word(struct machine_code *memory, uint64_t address)
{
    uint64_t word;

    return memory->read(memory, address, &word, sizeof(word)) == sizeof(word) ? word : 0;
}

/*
 * The best rule for a frame at `pc`, which is a return address unless `exact`: that of a landmark,
 * else CFI's, else one inferred from the instructions, else none.
 */
struct rule machine_code_rule(struct machine_code *code, uint64_t pc, bool exact);

/* Reads machine code a window at a time. Each architecture adds the decoding itself. */
struct decoder {
    struct machine_code *code;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[1024];
};

void decoder_init(struct decoder *decoder, struct machine_code *code);

/* How many bytes there are at `address`: at least 64, unless the code ends sooner. */
size_t decoder_bytes_at(struct decoder *decoder, uint64_t address, const uint8_t **bytes);

/* Whether the bytes at `address` are as in `pattern`: "e8 ?? ?? ?? ?? 90". */
bool decoder_matches(struct decoder *decoder, uint64_t address, const char *pattern);

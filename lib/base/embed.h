/*
 * Embeds a file at build time: EMBED(usage, "analyzer/usage.txt") defines the NUL-terminated
 * `usage`, and `usage_end` at that NUL. List the file as a prerequisite of the object in build.mk.
 */
#pragma once

#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.balign 8\n" #name ":\n.incbin \"" path "\"\n" #name            \
            "_end:\n.byte 0\n.popsection");                                                        \
    extern const char name[], name##_end[] /* NOLINT(bugprone-macro-parentheses) */

/* For a file that the build makes. */
#define EMBED_GENERATED(name, file) EMBED(name, KIRI_GENERATED "/" file)

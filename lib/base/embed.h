/*
 * Embeds a file at build time: EMBED(usage, "daemon/help.txt") defines the NUL-terminated
 * `usage`, and `usage_end` at that NUL. They are hidden, as some linkers misplace a local
 * symbol that is reached through the GOT. List the file as a prerequisite of the object in
 * build.mk.
 */
#pragma once

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.balign 8\n" #name ":\n.incbin \"" path "\"\n" #name            \
            "_end:\n.byte 0\n.popsection");                                                        \
    __attribute__((visibility("hidden"))) extern const char name[], name##_end[]
/* NOLINTEND(bugprone-macro-parentheses) */

/* For a file that the build makes. */
#define EMBED_GENERATED(name, file) EMBED(name, KIRI_GENERATED "/" file)

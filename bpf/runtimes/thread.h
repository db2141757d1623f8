/*
 * What a runtime's capture may do with a thread. A capture finds the stacks and frames that must be
 * read at the moment of the sample. It may copy too much or the wrong memory: the daemon uses a
 * region only where the unwound registers point into it.
 *
 * Captures are compiled twice: into BPF for the current thread, and into the daemon for a thread
 * that is asleep, whose memory BPF cannot read.
 */
#pragma once

#include <stdbool.h>

#include "bpf/runtimes/settings.h"
#include "machine/runtimes.h"

/* A SUBPROGRAM is verified once however often it is called, and takes only numbers, or
 * pointers to structs of numbers, which it must test for NULL. */
#ifdef __bpf__
#include <bpf/bpf_helpers.h>

/* Weak, or the compiler would leave out arguments that the verifier wants. */
#define SUBPROGRAM __noinline __weak
typedef __u32 thread_handle; /* its pid */
#else
#define SUBPROGRAM static
typedef struct sleeping_thread *thread_handle;
#endif

#define INLINED static inline __attribute__((always_inline))

/* Those of its process, or NULL. */
INLINED const struct runtime_settings *thread_settings(thread_handle thread);

/* The stack pointer is that of the interrupted code, if a handler is on an alternate stack. */
INLINED __u64 thread_sp(thread_handle thread);
INLINED __u64 thread_register(thread_handle thread, unsigned number);
INLINED __u64 thread_local_base(thread_handle thread);

/* In BPF a page that is not in memory cannot be read, and `size` must be a constant. */
INLINED bool read_bytes(thread_handle thread, __u64 address, void *bytes, __u32 size);

/* 0 on failure. A fault is slow, so a null `base` is not tried. */
SUBPROGRAM __u64 read_field(thread_handle thread, __u64 base, __s64 offset);

/* Copies from the stack pointer to `top`, instead of the native stack. The first call counts. */
INLINED void add_current_stack(thread_handle thread, __u64 top);

/*
 * Each of these returns whether there was room for all. Only then may the newest region or section
 * be extended. A region goes on as if the bytes followed it in memory; a section, by a record.
 */
INLINED bool add_region(thread_handle thread, __u64 address, __u64 size);
INLINED bool extend_region(thread_handle thread, __u64 address, __u64 size);
INLINED bool open_section(thread_handle thread, enum section_kind kind);
INLINED bool extend_section(thread_handle thread, const void *record, __u32 size);

INLINED bool add_section(thread_handle thread, enum section_kind kind, const void *record,
                         __u32 size)
{
    return open_section(thread, kind) && extend_section(thread, record, size);
}

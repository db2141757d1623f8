#include "daemon/source/sleeping_thread.h"

#include <sys/param.h>

#include "bpf/runtimes/captures.h"

INLINED const struct runtime_settings *thread_settings(thread_handle thread)
{
    return thread->settings;
}

INLINED __u64 thread_register(thread_handle thread, unsigned number)
{
    return thread->capture->registers.value[number];
}

INLINED __u64 thread_sp(thread_handle thread)
{
    return thread_register(thread, REGISTER_SP);
}

INLINED __u64 thread_local_base(thread_handle thread)
{
    return thread->thread_pointer;
}

INLINED bool read_bytes(thread_handle thread, __u64 address, void *bytes, __u32 size)
{
    return memory_read_exactly(thread->memory, address, bytes, size);
}

SUBPROGRAM __u64 read_field(thread_handle thread, __u64 base, __s64 offset)
{
    return base ? memory_word(thread->memory, base + offset) : 0;
}

static struct stack_region *newest_region(const struct sleeping_thread *thread)
{
    return &thread->capture->regions[thread->capture->region_count - 1];
}

/* One is kept for the stack that the thread is on. */
static bool open_region(struct sleeping_thread *thread, uint64_t address, enum section_kind kind)
{
    struct capture *capture = thread->capture;

    if (capture->region_count + !thread->has_current_stack >= CAPTURE_MAX_REGIONS)
        return false;
    capture->regions[capture->region_count++] = (struct stack_region){address, .kind = kind};
    return true;
}

INLINED bool extend_region(thread_handle thread, __u64 address, __u64 size)
{
    struct stack_region *region = newest_region(thread);
    size_t start = thread->bytes.count, allowed = MIN(size, thread->max_stack - region->size);

    vector_resize(&thread->bytes, start + allowed);

    size_t got =
        allowed ? memory_read(thread->memory, address, thread->bytes.items + start, allowed) : 0;
    thread->bytes.count = start + got;
    region->size += got;
    region->cut = allowed < size;
    return got == size;
}

INLINED bool add_region(thread_handle thread, __u64 address, __u64 size)
{
    return open_region(thread, address, SECTION_MEMORY) && extend_region(thread, address, size);
}

INLINED void add_current_stack(thread_handle thread, __u64 top)
{
    uint64_t start = thread_sp(thread) - RED_ZONE_SIZE;

    if (thread->has_current_stack)
        return;
    thread->has_current_stack = true;
    add_region(thread, start, top - start);
}

INLINED bool open_section(thread_handle thread, enum section_kind kind)
{
    return open_region(thread, 0, kind);
}

INLINED bool extend_section(thread_handle thread, const void *record, __u32 size)
{
    struct stack_region *section = newest_region(thread);

    section->cut = section->size + size > thread->max_stack;
    if (section->cut)
        return false;
    vector_append(&thread->bytes, (const uint8_t *)record, size);
    section->size += size;
    return true;
}

void sleeping_thread_copy(struct sleeping_thread *thread, struct stack_region native)
{
    struct capture *capture = thread->capture;

    run_captures(thread);
    if (!thread->has_current_stack) {
        thread->has_current_stack = true;
        add_region(thread, native.address, native.size);
        newest_region(thread)->cut |= native.cut;
    }
    for (size_t i = 0, offset = 0; i < capture->region_count; offset += capture->regions[i++].size)
        capture->regions[i].bytes = thread->bytes.items + offset;
}

void sleeping_thread_deinit(struct sleeping_thread *thread)
{
    vector_deinit(&thread->bytes);
}

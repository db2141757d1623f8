/* The hooks' slow path. It runs in the target, at any address, with no library and no data. */
#include "arch/hooks.h"

#include <linux/mman.h>

#include "machine/abi.h"
#include "machine/runtimes.h"

enum {
    FRACTION_BITS = 16,
    LN_2 = 45426,                  /* in those bits */
    LONGEST_COUNTDOWN = 256 << 10, /* then a lane takes up a new period */

    GHC_BLOCK_SIZE = 4096,
    GHC_STACK_CHUNK_SIZE = 32 << 10,
    GHC_BASE_HEAP_LIMIT = 856,

    /* Words of an Erlang process. */
    BEAM_FIRST_FIELD = 8,
    BEAM_LAST_HEAP_FIELD = 28,
    BEAM_LAST_WATER_MARK = 88,
    BEAM_FRAGMENT_FIELDS = 12,
    BEAM_NO_FRAGMENT = -8,
};

static uint64_t argument(const struct hook_frame *frame, unsigned index)
{
    return frame->report.registers[argument_registers[index]];
}

static uint32_t hash(uint64_t number, unsigned bits)
{
    return (uint32_t)number * HOOK_HASH >> (32 - bits);
}

static struct hook_lane *lane_of(const struct hook_frame *frame)
{
    return &frame->memory->lanes[hash(frame->report.registers[REGISTER_SP] >> HOOK_STACK_SHIFT,
                                      HOOK_LANE_BITS)];
}

static uint32_t next_chance(struct hook_lane *lane)
{
    uint64_t bits = lane->chance = (lane->chance ?: (uintptr_t)lane) + 0x9e3779b97f4a7c15;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits >> 32 | 1;
}

/* Exponentially distributed. Each squaring gives a bit of the logarithm. */
static uint64_t draw(struct hook_lane *lane, uint64_t mean)
{
    uint32_t chance = next_chance(lane);
    uint64_t whole = __builtin_clz(chance), mantissa = chance << whole, fraction = 0;

    for (int i = 0; i < FRACTION_BITS; i++) {
        mantissa = mantissa * mantissa >> 31;
        fraction = fraction << 1 | mantissa >> 32;
        mantissa >>= mantissa >> 32;
    }
    return mean * ((((whole + 1) << FRACTION_BITS) - fraction) * LN_2 >> FRACTION_BITS) >>
           FRACTION_BITS;
}

/* Sets the report's size and period. What is left of a countdown may be drawn afresh at any time.
 */
static bool is_chosen(struct hook_frame *frame, uint64_t size)
{
    struct hook_lane *lane = lane_of(frame);
    uint64_t period = *frame->period, drawn_with = lane->period ?: period;
    uint64_t left = lane->period ? lane->countdown + lane->reserve : draw(lane, period);
    bool is_due = period && size > left;

    left = is_due || drawn_with != period ? draw(lane, period) : left - size;
    lane->countdown = !period ? 0 : left < LONGEST_COUNTDOWN ? left : LONGEST_COUNTDOWN;
    lane->reserve = left - lane->countdown;
    lane->period = period;
    frame->report.facts.size = size;
    frame->report.facts.period = drawn_with;
    return is_due;
}

static void ring(struct hook_frame *frame, enum allocation_kind kind, uint64_t address)
{
    frame->report.facts.kind = kind;
    frame->report.facts.address = address;
    frame->bell(&frame->report);
}

static bool replace(struct hook_memory *memory, uint64_t address, uint64_t old, uint64_t fresh)
{
    uint32_t index = hash(address >> HOOK_ADDRESS_SHIFT, HOOK_BUCKET_BITS);

    for (int i = 0; i < HOOK_BUCKET_SIZE; i++) {
        uint64_t *slot = &memory->buckets[index][i];

        if (*slot == old && __sync_bool_compare_and_swap(slot, old, fresh)) {
            __sync_fetch_and_add(&memory->counts[index], !old - !fresh);
            return true;
        }
    }
    return false;
}

/* A function within the one that was called may have done so already. */
static bool remember(struct hook_memory *memory, uint64_t address)
{
    return replace(memory, address, address, address) || replace(memory, address, 0, address);
}

static bool forget(struct hook_memory *memory, uint64_t address)
{
    return address && memory->counts[hash(address >> HOOK_ADDRESS_SHIFT, HOOK_BUCKET_BITS)] &&
           replace(memory, address, address, 0);
}

static uint64_t call(struct hook_frame *frame)
{
    uint64_t arguments[ARGUMENT_COUNT];
    bool swaps = frame->kind == HOOK_ALIGNED_NEW;

    for (unsigned i = 0; i < ARGUMENT_COUNT; i++)
        arguments[i] = argument(frame, i < 2 ? i ^ swaps : i);
    return frame->result = hook_call(frame->function, arguments, frame->return_address);
}

static void tell_of_block(struct hook_frame *frame, uint64_t address)
{
    if (address)
        ring(frame, remember(frame->memory, address) ? ALLOCATION_BLOCK : ALLOCATION_UNTRACKED,
             address);
}

/* Where `new` gets nothing, it must go on to its handler or throw. */
static bool allocate_block(struct hook_frame *frame, uint64_t size)
{
    if (!is_chosen(frame, size))
        return false;
    tell_of_block(frame, call(frame));
    return frame->result || (frame->kind != HOOK_NEW && frame->kind != HOOK_ALIGNED_NEW);
}

/* The old address is given up first, as another thread may get it before the call returns. */
static void resize_block(struct hook_frame *frame)
{
    uint64_t old = argument(frame, 0), size = argument(frame, 1);
    bool was_sampled = forget(frame->memory, old), is_due = is_chosen(frame, size);

    if (was_sampled)
        ring(frame, ALLOCATION_RESIZING, old);
    if (call(frame) && is_due)
        tell_of_block(frame, frame->result);
    if (!frame->result && size && was_sampled && remember(frame->memory, old))
        ring(frame, ALLOCATION_NOT_RESIZED, old);
}

static void align_block(struct hook_frame *frame)
{
    bool is_posix = frame->kind == HOOK_POSIX_MEMALIGN;
    bool is_due = is_chosen(frame, argument(frame, is_posix ? 2 : frame->kind == HOOK_MEMALIGN));

    call(frame);
    if (is_due && !(is_posix && (int)frame->result))
        tell_of_block(frame, is_posix ? *(uint64_t *)argument(frame, 0) : frame->result);
}

/* A mapping that cannot be written only reserves addresses. */
static void map_memory(struct hook_frame *frame)
{
    uint64_t flags = argument(frame, 3), size = argument(frame, 1);
    bool is_due =
        (flags & MAP_ANONYMOUS) && (argument(frame, 2) & PROT_WRITE) && is_chosen(frame, size);

    frame->report.facts.size = size;
    if (call(frame) == UINT64_MAX)
        return;
    if (flags & MAP_FIXED)
        ring(frame, ALLOCATION_UNMAPPED, frame->result);
    if (is_due)
        ring(frame, ALLOCATION_MAPPING, frame->result);
}

static void remap_memory(struct hook_frame *frame)
{
    frame->report.facts.old_address = argument(frame, 0);
    frame->report.facts.old_size = argument(frame, 1);
    frame->report.facts.size = argument(frame, 2);
    if (call(frame) != UINT64_MAX)
        ring(frame, ALLOCATION_REMAPPED, frame->result);
}

/* The heap or the stack is full, unless the limit was cleared to make the thread yield. */
static uint64_t needed_by_haskell(const struct hook_frame *frame)
{
    const __u64 *registers = frame->report.registers;
    uint64_t limit = *(const uint64_t *)(registers[GHC_REGISTER_BASE] + GHC_BASE_HEAP_LIMIT);

    return !limit                                 ? 0
           : registers[GHC_REGISTER_HEAP] > limit ? GHC_BLOCK_SIZE
                                                  : GHC_STACK_CHUNK_SIZE;
}

static bool is_within(uint64_t pointer, uint64_t low, uint64_t high)
{
    return pointer % sizeof(uint64_t) == 0 && pointer >= low && pointer <= high;
}

/* The index of the heap's start, which its end, an abandoned heap and its size follow; or 0. */
static unsigned find_beam_heap(const uint64_t *process)
{
    for (unsigned i = BEAM_FIRST_FIELD; i < BEAM_LAST_HEAP_FIELD; i++) {
        if (process[i] && process[i + 3] && !process[i + 2] &&
            process[i + 1] - process[i] == process[i + 3] * sizeof(uint64_t))
            return i;
    }
    return 0;
}

/*
 * What an Erlang process has allocated since its last collection, as tprof works it out. The fields
 * move between releases, so they are found by what they hold.
 */
static uint64_t used_beam_heap(const uint64_t *process, bool needs_fragments)
{
    unsigned heap = find_beam_heap(process), top = BEAM_FIRST_FIELD, mark = heap + 4;
    uint64_t fragments = 0;

    while (top < heap && !is_within(process[top], process[heap], process[heap + 1]))
        top++;
    while (mark < BEAM_LAST_WATER_MARK &&
           !(is_within(process[mark], process[heap], process[top]) &&
             is_within(process[mark + 2], process[mark + 3], process[mark + 1])))
        mark++;
    if (top >= heap || mark == BEAM_LAST_WATER_MARK)
        return 0;
    for (unsigned i = mark + 4; i < mark + BEAM_FRAGMENT_FIELDS; i++) {
        if (process[i] == (uint64_t)BEAM_NO_FRAGMENT)
            fragments = process[i + 2] * sizeof(uint64_t);
    }
    return needs_fragments && !fragments ? 0 : process[top] - process[mark] + fragments;
}

static uint64_t managed_size(const struct hook_frame *frame)
{
    if (frame->kind == HOOK_GHC_NURSERY)
        return needed_by_haskell(frame);
    if (frame->kind == HOOK_GHC_WORDS) {
        uint64_t size = argument(frame, 1) * sizeof(uint64_t);

        /* The scheduler makes a chunk, for a function that was charged when its stack ran out. */
        return size == GHC_STACK_CHUNK_SIZE ? 0 : size;
    }
    return used_beam_heap((const uint64_t *)argument(frame, 0), frame->kind == HOOK_BEAM_FRAGMENTS);
}

static bool act(struct hook_frame *frame)
{
    switch (frame->kind) {
    case HOOK_MALLOC:
    case HOOK_NEW:
    case HOOK_ALIGNED_NEW:
        return allocate_block(frame, argument(frame, 0));
    case HOOK_CALLOC:
        return allocate_block(frame, argument(frame, 0) * argument(frame, 1));
    case HOOK_REALLOC:
        resize_block(frame);
        return true;
    case HOOK_VALLOC:
    case HOOK_MEMALIGN:
    case HOOK_POSIX_MEMALIGN:
        align_block(frame);
        return true;
    case HOOK_MMAP:
        map_memory(frame);
        return true;
    case HOOK_MREMAP:
        remap_memory(frame);
        return true;
    case HOOK_FREE:
        if (forget(frame->memory, argument(frame, 0)))
            ring(frame, ALLOCATION_FREED, argument(frame, 0));
        return false;
    case HOOK_MUNMAP:
        frame->report.facts.size = argument(frame, 1);
        ring(frame, ALLOCATION_UNMAPPED, argument(frame, 0));
        return false;
    default:
        if (is_chosen(frame, managed_size(frame)))
            ring(frame, ALLOCATION_MANAGED, 0);
        return false;
    }
}

bool hook_run(struct hook_frame *frame)
{
    struct hook_lane *lane = lane_of(frame);

    __sync_fetch_and_add(&lane->inside, 1);

    bool has_called = act(frame);
    __sync_fetch_and_sub(&lane->inside, 1);
    return has_called;
}

#include "daemon/unwind/walker.h"

#include "daemon/unwind/walk.h"
#include "lib/base/units.h"

enum {
    /* Steps that do not climb the stack: vfork, signals, fibers. More are a cycle. */
    MAX_STACK_SWITCHES = 16,

    CACHE_LINE_SIZE = 64,
    MAX_PREFETCHED = 8 << 10,
};

/* How far past a region's end an address may still be on the same stack. */
#define MAX_FRAME_SIZE (256 * MIB)

struct walker {
    struct rule_cache rules;
};

struct walker *walker_create(void)
{
    return allocate(1, sizeof(struct walker));
}

void walker_destroy(struct walker *walker)
{
    rule_cache_deinit(&walker->rules);
    free(walker);
}

static bool lies_past_cut(const struct capture *capture, uint64_t address)
{
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct stack_region *region = &capture->regions[i];

        if (region->cut && address + WORD_SIZE - (region->address + region->size) < MAX_FRAME_SIZE)
            return true;
    }
    return false;
}

/* A wild read is unlikely to land so near. */
static bool lies_past_window(const struct capture *capture, uint64_t address)
{
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct stack_region *region = &capture->regions[i];

        if (region->size == RED_ZONE_SIZE + capture->window &&
            address + WORD_SIZE - (region->address + region->size) < 4 * capture->window)
            return true;
    }
    return false;
}

/* Each frame takes at least a word of what was copied. */
static size_t most_frames(const struct capture *capture)
{
    size_t count = MAX_STACK_SWITCHES;

    for (size_t i = 0; i < capture->region_count; i++)
        count += capture->regions[i].size / WORD_SIZE;
    return count;
}

/* The copy has left the caches by now, and a walk would wait for one frame after another. */
static void prefetch(const struct stack_region *region)
{
    for (size_t at = 0; at < region->size && at < MAX_PREFETCHED; at += CACHE_LINE_SIZE)
        __builtin_prefetch(region->bytes + at);
}

static bool may_be_in_stub(const struct walk *walk)
{
    const struct stub_resolver *stubs = walk->process->stubs;

    return walk->exact || (stubs && stubs->samples_allocations && walk->mapping &&
                           walk->mapping->object->file.fd < 0);
}

/* NULL, or a marker if the thread is not running for the program at all. */
static const char *leave_stub(struct walk *walk)
{
    struct stub_resolver *stubs = walk->process->stubs;
    const char *marker = stubs ? stubs->resolve(stubs, walk->capture, &walk->registers) : NULL;

    if (marker)
        return marker;

    uint64_t pc = walk->registers.value[REGISTER_PC];
    walk->mapping = address_space_find(&walk->process->space, walk_address(walk));
    return stubs && walk->mapping && stubs->is_borrowed(walk->mapping, pc) ? TRACE_PATCHING : NULL;
}

enum walk_end walker_walk(struct walker *walker, struct process *process,
                          const struct capture *capture, frames *stack)
{
    struct walk walk = {.process = process,
                        .capture = capture,
                        .rules = &walker->rules,
                        .stack = stack,
                        .first = stack->count,
                        .registers = capture->registers,
                        .exact = true};
    const struct stepper *runtimes = process->runtimes;
    enum step step = STEP_MOVED;
    unsigned switches = 0;
    bool has_begun = false;

    for (size_t i = 0; i < capture->region_count; i++)
        prefetch(&capture->regions[i]);
    rule_cache_trim(&walker->rules, capture->time);
    for (size_t left = most_frames(capture);
         step == STEP_MOVED && left && switches < MAX_STACK_SWITCHES; left--) {
        const char *marker = may_be_in_stub(&walk) ? leave_stub(&walk) : NULL;

        if (marker) {
            vector_push(stack, marker_frame(marker));
            return WALK_WHOLE;
        }

        if (capture->is_32_bit) {
            vector_push(stack, walk_object_frame(&walk));
            return WALK_TRUNCATED;
        }

        uint64_t sp = walk.registers.value[REGISTER_SP];

        walk.missing = 0;
        if (runtimes && !has_begun)
            runtimes->begin(&walk);
        has_begun = true;
        step = runtimes ? runtimes->step(&walk) : STEP_DECLINED;
        if (step == STEP_DECLINED)
            step = walk_native_frame(&walk);
        switches += walk.registers.value[REGISTER_SP] <= sp;
    }
    if (runtimes)
        step = runtimes->end(&walk, step);
    if (step == STEP_OUTERMOST)
        return WALK_WHOLE;
    if (walk.missing && lies_past_cut(capture, walk.missing))
        return WALK_CUT;
    return walk.missing && lies_past_window(capture, walk.missing) ? WALK_OVERRAN : WALK_TRUNCATED;
}

struct intern_statistics walker_rule_statistics(const struct walker *walker)
{
    return walker->rules.rules.keys.statistics;
}

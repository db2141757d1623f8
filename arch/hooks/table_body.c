/* What a tabled function's stubs call. It runs in the target, at any address. */
#include "arch/counter_layout.h"
#include "arch/table_memory.h"

typedef uint64_t loose_word __attribute__((aligned(1), may_alias));

/* The bytes past the operand are the frame's or the stack's, and its piece masks them. */
static uint64_t load(const struct table_frame *frame, struct operand operand)
{
    uint64_t base = operand.area == AREA_STACK ? frame->lookup.entry_sp : (uintptr_t)frame;

    return *(const loose_word *)(base + operand.offset);
}

static void gather(const struct table_frame *frame, const struct recipe *recipe, uint64_t *hashes)
{
    uint64_t hash = frame->lookup.is_exit ? RESULT_SEED : KEY_SEED;

    for (const struct piece *piece = recipe->pieces; piece < recipe->pieces + recipe->piece_count;
         piece++) {
        *hashes = hash = hash_more(hash, load(frame, piece->value) & piece->number);
        hashes += piece->ends_step;
    }
}

/* A forked child has its parent's table at first, and must not disturb its pending calls. */
static void look_up_frame(struct table_frame *frame, unsigned levels)
{
    const struct recipe *recipe = (const void *)frame->lookup.recipe;
    struct table_view view = {(void *)frame->memory, levels};
    bool is_owner = ((const struct private_page *)frame->private_page)->key_bits;
    struct table_call call = {is_owner ? frame->lookup.entry_sp : 0, &view.memory->clock};
    uint64_t hashes[MAX_TABLE_STEPS];

    if (frame->bell) {
        ((void (*)(const struct table_frame *, uint64_t, uint64_t))frame->bell)(frame, call.place,
                                                                                view.memory->token);
        return;
    }
    hashes[0] = 0;
    gather(frame, recipe, hashes);
    if (frame->lookup.is_exit)
        table_leave(view, call, recipe->step_count ? RESULT_READ : RESULT_NOT_WANTED, hashes[0]);
    else
        table_enter(view, call, hashes, recipe->step_count);
}

void hook_entry(struct table_frame *frame);

/* With the usual size as a constant, every offset and mask is one too. */
__attribute__((section(".text.entry"), flatten, used)) void hook_entry(struct table_frame *frame)
{
    if (frame->levels == MAX_TABLE_LEVELS)
        look_up_frame(frame, MAX_TABLE_LEVELS);
    else
        look_up_frame(frame, frame->levels);
}

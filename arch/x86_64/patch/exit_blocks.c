#include "arch/x86_64/patch/exit_blocks.h"

#include "arch/x86_64/patch/step.h"

enum {
    MAX_DISTANCE = 32,
    PROLOGUE_INSTRUCTIONS = 4,
};

struct reader {
    const struct references *references;
    const struct site_request *request;
    struct assurances assured;
};

static bool decode_at(const struct reader *self, uint64_t address, struct step *step)
{
    struct cursor code = program_text_at(self->references->text, address);

    return address >= self->request->start && address < self->request->end &&
           step_decode(&code, address, step);
}

static bool has_frame_pointer(const struct reader *self)
{
    struct step step;
    uint64_t address = self->request->start;

    for (int i = 0; i < PROLOGUE_INSTRUCTIONS && decode_at(self, address, &step); i++) {
        if (sets_frame_pointer(&step))
            return true;
        address = instruction_end(&step.bare);
    }
    return false;
}

static bool is_return(const struct step *step)
{
    return step->bare.parts.mnemonic == ZYDIS_MNEMONIC_RET && !step->bare.parts.raw.imm[0].size;
}

/* Where it always goes on; 0 if that depends, or if it cannot be moved. */
static uint64_t successor(const struct reader *self, const struct step *step,
                          struct displaced *displaced)
{
    if (!plan_move(&step->bare, displaced) || can_fault(step, self->assured))
        return 0;
    if (displaced->move == MOVE_JUMP)
        return displaced->target;
    return transfers_control(&step->bare.parts) ? 0 : instruction_end(&step->bare);
}

/* Copies the way from `address` to a return, less its jumps and nops. Returns its length, or 0. */
static unsigned read_tail(const struct reader *self, uint64_t address, struct tail *tail)
{
    struct displaced moved;
    struct step step;

    for (unsigned distance = 1; distance < MAX_DISTANCE && decode_at(self, address, &step);
         distance++) {
        struct cursor bytes = program_text_at(self->references->text, address);

        if (is_return(&step))
            return distance;
        if (step.bare.parts.mnemonic == ZYDIS_MNEMONIC_NOP) {
            address = instruction_end(&step.bare);
            continue;
        }
        address = successor(self, &step, &moved);
        if (!address || moved.relative_at || tail->size + moved.length > MAX_TAIL_SIZE)
            break;
        if (moved.falls_through) {
            cursor_copy(&bytes, tail->bytes + tail->size, moved.length);
            tail->size += moved.length;
        }
    }
    return 0;
}

/* Adds the instruction to the block, if it can be an exit's site. */
static bool extend(const struct reader *self, const struct step *step, struct exit_block *block)
{
    struct cursor bytes = program_text_at(self->references->text, step->bare.address);
    struct site site = {step->bare.address, .is_exit = true};
    uint64_t next = successor(self, step, &site.displaced);
    unsigned distance = next ? read_tail(self, next, &site.tail) : 0;

    if (!distance && !is_return(step))
        return false;
    cursor_copy(&bytes, site.displaced.bytes,
                bytes.left < MAX_INSTRUCTION_SIZE ? bytes.left : MAX_INSTRUCTION_SIZE);
    *block = (struct exit_block){block->start ?: site.address, instruction_end(&step->bare), next,
                                 distance, .sites = block->sites};
    vector_push(&block->sites, site);
    return true;
}

static void close_block(exit_block_list *blocks, struct exit_block *block)
{
    if (block->sites.count)
        vector_push(blocks, *block);
    *block = (struct exit_block){0};
}

static int compare_distance(const void *left, const void *right)
{
    const struct exit_block *first = left, *second = right;

    return COMPARE(first->distance, second->distance) ?: COMPARE(first->start, second->start);
}

void exit_blocks_read(exit_block_list *blocks, const struct references *references,
                      const struct site_request *request)
{
    struct reader self = {references, request, {false, request->floats_never_trap}};
    struct exit_block block = {0};
    struct step step;

    self.assured.has_frame_pointer = has_frame_pointer(&self);
    for (uint64_t at = request->start; decode_at(&self, at, &step);
         at = instruction_end(&step.bare)) {
        uint64_t end = instruction_end(&step.bare);

        if (references_next(references, at, at + 1) == at)
            close_block(blocks, &block);
        if (references_next(references, at + 1, end) != end || !extend(&self, &step, &block) ||
            transfers_control(&step.bare.parts))
            close_block(blocks, &block);
    }
    close_block(blocks, &block);
    vector_sort(blocks, compare_distance);
}

void exit_blocks_deinit(exit_block_list *blocks)
{
    vector_each (block, blocks)
        vector_deinit(&block->sites);
    vector_deinit(blocks);
}

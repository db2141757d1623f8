#include "arch/stubs.h"

#include <sys/param.h>

#include "arch/arm64/patch/counting.h"
#include "arch/arm64/patch/hooks.h"

/* The displaced instruction, and the way back. */
static void emit_original(struct emitter *emitter, const struct site *site)
{
    struct instruction moved =
        instruction_of(site->displaced.word, emitter->places.bias + site->address);
    uint32_t word = moved.word;

    if (moved.flow == FLOW_BRANCH) {
        size_t taken =
            emit_branch(emitter, word & (bits_of(word, 25, 1) ? 0xfff8001f : 0xff00001f));

        emit_jump(emitter, moved.next);
        land(emitter, taken);
    }
    if (moved.flow == FLOW_BRANCH || (word & 0xfc000000) == 0x14000000)
        return emit_jump(emitter, moved.target);
    if (!forms_address(word))
        emit_word(emitter, word);
    else if (destination_of(word) != ZERO_REGISTER)
        emit_address(emitter, destination_of(word), relative_address(word, moved.address));
    if (moved.flow != FLOW_NEXT)
        return;
    emitter->original += INSTRUCTION_SIZE;
    mark(emitter, 0);
    emit_jump(emitter, moved.next);
}

/* A tabled function is counted too, as that is where a forked child gets tables of its own. */
static void emit_entry(struct emitter *emitter, const struct stub_request *request, uint32_t number,
                       const struct table_places *places)
{
    bool counts = request->counts || request->tables;

    if (counts && emitter->layout->edge_bits)
        emit_true_caller(emitter, request);
    if (counts)
        emit_count(emitter, number);
    if (request->gate)
        emit_gate(emitter, request->gate);
    if (request->tables)
        emit_lookups(emitter, request, places, false);
}

void emit_stub(struct emitter *emitter, const struct stub_request *request, uint32_t number,
               const struct table_places *places)
{
    bool has_hook = request->hook && !request->only_exits;
    struct slow_path slow = {0};

    emitter->original = request->site->address;
    emitter->depth = emitter->link_depth = 0;
    mark(emitter, 0);
    emit_saves(emitter);
    if (has_hook)
        slow = emit_quick_hook(emitter, request);
    if (!request->only_exits)
        emit_entry(emitter, request, number, places);
    if (request->site->is_exit && request->tables)
        emit_lookups(emitter, request, places, true);
    emit_restores(emitter);
    emit_original(emitter, request->site);
    emitter->original = request->site->address;
    if (has_hook)
        emit_slow_hook(emitter, request, slow);
}

void stubs_edits(const struct site *site, uint64_t bias, uint64_t entry, struct code_edit *edits)
{
    *edits = jump_edit(bias + site->address, site->displaced.word, entry);
}

/* An address that an instruction forms is reached from anywhere near it. */
struct range site_span(const struct site *site)
{
    uint64_t target = instruction_of(site->displaced.word, site->address).target ?: site->address;

    return (struct range){MIN(site->address, target), MAX(site->address, target), 0};
}

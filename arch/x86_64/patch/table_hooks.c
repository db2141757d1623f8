#include "arch/x86_64/patch/table_hooks.h"

#include <stddef.h>

#include "arch/x86_64/patch/frames.h"

#define FIELD(name) offsetof(struct table_frame, name)

static void emit_lookup(struct emitter *emitter, const struct table_hook *hook, size_t index,
                        const struct table_places *places, bool is_exit)
{
    const struct counter_layout *layout = emitter->layout;
    uint64_t counters = emitter->places.counters;

    emit_field(emitter, FIELD(lookup.recipe), places->recipes[index][is_exit]);
    emit_field(emitter, FIELD(memory), counters + layout->memos_offset + index * layout->memo_size);
    if (hook->rings_bell)
        emit_field(emitter, FIELD(bell), counters + layout->size + table_bell_offset);
    else
        emit_constant(emitter, FIELD(bell), 0);
    emit_constant(emitter, FIELD(lookup.table), hook->table);
    EMIT(emitter, "\x48\x89\xe7\xe8"); /* mov %rsp, %rdi; call */
    emit_distance(emitter, places->body);
}

static void emit_lookups(struct emitter *emitter, const struct stub_request *request,
                         const struct table_places *places, bool is_exit)
{
    emit_stack_step(emitter, sizeof(struct table_frame));
    emit_register_saves(emitter);
    for (unsigned i = 0; i < FLOAT_ARGUMENT_COUNT; i++) {
        emit(emitter, (uint8_t[]){0x66, 0x0f, 0xd6, 0x84 | i << 3, 0x24},
             5); /* movq %xmm, (%rsp) */
        emit_number(emitter, FIELD(floats) + i * sizeof(uint64_t), sizeof(int32_t));
    }
    emit_copy(emitter, OPCODE_ADDRESS, emitter->depth + (is_exit ? 0 : request->site->depth),
              FIELD(lookup.entry_sp));
    emit_constant(emitter, FIELD(levels), emitter->layout->memo_levels);
    emit_field(emitter, FIELD(private_page), emitter->places.private_page);
    emit_constant(emitter, FIELD(lookup.is_exit), is_exit);
    vector_each (hook, request->tables) {
        if (hook->start == request->start)
            emit_lookup(emitter, hook, hook - request->tables->items, places, is_exit);
    }
    emit_scratch_restores(emitter);
    emit_stack_step(emitter, -(int)sizeof(struct table_frame));
}

void emit_table_entry(struct emitter *emitter, const struct stub_request *request,
                      const struct table_places *places)
{
    mark_lookup(emitter, true);
    emit_lookups(emitter, request, places, false);
    mark_lookup(emitter, false);
}

/* A caller may know that the function leaves some registers alone, so all are kept. */
void emit_table_exit(struct emitter *emitter, const struct stub_request *request,
                     const struct table_places *places)
{
    mark_lookup(emitter, true);
    emit(emitter, request->site->tail.bytes, request->site->tail.size);
    emit_saves(emitter, false);
    emit_lookups(emitter, request, places, true);
    emit_restores(emitter, false);
    EMIT(emitter, "\xc3");
    emitter->is_lookup = false;
}

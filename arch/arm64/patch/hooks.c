#include "arch/arm64/patch/hooks.h"

#include <stddef.h>

enum {
    RETURN_POINT = 8, /* in hook_entry.s */
    LANE_SHIFT = 6,
    SAVED_FLAGS = STUB_FRAME_SPARE,
    FIRST_PRESERVED = 19,
    FRAME_ALIGNMENT = 16,
};

#define READ_FLAGS 0xd53b4200U
#define WRITE_FLAGS 0xd51b4200U
#define IF_BIT_63 0xb7f80000U
#define UNLESS_BIT_0 0x36000000U

_Static_assert(sizeof(struct hook_lane) == 1 << LANE_SHIFT, "the quick path shifts by that");

/* The kernel emulates a return, where it would step through another instruction. */
const uint8_t bell_code[] = {0xc0, 0x03, 0x5f, 0xd6, 0xc0, 0x03, 0x5f, 0xd6};
const unsigned bell_code_size = sizeof(bell_code), table_bell_offset = INSTRUCTION_SIZE;

uint64_t hooks_return_point(void)
{
    return hook_body_offset() + RETURN_POINT;
}

/* --- The frame that a body is given, which lies below the stub's own --- */

static void emit_stack_step(struct emitter *emitter, int pushed)
{
    emit_add(emitter, REGISTER_SP, REGISTER_SP, -pushed);
    mark(emitter, pushed);
}

static void emit_address_field(struct emitter *emitter, uint64_t offset, uint64_t address)
{
    emit_address(emitter, X16, address);
    emit_store(emitter, X16, REGISTER_SP, offset);
}

static void emit_number_field(struct emitter *emitter, uint64_t offset, uint32_t number)
{
    emit_constant(emitter, X16, number);
    emit_store(emitter, X16, REGISTER_SP, offset);
}

/* It starts with the registers as they were at the site. */
static void open_frame(struct emitter *emitter, int size)
{
    static const uint8_t saved[REGISTER_SP] = {[X16] = 1,
                                               [X17] = 1 + WORD_SIZE,
                                               [X15] = 1 + STUB_FRAME_X15,
                                               [REGISTER_LR] = 1 + STUB_FRAME_LINK};

    emit_word(emitter, READ_FLAGS | X16);
    emit_store(emitter, X16, REGISTER_SP, SAVED_FLAGS);
    emit_stack_step(emitter, size);
    for (unsigned number = 0; number < REGISTER_SP; number++) {
        if (saved[number])
            emit_load(emitter, X16, REGISTER_SP, size + saved[number] - 1);
        emit_store(emitter, saved[number] ? X16 : number, REGISTER_SP, number * sizeof(uint64_t));
    }
    emit_add(emitter, X16, REGISTER_SP, (int64_t)emitter->depth);
    emit_store(emitter, X16, REGISTER_SP, REGISTER_SP * sizeof(uint64_t));
}

static void emit_body_call(struct emitter *emitter, uint64_t body)
{
    emit_add(emitter, REGISTER_X0, REGISTER_SP, 0);
    emit_call(emitter, body);
}

/* A caller may know that the function leaves some registers alone, so all are put back. */
static void close_frame(struct emitter *emitter, int size)
{
    for (unsigned number = 0; number < FIRST_PRESERVED; number++) {
        if (number < X15 || number > X17)
            emit_load(emitter, number, REGISTER_SP, number * sizeof(uint64_t));
    }
    emit_stack_step(emitter, -size);
    emit_load(emitter, X16, REGISTER_SP, SAVED_FLAGS);
    emit_word(emitter, WRITE_FLAGS | X16);
}

/* --- Allocations --- */

/* Leaves in x16 `bits` bits of the hash of the register, shifted down first. */
static void emit_hash(struct emitter *emitter, unsigned number, unsigned shift, unsigned bits)
{
    emit_shift_right(emitter, X16, number, shift);
    emit_constant(emitter, X15, HOOK_HASH);
    emit_operation(emitter, OPERATION_MULTIPLY_32, X16, X16, X15);
    emit_shift_right(emitter, X16, X16, 32 - bits);
}

/* A countdown that has run out is never stored, as another thread could make that last. */
static size_t emit_countdown(struct emitter *emitter, enum hook_kind kind)
{
    emit_add(emitter, X16, REGISTER_SP, (int64_t)emitter->depth);
    emit_hash(emitter, X16, HOOK_STACK_SHIFT, HOOK_LANE_BITS);
    emit_address(emitter, X15, hook_memory_of(emitter));
    emit_operation(emitter, OPERATION_ADD | LANE_SHIFT << 10, X16, X15, X16);
    if (kind == HOOK_CALLOC)
        emit_operation(emitter, OPERATION_MULTIPLY, X17, 0, 1);
    else
        emit_add(emitter, X17, REGISTER_X0, 0);
    emit_load(emitter, X15, X16, 0);
    emit_operation(emitter, OPERATION_SUBTRACT, X15, X15, X17);
    emit_operation(emitter, OPERATION_OR, X17, X17, X15);

    size_t branch = emit_branch(emitter, IF_BIT_63 | X17);
    emit_store(emitter, X15, X16, 0);
    return branch;
}

static size_t emit_filter(struct emitter *emitter)
{
    emit_hash(emitter, REGISTER_X0, HOOK_ADDRESS_SHIFT, HOOK_BUCKET_BITS);
    emit_address(emitter, X15, hook_memory_of(emitter) + offsetof(struct hook_memory, counts));
    emit_operation(emitter, 0x38606800, X16, X15, X16); /* ldrb */
    return emit_branch(emitter, IF_NOT_ZERO | X16);
}

/* Leaves the plain return address in the link register, and 0 in x15 if that is a hook's. */
static void emit_caller_test(struct emitter *emitter)
{
    emit_load(emitter, REGISTER_LR, REGISTER_SP, STUB_FRAME_LINK);
    emit_word(emitter, WORD_STRIP_LINK);
    emit_address(emitter, X15, emitter->places.code + hooks_return_point());
    emit_operation(emitter, OPERATION_XOR, X15, X15, REGISTER_LR);
}

struct slow_path emit_quick_hook(struct emitter *emitter, const struct stub_request *request)
{
    size_t nested = 0, branch;

    if (hook_makes_the_call(request->hook)) {
        emit_caller_test(emitter);
        nested = emit_branch(emitter, IF_ZERO | X15);
    }
    if (request->hook <= HOOK_ALIGNED_NEW)
        branch = emit_countdown(emitter, request->hook);
    else
        branch = request->hook == HOOK_FREE ? emit_filter(emitter) : emit_branch(emitter, ALWAYS);
    if (nested)
        land(emitter, nested);
    return (struct slow_path){branch, here(emitter)};
}

void emit_true_caller(struct emitter *emitter, const struct stub_request *request)
{
    emit_caller_test(emitter);
    emit_add(emitter, X16, REGISTER_LR, 0);
    if (!hook_makes_the_call(request->hook))
        return;

    size_t ordinary = emit_branch(emitter, IF_NOT_ZERO | X15);
    emit_load(emitter, X16, REGISTER_SP, emitter->depth + request->site->depth);
    land(emitter, ordinary);
}

#define FIELD(name) offsetof(struct hook_frame, name)

static void fill_hook_frame(struct emitter *emitter, const struct stub_request *request)
{
    const struct stub_places *places = &emitter->places;

    emit_address_field(emitter, FIELD(report.registers[REGISTER_PC]),
                       places->bias + request->site->address);
    emit_number_field(emitter, FIELD(kind), request->hook);
    emit_address_field(emitter, FIELD(function), places->bias + request->callee);
    emit_load(emitter, REGISTER_LR, REGISTER_SP, FIELD(report.registers[REGISTER_LR]));
    emit_word(emitter, WORD_STRIP_LINK);
    emit_store(emitter, REGISTER_LR, REGISTER_SP, FIELD(return_address));
    emit_address_field(emitter, FIELD(memory), hook_memory_of(emitter));
    emit_address_field(emitter, FIELD(period), places->counters + offsetof(struct gates, period));
    emit_address_field(emitter, FIELD(bell), places->counters + emitter->layout->size);
    emit_constant(emitter, X16, (uint32_t)HOOK_MARK);
    emit_constant(emitter, X17, HOOK_MARK >> 32);
    emit_operation(emitter, OPERATION_OR | 32 << 10, X16, X16, X17);
    emit_add(emitter, X17, REGISTER_SP, 0);
    emit_operation(emitter, OPERATION_XOR, X16, X16, X17);
    emit_store(emitter, X16, REGISTER_SP, FIELD(mark));
}

void emit_slow_hook(struct emitter *emitter, const struct stub_request *request,
                    struct slow_path slow)
{
    int size = (int)round_up(sizeof(struct hook_frame), FRAME_ALIGNMENT);

    land(emitter, slow.branch);
    emitter->link_depth = STUB_FRAME_SIZE - STUB_FRAME_LINK;
    mark(emitter, STUB_FRAME_SIZE);
    open_frame(emitter, size);
    fill_hook_frame(emitter, request);
    emit_body_call(emitter, emitter->places.code + hook_body_offset());
    emit_store(emitter, ZERO_REGISTER, REGISTER_SP, FIELD(mark));
    emit_add(emitter, X15, REGISTER_X0, 0);
    emit_load(emitter, X17, REGISTER_SP, FIELD(result));
    close_frame(emitter, size);

    size_t goes_on = emit_branch(emitter, UNLESS_BIT_0 | X15);
    emit_add(emitter, REGISTER_X0, X17, 0);
    emit_restores(emitter);

    /* Before its site the function has at most made room on the stack, and signed its return. */
    emit_add(emitter, REGISTER_SP, REGISTER_SP, request->site->depth);
    emitter->original = request->start;
    mark(emitter, 0);
    emit_word(emitter, WORD_STRIP_LINK);
    emit_word(emitter, WORD_RETURN);

    land(emitter, goes_on);
    emitter->original = request->site->address;
    emitter->link_depth = STUB_FRAME_SIZE - STUB_FRAME_LINK;
    mark(emitter, STUB_FRAME_SIZE);
    emit_jump(emitter, slow.rejoin);
}

/* --- Tables --- */

#undef FIELD
#define FIELD(name) offsetof(struct table_frame, name)

static void emit_lookup(struct emitter *emitter, const struct table_hook *hook, size_t index,
                        const struct table_places *places, bool is_exit)
{
    const struct counter_layout *layout = emitter->layout;
    uint64_t counters = emitter->places.counters;

    emit_address_field(emitter, FIELD(lookup.recipe), places->recipes[index][is_exit]);
    emit_address_field(emitter, FIELD(memory),
                       counters + layout->memos_offset + index * layout->memo_size);
    if (hook->rings_bell)
        emit_address_field(emitter, FIELD(bell), counters + layout->size + table_bell_offset);
    else
        emit_number_field(emitter, FIELD(bell), 0);
    emit_number_field(emitter, FIELD(lookup.table), hook->table);
    emit_body_call(emitter, places->body);
}

static void emit_float_saves(struct emitter *emitter)
{
    for (unsigned i = 0; i < FLOAT_ARGUMENT_COUNT; i++) {
        uint32_t as_double = FIELD(floats) / sizeof(double) + i;
        uint32_t as_float = FIELD(floats[FLOAT_ARGUMENT_COUNT]) / sizeof(float) + i;

        emit_word(emitter, 0xfd000000 | as_double << 10 | REGISTER_SP << 5 | i); /* str */
        emit_word(emitter, 0xbd000000 | as_float << 10 | REGISTER_SP << 5 | i);
    }
}

void emit_lookups(struct emitter *emitter, const struct stub_request *request,
                  const struct table_places *places, bool is_exit)
{
    int size = (int)round_up(sizeof(struct table_frame), FRAME_ALIGNMENT);

    mark_lookup(emitter, true);
    open_frame(emitter, size);
    emit_float_saves(emitter);
    emit_add(emitter, X16, REGISTER_SP,
             (int64_t)emitter->depth + (is_exit ? 0 : request->site->depth));
    emit_store(emitter, X16, REGISTER_SP, FIELD(lookup.entry_sp));
    emit_number_field(emitter, FIELD(levels), emitter->layout->memo_levels);
    emit_address_field(emitter, FIELD(private_page), emitter->places.private_page);
    emit_number_field(emitter, FIELD(lookup.is_exit), is_exit);
    vector_each (hook, request->tables) {
        if (hook->start == request->start)
            emit_lookup(emitter, hook, hook - request->tables->items, places, is_exit);
    }
    close_frame(emitter, size);
    mark_lookup(emitter, false);
}

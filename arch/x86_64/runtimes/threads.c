#include "arch/runtimes.h"
#include "arch/x86_64/decoder.h"

enum {
    DESCRIPTOR_REACH = 8192, /* the values of pthread keys are in it, or just after it */
    MAX_LOCAL_SIZE = 64 << 10,
    LOCAL_ALIGNMENT = 64,
    MAX_INSTRUCTIONS = 48,
};

/* A pthread id is the thread pointer, and points at itself. */
uint64_t thread_pointer_of(struct machine_code *memory, uint64_t thread)
{
    return machine_code_word(memory, thread) == thread ? thread : 0;
}

/* The program's variables end there. Further down is the stack, where the value may pass by. */
bool find_thread_variable(struct machine_code *memory, uint64_t thread, uint64_t local_size,
                          uint64_t value, int32_t *from_thread_pointer)
{
    if (!thread_pointer_of(memory, thread) || local_size > MAX_LOCAL_SIZE)
        return false;
    for (int32_t offset = -((local_size + LOCAL_ALIGNMENT - 1) & -(uint64_t)LOCAL_ALIGNMENT);
         offset < DESCRIPTOR_REACH; offset += WORD_SIZE) {
        if (machine_code_word(memory, thread + offset) == value) {
            *from_thread_pointer = offset;
            return true;
        }
    }
    return false;
}

/* Position-independent code loads the offset into a register first. */
int64_t first_thread_variable(struct machine_code *code, uint64_t function)
{
    struct instruction instruction = {.next = function};
    const ZydisDecodedOperand *source = &instruction.operands[1];
    struct decoder decoder;
    int64_t constant = 0;

    decoder_init(&decoder, code);
    for (int i = 0;
         i < MAX_INSTRUCTIONS && decoder_decode(&decoder, instruction.next, &instruction); i++) {
        bool is_move = instruction.decoded.mnemonic == ZYDIS_MNEMONIC_MOV;

        if (is_move && source->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            source->mem.segment == ZYDIS_REGISTER_FS)
            return source->mem.base == ZYDIS_REGISTER_NONE ? source->mem.disp.value : constant;
        constant =
            is_move && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? source->imm.value.s : 0;
    }
    return 0;
}

int64_t go_goroutine_slot(struct machine_code *code, uint64_t function)
{
    struct instruction instruction = {.next = function};
    const ZydisDecodedOperand *target = &instruction.operands[0];
    struct decoder decoder;

    decoder_init(&decoder, code);
    for (int i = 0;
         i < MAX_INSTRUCTIONS && decoder_decode(&decoder, instruction.next, &instruction); i++) {
        if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
            target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RSP)
            return target->mem.disp.value;
    }
    return 0;
}

struct rule fixed_frame_rule(int32_t size, bool saves_fp)
{
    struct rule rule = entry_rule;

    rule.offset = size;
    if (saves_fp)
        rule.slots[PRESERVED_FP] = -2 * WORD_SIZE;
    return rule;
}

struct rule go_frame_rule(int32_t size, bool saves_fp)
{
    return fixed_frame_rule(size, saves_fp);
}

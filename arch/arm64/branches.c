/* Calls, jumps and the extent of a function, from bytes alone. */
#include <sys/param.h>

#include "arch/arm64/decoder.h"

enum {
    NEAR_JUMP = 256 /* a jump to another file's function is seldom so short */
};

static struct instruction take_instruction(struct cursor *code, uint64_t address)
{
    return instruction_of(address % INSTRUCTION_SIZE ? 0 : cursor_integer(code, INSTRUCTION_SIZE),
                          address);
}

static struct instruction take_after_landing_pad(struct cursor *code, uint64_t address)
{
    struct instruction first = take_instruction(code, address);

    return is_hint(first.word) && !first.is_padding ? take_instruction(code, first.next) : first;
}

uint64_t arch_call_target(struct cursor code, uint64_t address)
{
    struct instruction call = take_instruction(&code, address);

    return call.flow == FLOW_CALL ? call.target : 0;
}

uint64_t arch_jump_target(struct cursor code, uint64_t address)
{
    struct instruction jump = take_after_landing_pad(&code, address);

    return jump.flow == FLOW_JUMP ? jump.target : 0;
}

uint64_t arch_plt_slot(struct cursor code, uint64_t address)
{
    struct instruction page = take_after_landing_pad(&code, address);
    struct access load;

    if (!forms_address(page.word) || destination_of(page.word) != REGISTER_X16 ||
        !access_of(take_instruction(&code, page.next).word, &load) || load.base != REGISTER_X16)
        return 0;
    return relative_address(page.word, page.address) + load.offset;
}

size_t arch_function_size(struct cursor code)
{
    uint64_t size = code.left, end = 0, furthest_target = 0;

    for (bool after_call = false; code.left >= INSTRUCTION_SIZE;) {
        struct instruction instruction = take_instruction(&code, end);
        enum flow flow = instruction.flow;

        /* Padding follows a call that never returns. */
        if (after_call && end > furthest_target && instruction.is_padding)
            break;
        after_call = flow == FLOW_CALL;
        end = instruction.next;
        if (instruction.target < size &&
            (flow == FLOW_BRANCH || (flow == FLOW_JUMP && instruction.target < end + NEAR_JUMP)))
            furthest_target = MAX(furthest_target, instruction.target);
        if (flow >= FLOW_JUMP && end > furthest_target)
            break;
    }
    return end;
}

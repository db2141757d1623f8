#include "arch/hotspot.h"

#include "arch/instruction.h"

enum {
    STRAIGHT_INSTRUCTIONS = 48
};

uint64_t hotspot_next_stop(struct machine_code *code, uint64_t pc, uint64_t goal)
{
    struct instruction instruction = {.next = pc};
    struct decoder decoder;

    decoder_init(&decoder, code);
    for (int i = 0;
         i < STRAIGHT_INSTRUCTIONS && decoder_decode(&decoder, instruction.next, &instruction) &&
         instruction.next < goal;
         i++) {
        if (instruction.flow == FLOW_RETURN)
            return 0;
        if (instruction.flow == FLOW_JUMP)
            return instruction.target ?: goal;
    }
    return goal;
}

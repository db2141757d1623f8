#include <sys/param.h>

#include "arch/arch.h"
#include "arch/x86_64/decoder.h"
#include "lib/base/memory.h"

enum {
    SHORT_JUMP_SIZE = 2
};

struct code_in_memory {
    struct machine_code code;
    struct cursor bytes;
};

static size_t read_bytes(struct machine_code *code, uint64_t offset, void *to, size_t size)
{
    struct cursor bytes = CONTAINER_OF(code, struct code_in_memory, code)->bytes;

    if (offset >= bytes.left)
        return 0;
    size = MIN(size, bytes.left - offset);
    memcpy(to, bytes.next + offset, size);
    return size;
}

size_t arch_function_size(struct cursor code)
{
    struct code_in_memory memory = {{.read = read_bytes}, code};
    struct decoder decoder;
    struct instruction instruction;
    uint64_t end = 0, furthest_target = 0;
    bool after_call = false;

    decoder_init(&decoder, &memory.code);
    while (decoder_decode(&decoder, end, &instruction)) {
        enum flow flow = instruction.flow;

        /* Padding follows a call that never returns. */
        if (after_call && end > furthest_target &&
            instruction.decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
            break;
        after_call = flow == FLOW_CALL;
        end = instruction.next;

        /* A jump to another file's function is never short. */
        bool stays = flow == FLOW_BRANCH ||
                     (flow == FLOW_JUMP && instruction.decoded.length == SHORT_JUMP_SIZE);
        if (stays && instruction.target < code.left)
            furthest_target = MAX(furthest_target, instruction.target);
        if ((flow == FLOW_JUMP || flow == FLOW_RETURN || flow == FLOW_TRAP) &&
            end > furthest_target)
            break;
    }
    return end;
}

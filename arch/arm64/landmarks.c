/* The instructions of the places where stacks begin or are joined. */
#include <sys/syscall.h>

#include "arch/arm64/decoder.h"

#define SET_CALL_NUMBER(number) (0xd2800008U | (number) << 5)
#define FIBER_TAKES_LINK 0xaa1303e0U /* mov x0, x19 */
#define GO_NOP 0xaa0003e0U
#define RESOLVER_PUSH 0xa9b327e8U /* stp x8, x9, [sp, #-208]! */

enum {
    RESOLVER_INSTRUCTIONS = 36
};

/* A new thread's side of musl's clone: the parent's return, then ldp x1, x0, [sp], #16; blr x1. */
#define MUSL_THREAD "c0 03 5f d6 e1 03 c1 a8 20 00 3f d6"

static enum flow flow_at(struct decoder *decoder, uint64_t address)
{
    return instruction_of(decoder_word(decoder, address), address).flow;
}

static bool is_signal_return(struct decoder *decoder, uint64_t start)
{
    return decoder_word(decoder, start) == SET_CALL_NUMBER(SYS_rt_sigreturn) &&
           decoder_word(decoder, start + INSTRUCTION_SIZE) == WORD_SYSTEM_CALL;
}

/* glibc's __startcontext, which a fiber of makecontext returns to; and Go's runtime.goexit. */
static bool is_planted_root(struct decoder *decoder, uint64_t pc)
{
    uint64_t start = pc + (is_hint(decoder_word(decoder, pc)) ? INSTRUCTION_SIZE : 0);

    if (decoder_word(decoder, pc - INSTRUCTION_SIZE) == GO_NOP)
        return flow_at(decoder, pc) == FLOW_CALL;
    return decoder_word(decoder, start) == FIBER_TAKES_LINK && !follows_call(decoder, pc) &&
           flow_at(decoder, start + INSTRUCTION_SIZE) == FLOW_BRANCH;
}

/*
 * The CFI of glibc's lazy resolver leaves out the two words that the PLT has pushed. It pushes x8
 * and x9 first, and pops them and then those words last.
 */
static struct rule resolver_rule(struct decoder *decoder, uint64_t pc)
{
    int64_t size = 2 * WORD_SIZE;
    struct access access;

    for (int passed = -1; passed < RESOLVER_INSTRUCTIONS; passed++) {
        uint32_t word = decoder_word(decoder, pc - passed * INSTRUCTION_SIZE);

        if (passed > 0 && instruction_of(word, 0).flow >= FLOW_JUMP)
            break;
        if (passed > 0 && access_of(word, &access) && access.base == REGISTER_SP)
            size -= access.base_change;
        if (word == RESOLVER_PUSH && (passed >= 0 || is_hint(decoder_word(decoder, pc))))
            return size ? (struct rule){.kind = RULE_SIMPLE, .base = REGISTER_SP, .offset = size}
                        : entry_rule;
    }
    return (struct rule){0};
}

struct rule landmark_rule(struct decoder *decoder, uint64_t pc, bool exact)
{
    for (int passed = 0; passed <= 2; passed++) {
        if ((exact || !passed) && is_signal_return(decoder, pc - passed * INSTRUCTION_SIZE))
            return (struct rule){
                .kind = RULE_SIGNAL_RETURN, .planted = true, .offset = passed * INSTRUCTION_SIZE};
        if (decoder_matches(decoder, pc - (passed + 1) * INSTRUCTION_SIZE, MUSL_THREAD))
            return (struct rule){.kind = RULE_OUTERMOST};
    }
    if (!exact && is_planted_root(decoder, pc))
        return (struct rule){.kind = RULE_OUTERMOST, .planted = true};
    return resolver_rule(decoder, pc);
}

bool follows_call(struct decoder *decoder, uint64_t pc)
{
    return flow_at(decoder, pc - INSTRUCTION_SIZE) == FLOW_CALL;
}

/* The threads part at the first or second instruction after the call. */
bool follows_clone(struct decoder *decoder, uint64_t pc)
{
    for (int passed = 1; passed <= 2; passed++) {
        uint64_t call = pc - passed * INSTRUCTION_SIZE;
        uint32_t number = decoder_word(decoder, call - INSTRUCTION_SIZE);

        if (decoder_word(decoder, call) == WORD_SYSTEM_CALL &&
            (number == SET_CALL_NUMBER(SYS_clone) || number == SET_CALL_NUMBER(SYS_clone3)))
            return flow_at(decoder, pc) == FLOW_BRANCH ||
                   flow_at(decoder, call + 2 * INSTRUCTION_SIZE) == FLOW_BRANCH;
    }
    return false;
}

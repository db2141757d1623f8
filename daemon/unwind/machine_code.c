#include "daemon/unwind/machine_code.h"

#include "arch/inference.h"
#include "arch/landmarks.h"
#include "daemon/process/process.h"

static size_t read_live_code(struct machine_code *code, uint64_t address, void *bytes, size_t size)
{
    struct live_code *live = CONTAINER_OF(code, struct live_code, code);
    size_t got = process_read(live->pid, address, bytes, size);

    live->was_read |= got > 0;
    return got;
}

struct live_code live_code_of(pid_t pid)
{
    return (struct live_code){.code.read = read_live_code, .pid = pid};
}

static struct rule best_rule(struct decoder *decoder, uint64_t pc, bool exact)
{
    struct machine_code *code = decoder->code;
    struct rule rule = landmark_rule(decoder, pc, exact);

    if (rule.kind != RULE_NONE)
        return rule;
    if (!code->describe)
        return infer_generated_rule(decoder, pc, exact);

    rule = code->describe(code, pc - !exact);
    if (rule.kind != RULE_NONE)
        return rule;
    if (is_in_entry_code(decoder, pc - !exact))
        return (struct rule){.kind = RULE_OUTERMOST};
    return infer_rule(decoder, pc, exact);
}

struct rule machine_code_rule(struct machine_code *code, uint64_t pc, bool exact)
{
    struct decoder decoder;

    decoder_init(&decoder, code);

    struct rule rule = best_rule(&decoder, pc, exact);
    rule.returnable =
        !exact && (rule.planted || rule_interrupts(&rule) || follows_call(&decoder, pc));
    rule.starts_thread = exact && follows_clone(&decoder, pc);
    return rule;
}

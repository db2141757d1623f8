#include "arch/machine_code.h"

#include <string.h>

#include "arch/instruction.h"

enum {
    LOOK_BEHIND = 64,
    LOOK_AHEAD = 64,
    MAX_ENTRY_INSTRUCTIONS = 32,
};

void decoder_init(struct decoder *decoder, struct machine_code *code)
{
    decoder->code = code;
    decoder->window_start = decoder->window_size = 0;
}

static bool load_window(struct decoder *decoder, uint64_t start, uint64_t wanted)
{
    decoder->window_start = start;
    decoder->window_size =
        decoder->code->read(decoder->code, start, decoder->window, sizeof(decoder->window));
    return wanted - start < decoder->window_size;
}

size_t decoder_bytes_at(struct decoder *decoder, uint64_t address, const uint8_t **bytes)
{
    uint64_t offset = address - decoder->window_start;
    bool is_full = decoder->window_size == sizeof(decoder->window);

    if (offset >= decoder->window_size - (is_full ? LOOK_AHEAD : 0) &&
        !load_window(decoder, address - LOOK_BEHIND, address) &&
        !load_window(decoder, address, address))
        return 0;
    offset = address - decoder->window_start;
    *bytes = decoder->window + offset;
    return decoder->window_size - offset;
}

bool decoder_matches(struct decoder *decoder, uint64_t address, const char *pattern)
{
    const uint8_t *bytes = NULL;
    size_t size = (strlen(pattern) + 1) / 3;

    if (decoder_bytes_at(decoder, address, &bytes) < size || !bytes)
        return false;
    for (size_t i = 0; i < size; i++) {
        if (pattern[3 * i] != '?' && strtoul(pattern + 3 * i, NULL, 16) != bytes[i])
            return false;
    }
    return true;
}

/*
 * Entry code runs straight to a call, and never returns. A library's entry point may be any
 * function, so both are checked.
 */
static bool is_in_entry_code(struct decoder *decoder, uint64_t address)
{
    struct instruction instruction = {.next = decoder->code->entry};
    uint64_t callee = 0;
    bool has_called = false, is_inside = false;

    if (!instruction.next)
        return false;
    for (int i = 0; i < MAX_ENTRY_INSTRUCTIONS && instruction.next != callee; i++) {
        if (!decoder_decode(decoder, instruction.next, &instruction))
            break;
        if (instruction.flow == FLOW_RETURN)
            return false;
        is_inside |= address >= instruction.address && address < instruction.next;
        if (instruction.flow == FLOW_CALL) {
            if (follows_call(decoder, instruction.address) && INSTRUCTION_ALIGNMENT > 1)
                return is_inside; /* it calls abort, where others have a trap */
            has_called = true;
            callee = instruction.target;
        } else if (instruction.flow != FLOW_NEXT) {
            break;
        }
    }
    return is_inside && has_called;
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
    if (rule.kind != RULE_NONE && pc != code->entry)
        return rule;
    if (is_in_entry_code(decoder, pc - !exact))
        return (struct rule){.kind = RULE_OUTERMOST};
    return rule.kind != RULE_NONE ? rule : infer_rule(decoder, pc, exact);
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

#include "arch/machine_code.h"

#include <string.h>

#include "arch/arch.h"

enum {
    LOOK_BEHIND = 64,
    LOOK_AHEAD = 64,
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

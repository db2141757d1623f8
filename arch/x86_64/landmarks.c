/* The instructions of the places where stacks begin or are joined. */
#include "arch/x86_64/decoder.h"
#include "lib/base/memory.h"

enum {
    MAX_CALL_SIZE = 8,
};

struct landmark {
    const char *pattern;
    enum rule_kind kind;
    uint8_t first, last; /* the offsets at which a pc is in it */
    bool planted;        /* `first` is a return address that no call leaves */
};

#define GLIBC_CLONE "0f 05 48 85 c0 7c ?? 74 01 c3 31 ed"
#define MUSL_CLONE "0f 05 85 c0 75 ?? 31 ed 5f 41 ff d1"

static const struct landmark landmarks[] = {
    /* rt_sigreturn, with its number loaded in either way */
    {"48 c7 c0 0f 00 00 00 0f 05", RULE_SIGNAL_RETURN, 0, 9, true},
    {"b8 0f 00 00 00 0f 05", RULE_SIGNAL_RETURN, 0, 7, true},
    /* glibc's __start_context, which a fiber of makecontext returns to */
    {"48 89 dc 48 8b 3c 24 48 85 ff", RULE_OUTERMOST, 0, 0, true},
    /* The same in Boost.Context: its trampoline, then _exit(0) */
    {"55 ff e3 48 31 ff e8 ?? ?? ?? ?? f4", RULE_OUTERMOST, 3, 3, true},
    /* Go's runtime.goexit */
    {"90 e8 ?? ?? ?? ?? 90 cc", RULE_OUTERMOST, 1, 1, true},
    /* A new thread's side of musl's clone */
    {MUSL_CLONE, RULE_OUTERMOST, 6, 20, false},
};

/* How far into the pattern the pc is, from `first` to `last`; or -1. */
static int offset_in(struct decoder *decoder, uint64_t pc, const char *pattern, int first, int last)
{
    for (int offset = first; offset <= last; offset++) {
        if (decoder_matches(decoder, pc - offset, pattern))
            return offset;
    }
    return -1;
}

struct rule landmark_rule(struct decoder *decoder, uint64_t pc, bool exact)
{
    for (const struct landmark *mark = landmarks; mark < landmarks + COUNT_OF(landmarks); mark++) {
        int last = mark->planted && !exact ? mark->first : mark->last;
        int offset = offset_in(decoder, pc, mark->pattern, mark->first, last);

        if (offset >= 0)
            return (struct rule){.kind = mark->kind, .planted = mark->planted, .offset = offset};
    }
    return (struct rule){0};
}

bool follows_call(struct decoder *decoder, uint64_t pc)
{
    struct instruction call;

    if (decoder_matches(decoder, pc - 5, "e8"))
        return true;
    for (unsigned size = 2; size <= MAX_CALL_SIZE; size++) {
        if (decoder_matches(decoder, pc - size, "ff") &&
            decoder_decode(decoder, pc - size, &call) && call.flow == FLOW_CALL && call.next == pc)
            return true;
    }
    return false;
}

bool follows_clone(struct decoder *decoder, uint64_t pc)
{
    return offset_in(decoder, pc, GLIBC_CLONE, 2, 7) >= 0 ||
           offset_in(decoder, pc, MUSL_CLONE, 2, 4) >= 0;
}

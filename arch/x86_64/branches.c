/* The few calls and jumps that are read without a decoder. */
#include <string.h>

#include "arch/arch.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define MOVE_TO_R11D "\x41\xbb" /* how mold passes the entry's number */
#define BND_PREFIX "\xf2"
#define CALL_NEAR "\xe8"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define JUMP_NEAR "\xe9"
#define JUMP_SHORT "\xeb"

static bool skip(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);

    return code->left >= size && memcmp(code->next, bytes, size) == 0 && cursor_take(code, size);
}

/* Where a signed distance of `size` bytes leads, in code that ends at the address `end`. */
static uint64_t relative_target(struct cursor code, size_t size, uint64_t end)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    uint64_t distance = (cursor_integer(&code, size) ^ sign) - sign;

    return code.failed ? 0 : end - code.left + distance;
}

uint64_t arch_call_target(struct cursor code, uint64_t address)
{
    uint64_t end = address + code.left;

    return skip(&code, CALL_NEAR) ? relative_target(code, 4, end) : 0;
}

uint64_t arch_jump_target(struct cursor code, uint64_t address)
{
    uint64_t end = address + code.left;

    skip(&code, ENDBR64);
    if (skip(&code, JUMP_NEAR))
        return relative_target(code, 4, end);
    return skip(&code, JUMP_SHORT) ? relative_target(code, 1, end) : 0;
}

uint64_t arch_plt_slot(struct cursor code, uint64_t address)
{
    uint64_t end = address + code.left;

    skip(&code, ENDBR64);
    if (skip(&code, MOVE_TO_R11D))
        cursor_take(&code, 4);
    skip(&code, BND_PREFIX);
    return skip(&code, JUMP_THROUGH_SLOT) ? relative_target(code, 4, end) : 0;
}

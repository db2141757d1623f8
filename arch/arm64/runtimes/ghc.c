/* GHC's code is not understood here, so it says nothing. See GHC_IS_PORTED. */
#include "arch/ghc.h"

void ghc_list_mentions(struct cursor code, uint64_t address, struct range wanted,
                       mention_list *mentions)
{
    (void)code, (void)address, (void)wanted, (void)mentions;
}

void ghc_list_stretches(struct cursor code, uint64_t address, range_list *stretches)
{
    (void)code, (void)address, (void)stretches;
}

uint64_t ghc_skip_checks(struct cursor code, uint64_t address)
{
    (void)code;
    return address;
}
